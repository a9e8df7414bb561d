"""Strong augmentation, so that perception reads pictures with other floors, lights, zooms and shapes."""

import math
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from relmodel.core.layers import pixel_grid, scaled
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.layouts import Layouts

_CHANGED_SHARE = 0.6  # Of the pictures, for each change. The others keep the data's own look.
_ZOOM, _SHIFT = 0.14, 0.08  # The zoom stays small, since it confounds an object's size.
_ASPECTS = (0.85, 1.8)  # Width over height.


def relit(images: Tensor, masks: Tensor | None, rng: RandomGenerator) -> Tensor:
    """Pictures (pictures, 3, side, side) with uneven light, another gamma and saturation, and a recoloured floor."""
    count, side = len(images), images.shape[-1]
    if masks is not None:
        floor = 0.35 * rng.normal((count, 1, 1, 1)) + 0.08 * rng.normal((count, 3, 1, 1))
        images = images * (floor * _sometimes(count, rng) * (masks[:, None] == 0)).exp()
    changed = _sometimes(count, rng)
    light = scaled(0.12 * rng.normal((count, 1, 3, 3)), side) + 0.1 * rng.normal((count, 1, 1, 1))
    gamma, saturation = (0.13 * changed * rng.normal((2, count, 1, 1, 1))).exp()
    images = (images * (changed * light).exp()).clamp(1e-3, 1) ** gamma
    return torch.lerp(images.mean(1, keepdim=True), images, saturation)


def reframed(
    images: Tensor, truth: Layouts, aspects: Tensor, side: int, rng: RandomGenerator
) -> tuple[Tensor, Layouts]:
    """Pictures mirrored, cut to another zoom and aspect, and stretched to a square of `side`; and their layouts.

    `aspects` (pictures,) are the widths over the heights that the pictures had before they were stretched.
    """
    assert truth.centers is not None
    count = len(images)
    changed = _sometimes(count, rng).view(count, 1)
    least, most = map(math.log, _ASPECTS)
    widening = least + (most - least) * rng.uniform((count,)) - aspects.log()
    zoom = _ZOOM * (2 * rng.uniform((count, 1)) - 1)
    spans = (changed * (zoom + functional.pad(widening[:, None], (0, 1)))).exp()
    mirror = torch.where(rng.uniform((count, 1)) < 0.5, -1, 1)
    spans[:, :1] *= mirror
    middles = 0.5 + _SHIFT * changed * (2 * rng.uniform((count, 2)) - 1)
    grid = (pixel_grid(side, images.device) - 0.5) * spans[:, None, None] + middles[:, None, None]
    # Beyond the picture lies its median colour. Repeating the border would draw cut objects out into streaks.
    floor = images[..., ::8, ::8].flatten(2).median(-1).values[..., None, None]
    moved = functional.grid_sample(images - floor, 2 * grid - 1, align_corners=False) + floor
    centers = (truth.centers - middles[:, None]) / spans[:, None] + 0.5
    return moved, replace(truth, centers=centers, turns=truth.turns * mirror)


def _sometimes(count: int, rng: RandomGenerator) -> Tensor:
    """(count, 1, 1, 1): 1 for the pictures that get a change, else 0."""
    return (rng.uniform((count, 1, 1, 1)) < _CHANGED_SHARE).float()
