"""Boxes as (..., 4): x0, y0, x1, y1 in shares of the picture."""

import torch
from torch import Tensor
from torch.nn import functional

CODE_WIDTH, STATISTICS_WIDTH = 8, 6


def middles(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def around(centers: Tensor, lengths: Tensor) -> Tensor:
    return torch.cat([centers - lengths / 2, centers + lengths / 2], -1)


def areas(boxes: Tensor) -> Tensor:
    return sides(boxes).prod(-1)


def unions(one: Tensor, other: Tensor) -> Tensor:
    return torch.cat([one[..., :2].minimum(other[..., :2]), one[..., 2:].maximum(other[..., 2:])], -1)


def intersections(one: Tensor, other: Tensor) -> Tensor:
    """Zeros where they do not meet."""
    shared = torch.cat([one[..., :2].maximum(other[..., :2]), one[..., 2:].minimum(other[..., 2:])], -1)
    return shared * (sides(shared) > 0).all(-1, keepdim=True)


def ious(one: Tensor, other: Tensor) -> Tensor:
    shared = areas(intersections(one, other))
    return shared / (areas(one) + areas(other) - shared).clamp(min=1e-9)


def pairwise_iou(one: Tensor, other: Tensor) -> Tensor:
    """(n, m), for boxes (n, 4) and (m, 4). It is 0 between two empty boxes."""
    from torchvision.ops import box_iou  # Importing torchvision takes as long as importing torch.

    return box_iou(one, other).nan_to_num()


def code(boxes: Tensor) -> Tensor:
    return torch.cat([boxes, middles(boxes), sides(boxes)], -1)


def overlap_statistics(boxes: Tensor, pairs: Tensor) -> Tensor:
    """How many others a box touches, the sum and mean of the shared areas and of the IoUs, and its own area."""
    one, other = boxes[:, :, None], boxes[:, None]
    shared, overlaps = areas(intersections(one, other)) * pairs, ious(one, other) * pairs
    touched = (shared > 0).sum(-1)
    totals = torch.stack([shared.sum(-1), overlaps.sum(-1)], -1)
    return torch.cat(
        [touched[..., None], totals, totals / touched.clamp(min=1)[..., None], areas(boxes)[..., None]], -1
    )


def sampled(maps: Tensor, boxes: Tensor, points: int) -> Tensor:
    """RoIAlign: (pictures, boxes, channels, points x points), from maps and (pictures, boxes, 4)."""
    ramp = (torch.arange(points, device=boxes.device) + 0.5) / points
    grid = boxes[:, :, None, :2] + sides(boxes)[:, :, None] * torch.cartesian_prod(ramp, ramp)
    return functional.grid_sample(maps, 2 * grid - 1, padding_mode="border", align_corners=False).transpose(1, 2)


def masks(boxes: Tensor, frames: Tensor, side: int) -> Tensor:
    """(..., side, side): how much of each cell of its frame a box covers."""
    corners = (boxes.unflatten(-1, (2, 2)) - frames[..., None, :2]) / sides(frames)[..., None, :].clamp(min=1e-6) * side
    before = (corners[..., None] - torch.arange(side, device=boxes.device)).clamp(0, 1)
    across, down = (before[..., 1, :, :] - before[..., 0, :, :]).unbind(-2)
    return down[..., None] * across[..., None, :]
