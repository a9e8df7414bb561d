"""The random resized crop and colour jitter that move a chain between modes, for a whole batch on its device.

There is no flip, since a mirrored picture has other relations.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from datagen.core.errors import require_range
from relmodel.core.randomness import RandomGenerator

JITTER_SHARE, GRAY_SHARE = 0.8, 0.2
MAX_ASPECT = 4 / 3
DRAWS_PER_IMAGE = 10  # Four for the crop, two probabilities and four amounts of jitter.


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    least_area: float = 0.08  # Of a random crop. 1: no crop.
    color_strength: float = 0.5  # 0: no jitter and no grayscale.

    def __post_init__(self) -> None:
        require_range("least_area", self.least_area, 0.01, 1)
        require_range("color_strength", self.color_strength, 0, 1)

    def __call__(self, images: Tensor, rng: RandomGenerator) -> Tensor:
        if self.least_area == 1 and not self.color_strength:
            return images
        numbers = rng.uniform((len(images), DRAWS_PER_IMAGE)).T
        images = self._cropped(images, *numbers[:4, :, None]) if self.least_area < 1 else images
        return self._color_jittered(images, *numbers[4:, :, None, None, None]) if self.color_strength else images

    def _cropped(self, images: Tensor, area: Tensor, aspect: Tensor, top: Tensor, left: Tensor) -> Tensor:
        size = images.shape[-1]
        side, stretch = size * (1 - area * (1 - self.least_area)).sqrt(), MAX_ASPECT ** (aspect - 0.5)
        centers = (torch.arange(size, device=images.device) + 0.5) / size

        def sources(length: Tensor, place: Tensor) -> Tensor:
            length = length.round().clamp(1, size)
            within = (centers * length - 0.5).relu().minimum(length - 1)
            return ((place * (size - length + 1)).floor() + within + 0.5) * 2 / size - 1

        across, down = sources(side * stretch, left)[:, None], sources(side / stretch, top)[..., None]
        grid = torch.stack(torch.broadcast_tensors(across, down), -1)
        return functional.grid_sample(images, grid, align_corners=False).clamp(0, 1)

    def _color_jittered(self, images: Tensor, jitter: Tensor, gray: Tensor, *amounts: Tensor) -> Tensor:
        brightness, contrast, saturation, hue = (self.color_strength * (2 * amount - 1) for amount in amounts)
        changed = (images * (1 + 0.8 * brightness)).clamp(0, 1)
        changed = changed.lerp(_gray(changed).mean((2, 3), keepdim=True), -0.8 * contrast).clamp(0, 1)
        changed = changed.lerp(_gray(changed), -0.8 * saturation).clamp(0, 1)
        images = torch.where(jitter < JITTER_SHARE, _hue_shifted(changed, 0.2 * hue), images)
        return torch.where(gray < GRAY_SHARE, _gray(images), images)


def _gray(images: Tensor) -> Tensor:
    red, green, blue = images.split(1, 1)
    return 0.2989 * red + 0.587 * green + 0.114 * blue


def _hue_shifted(images: Tensor, turns: Tensor) -> Tensor:
    """Returns the images with their hue shifted by `turns` of the circle: red is at 0, green at 2/6, blue at 4/6."""
    most, strongest = images.max(1, keepdim=True)
    chroma = most - images.amin(1, keepdim=True)
    lean = (images.roll(-1, 1) - images.roll(1, 1)).gather(1, strongest) / chroma.clamp(min=1e-12)
    own = 2 * torch.arange(3, device=images.device)[:, None, None]
    distance = ((2 * strongest + lean + 6 * turns - own + 3) % 6 - 3).abs()
    return most - chroma * (distance - 1).clamp(0, 1)
