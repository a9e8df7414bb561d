"""Adaptive discriminator augmentation (ADA; Karras et al., 2020).

There are no flips or turns, which would change a picture's relations.
"""

import torch
from torch import Tensor

from relmodel.core.randomness import RandomGenerator

_MOST_SHIFT = 0.125  # Of the side.


def augmented(images: Tensor, probability: float, rng: RandomGenerator) -> Tensor:
    """Returns the images with shift, brightness, contrast and saturation each changed with that probability."""
    if not probability:
        return images
    count, side = len(images), images.shape[-1]
    moves, brightens, sharpens, saturates = rng.uniform((4, count, 1, 1, 1)) < probability
    shifts = ((2 * rng.uniform((2, count, 1, 1, 1)) - 1) * _MOST_SHIFT * side * moves).round().long()
    rows, columns = (torch.arange(side, device=images.device) + shifts).clamp(0, side - 1)
    images = images.gather(2, rows.mT.expand_as(images)).gather(3, columns.expand_as(images))
    brightness, contrast, saturation = rng.normal((3, count, 1, 1, 1))
    images = (images + 0.2 * brightness * brightens) * (0.5 * contrast * sharpens).exp2()
    return images.mean(1, keepdim=True).lerp(images, (saturation * saturates).exp2())
