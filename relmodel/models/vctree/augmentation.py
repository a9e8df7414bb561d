"""Augments renders, so that they vary as another renderer's would, and the objects found in photographs."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from relmodel.core import boxes as box
from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree.detector import ObjectFeatures, jittered
from relmodel.models.vctree.targets import Targets

_MAX_ZOOM = 0.1
_MIN_SIDE = 0.012  # Of what a zoom leaves of an object that still counts.
_LAYOUT_ZOOM, _LAYOUT_STRETCH, _LAYOUT_SHIFT, _BOX_JITTER = 0.3, 0.1, 0.1, 0.1  # Standard deviations.
_FEATURE_DROPOUT = 0.5


def zoom_and_mirror(images: Tensor, truth: Targets, mirrored: Tensor, rng: RandomGenerator) -> tuple[Tensor, Targets]:
    """Images (scenes, 3, height, width) and their targets, zoomed a little, and flipped where `mirrored` (scenes,)."""
    count = len(images)
    zoom = 1 + _MAX_ZOOM * (1.5 * rng.uniform((count, 1)) - 0.5).relu()
    shift = (zoom - 1) * (rng.uniform((count, 2)) - 0.5)
    sign = torch.stack([1 - 2 * mirrored.float(), torch.ones_like(zoom[:, 0])], 1)
    scale = sign * zoom

    def transform(points: Tensor) -> Tensor:
        return (points - 0.5) * scale[:, None] + 0.5 + shift[:, None]

    inverse = torch.cat([torch.diag_embed(1 / scale), (-2 * shift / scale)[..., None]], 2)
    grid = functional.affine_grid(inverse, list(images.shape), align_corners=False)
    one, other = transform(truth.boxes[..., :2]), transform(truth.boxes[..., 2:])
    boxes = torch.cat([one.minimum(other), one.maximum(other)], -1).clamp(0, 1)
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False), replace(
        truth,
        present=truth.present & (box.sizes(boxes) >= box.sizes(truth.boxes).clamp(max=_MIN_SIDE) - 1e-6).all(-1),
        boxes=boxes,
        places=truth.places * functional.pad(sign, (0, 1), value=1.0)[:, None],
        centers=torch.cat([transform(truth.centers[..., :2]), truth.centers[..., 2:] / zoom[:, None]], -1),
    )


def color_jitter(images: Tensor, rng: RandomGenerator) -> Tensor:
    """Images that are blurred or sharpened, with other brightness, contrast, tint and saturation, and some noise."""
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


def vary_objects(objects: ObjectFeatures, rng: RandomGenerator) -> ObjectFeatures:
    """Each scene's boxes zoomed and shifted together, and its features thinned, so that no scene is learned by heart.

    A photograph's features are computed once, so the picture itself cannot be augmented.
    """
    count, present = len(objects.boxes), objects.present[..., None]
    middle = (box.centers(objects.boxes) * present).sum(1, keepdim=True) / present.sum(1, keepdim=True).clamp(min=1)
    scale = (_LAYOUT_ZOOM * rng.normal((count, 1, 1)) + _LAYOUT_STRETCH * rng.normal((count, 1, 2))).exp()
    shift = middle * (1 - scale) + _LAYOUT_SHIFT * rng.normal((count, 1, 2))
    boxes = jittered(objects.boxes, rng, _BOX_JITTER) * scale.repeat(1, 1, 2) + shift.repeat(1, 1, 2)
    return replace(
        objects, boxes=boxes, features=objects.features * rng.dropout(objects.features.shape, _FEATURE_DROPOUT)
    )
