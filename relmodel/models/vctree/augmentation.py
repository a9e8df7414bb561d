"""Renders made to vary as pictures from another renderer would."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from relmodel.core.boxes import sides
from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree.targets import Targets

_MOST_ZOOM = 0.1
_LEAST_SIDE = 0.012  # Of what a zoom leaves of an object that still counts.


def moved(images: Tensor, truth: Targets, mirrored: Tensor, rng: RandomGenerator) -> tuple[Tensor, Targets]:
    """Zoomed a little, never past the picture's edge, and mirrored where that is asked."""
    count = len(images)
    zoom = 1 + _MOST_ZOOM * (1.5 * rng.uniform((count, 1)) - 0.5).relu()
    shift = (zoom - 1) * (rng.uniform((count, 2)) - 0.5)
    sign = torch.stack([1 - 2 * mirrored.float(), torch.ones_like(zoom[:, 0])], 1)
    scale = sign * zoom

    def carried(points: Tensor) -> Tensor:
        return (points - 0.5) * scale[:, None] + 0.5 + shift[:, None]

    inverse = torch.cat([torch.diag_embed(1 / scale), (-2 * shift / scale)[..., None]], 2)
    grid = functional.affine_grid(inverse, list(images.shape), align_corners=False)
    one, other = carried(truth.boxes[..., :2]), carried(truth.boxes[..., 2:])
    boxes = torch.cat([one.minimum(other), one.maximum(other)], -1).clamp(0, 1)
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False), replace(
        truth,
        present=truth.present & (sides(boxes) >= sides(truth.boxes).clamp(max=_LEAST_SIDE) - 1e-6).all(-1),
        boxes=boxes,
        places=truth.places * functional.pad(sign, (0, 1), value=1.0)[:, None],
        centers=torch.cat([carried(truth.centers[..., :2]), truth.centers[..., 2:] / zoom[:, None]], -1),
    )


def retouched(images: Tensor, rng: RandomGenerator) -> Tensor:
    """Softer or sharper, with other brightness, contrast, tint and saturation, and some noise."""
    count = len(images)

    def spread(size: float, channels: int = 1) -> Tensor:
        return size * rng.normal((count, channels, 1, 1))

    padded = functional.pad(images, (1, 1, 1, 1), "replicate")
    rows = padded[:, :, 1:-1]
    blurred = (rows[..., :-2] + rows[..., 2:] + padded[:, :, :-2, 1:-1] + padded[:, :, 2:, 1:-1]) / 4
    images = images.lerp(blurred, 0.6 - 1.8 * rng.uniform((count, 1, 1, 1)))
    images = images.lerp(images.mean(1, keepdim=True), spread(0.1))
    gain = (spread(0.1) + spread(0.025, 3)).exp()
    noise = spread(0.008) * rng.normal((1, *images.shape[1:])) + spread(0.03)
    return torch.addcmul(noise, images, gain).clamp(0, 1)
