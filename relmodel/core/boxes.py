"""Boxes as (..., 4): x0, y0, x1, y1, from 0 to 1.

These functions broadcast over padded batches, which those of `torchvision.ops` do not.
"""

import torch
from torch import Tensor
from torch.nn import functional

CODE_WIDTH, STATISTICS_WIDTH = 8, 6


def centers(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def from_centers(points: Tensor, lengths: Tensor) -> Tensor:
    return torch.cat([points - lengths / 2, points + lengths / 2], -1)


def areas(boxes: Tensor) -> Tensor:
    return sizes(boxes).prod(-1)


def unions(one: Tensor, other: Tensor) -> Tensor:
    """The smallest box that holds both."""
    return torch.cat([one[..., :2].minimum(other[..., :2]), one[..., 2:].maximum(other[..., 2:])], -1)


def intersections(one: Tensor, other: Tensor) -> Tensor:
    """Zeros where they do not meet."""
    shared = torch.cat([one[..., :2].maximum(other[..., :2]), one[..., 2:].minimum(other[..., 2:])], -1)
    return torch.where((sizes(shared) > 0).all(-1, keepdim=True), shared, 0)


def ious(one: Tensor, other: Tensor) -> Tensor:
    """The intersection over union (IoU) of boxes that broadcast against each other."""
    shared = areas(intersections(one, other))
    return shared / (areas(one) + areas(other) - shared).clamp(min=1e-9)


def pairwise_iou(one: Tensor, other: Tensor) -> Tensor:
    """(n, m), for boxes (n, 4) and (m, 4). It is 0 between two empty boxes."""
    from torchvision.ops import box_iou  # Importing torchvision takes as long as importing torch.

    return box_iou(one, other).nan_to_num()


def weighted_nms(boxes: Tensor, scores: Tensor, iou_threshold: float, min_score: float, most: int) -> Tensor:
    """(kept, 5): the boxes (n, 4) that survive non-maximum suppression (NMS), each followed by its score.

    A kept box becomes the mean, weighted by score, of itself and those that it suppressed (box voting).
    """
    from torchvision.ops import nms

    kept = nms(boxes, scores, iou_threshold)
    kept = kept[scores[kept] >= min_score][:most]
    overlaps = pairwise_iou(boxes[kept], boxes) > iou_threshold
    overlaps[torch.arange(len(kept)), kept] = True
    votes = scores * (overlaps & (overlaps.cumsum(0) == 1))  # A box votes for the best one that overlaps it.
    return torch.cat([votes @ boxes / votes.sum(1, keepdim=True), scores[kept, None]], 1)


def encode(boxes: Tensor) -> Tensor:
    """(..., 8): the corners, the centre, the width and the height."""
    return torch.cat([boxes, centers(boxes), sizes(boxes)], -1)


def overlap_statistics(boxes: Tensor, pairs: Tensor) -> Tensor:
    """(scenes, boxes, 6), from boxes (scenes, boxes, 4) and the mask `pairs` (scenes, boxes, boxes).

    They are the number of other boxes that one touches, the sums of the shared areas and of the IoUs, their means, and
    its own area.
    """
    one, other = boxes[:, :, None], boxes[:, None]
    shared, overlaps = areas(intersections(one, other)) * pairs, ious(one, other) * pairs
    touched = (shared > 0).sum(-1)
    totals = torch.stack([shared.sum(-1), overlaps.sum(-1)], -1)
    return torch.cat(
        [touched[..., None], totals, totals / touched.clamp(min=1)[..., None], areas(boxes)[..., None]], -1
    )


def roi_align(maps: Tensor, boxes: Tensor, points: int) -> Tensor:
    """(pictures, boxes, channels, points x points), with one bilinear sample for each bin.

    `maps` is (pictures, channels, height, width) and `boxes` (pictures, boxes, 4). Unlike torchvision's, it gives the
    bins column by column, which is the order that trained parsers expect.
    """
    ramp = (torch.arange(points, device=boxes.device) + 0.5) / points
    grid = boxes[:, :, None, :2] + sizes(boxes)[:, :, None] * torch.cartesian_prod(ramp, ramp)
    return functional.grid_sample(maps, 2 * grid - 1, padding_mode="border", align_corners=False).transpose(1, 2)


def masks(boxes: Tensor, frames: Tensor, side: int) -> Tensor:
    """(..., side, side): how much of each cell of its frame a box covers."""
    corners = (boxes.unflatten(-1, (2, 2)) - frames[..., None, :2]) / sizes(frames)[..., None, :].clamp(min=1e-6) * side
    before = (corners[..., None] - torch.arange(side, device=boxes.device)).clamp(0, 1)
    across, down = (before[..., 1, :, :] - before[..., 0, :, :]).unbind(-2)
    return down[..., None] * across[..., None, :]
