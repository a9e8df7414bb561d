"""The jolts that move a chain from one mode to another. There is no flip: it would swap left and right."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from datagen.core.errors import require_range
from relmodel.training.randomness import Draws

_JITTER_SHARE, _GRAY_SHARE = 0.8, 0.2
_WIDEST = 4 / 3


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    least_area: float = 0.08  # Of a random crop. 1: no crop.
    color_strength: float = 0.5  # 0: no jitter and no grayscale.

    def __post_init__(self) -> None:
        require_range("least_area", self.least_area, 0.01, 1)
        require_range("color_strength", self.color_strength, 0, 1)

    def __call__(self, images: Tensor, draws: Draws) -> Tensor:
        if self.least_area == 1 and not self.color_strength:
            return images
        numbers = draws.uniform((len(images), 10)).tolist()
        pairs = zip(images, numbers, strict=True)
        return torch.stack([self._recolor(self._crop(image, *row[:4]), *row[4:]) for image, row in pairs]).clamp(0, 1)

    def _crop(self, image: Tensor, area: float, aspect: float, top: float, left: float) -> Tensor:
        from torchvision.transforms.v2 import functional  # Takes seconds to import.

        if self.least_area == 1:
            return image
        size = image.shape[-1]
        side, stretch = size * math.sqrt(1 - area * (1 - self.least_area)), _WIDEST ** (aspect - 0.5)
        height, width = (min(size, max(1, round(length))) for length in (side / stretch, side * stretch))
        corner = int(top * (size - height + 1)), int(left * (size - width + 1))
        return functional.resized_crop(image, *corner, height, width, [size, size], antialias=False)

    def _recolor(self, image: Tensor, jitter: float, gray: float, *amounts: float) -> Tensor:
        from torchvision.transforms.v2 import functional

        if self.color_strength and jitter < _JITTER_SHARE:
            brightness, contrast, saturation, hue = (self.color_strength * (2 * amount - 1) for amount in amounts)
            image = functional.adjust_brightness(image, 1 + 0.8 * brightness)
            image = functional.adjust_contrast(image, 1 + 0.8 * contrast)
            image = functional.adjust_saturation(image, 1 + 0.8 * saturation)
            image = functional.adjust_hue(image, 0.2 * hue)
        return functional.rgb_to_grayscale(image, 3) if self.color_strength and gray < _GRAY_SHARE else image
