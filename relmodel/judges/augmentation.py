"""Augments training pictures, so that a judge reads their content and not the renderer's noise."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from datagen.core.errors import require_range
from relmodel.core.randomness import RandomGenerator

_BLUR_RADIUS = 3


class AugmentedBatch(NamedTuple):
    images: Tensor  # (batch, 3, size, size), from 0 to 1.
    mirrored: list[bool]
    shifts: list[tuple[int, int]]  # Pixels to the right and down, after any mirroring.
    blank: list[bool]  # Replaced by flat colour or noise, and so without objects.


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """Mirroring, shifts, blur, colour jitter and noise. Each setting is the most that a picture gets."""

    blur: float = 1.1  # The Gaussian's sigma, in pixels.
    noise: float = 0.05
    jitter: float = 0.12  # Of brightness, contrast and saturation.
    shift: int = 4  # Pixels.
    empty_share: float = 0.04  # Pictures that are replaced by flat colour or noise.

    def __post_init__(self) -> None:
        require_range("blur", self.blur, 0, _BLUR_RADIUS)
        require_range("shift", self.shift, 0, 16)
        for key in ("noise", "jitter", "empty_share"):
            require_range(key, getattr(self, key), 0, 0.5)

    def __call__(self, images: Tensor, rng: RandomGenerator, may_mirror: bool) -> AugmentedBatch:
        def bernoulli(share: float) -> Tensor:
            return rng.uniform((len(images), 1, 1, 1)) < share

        mirrored, blank = bernoulli(0.5 if may_mirror else 0), bernoulli(self.empty_share)
        shifts = ((rng.uniform((len(images), 2)) * (2 * self.shift + 1)).long() - self.shift).tolist()
        images = self._shifted(torch.where(mirrored, images.flip(-1), images), shifts)
        images = self._color_jittered(self._blurred_or_sharpened(images, rng), rng)
        images = images + bernoulli(0.5) * self.noise * rng.uniform(mirrored.shape) * rng.normal(images.shape)
        images[blank.flatten()] = _blank_pictures((int(blank.sum()), *images.shape[1:]), rng)
        return AugmentedBatch(images.clamp(0, 1), mirrored.flatten().tolist(), shifts, blank.flatten().tolist())

    def _shifted(self, images: Tensor, shifts: list[tuple[int, int]]) -> Tensor:
        padded, side = functional.pad(images, (self.shift,) * 4, "replicate"), images.shape[-1]
        corners = ((self.shift - right, self.shift - down) for right, down in shifts)
        return torch.stack(
            [image[:, y : y + side, x : x + side] for image, (x, y) in zip(padded, corners, strict=True)]
        )

    def _blurred_or_sharpened(self, images: Tensor, rng: RandomGenerator) -> Tensor:
        """Half are blurred. The others are sharpened, since a picture scaled down is crisper than a small render."""
        sigmas = self.blur * rng.uniform((len(images), 1, 1, 1)) + 0.01
        blurred = gaussian_blur(images, sigmas, _BLUR_RADIUS)
        amounts = 2 * rng.uniform(sigmas.shape) - 1
        return torch.lerp(images, blurred, torch.where(amounts > 0, 1, amounts))

    def _color_jittered(self, images: Tensor, rng: RandomGenerator) -> Tensor:
        brightness, contrast, saturation = 1 + self.jitter * (2 * rng.uniform((3, len(images), 1, 1, 1)) - 1)
        tint = 1 + self.jitter / 3 * (2 * rng.uniform((len(images), 3, 1, 1)) - 1)
        images = torch.lerp(images.mean(1, keepdim=True), images, saturation)
        return torch.lerp(images.mean((1, 2, 3), keepdim=True), images, contrast) * (brightness * tint)


def gaussian_blur(images: Tensor, sigmas: Tensor, radius: int) -> Tensor:
    """Square images (batch, 3, size, size), each blurred by its own sigma (batch, 1, 1, 1)."""
    pixels = torch.arange(images.shape[-1], device=images.device)
    gaps = (pixels[:, None] - pixels).abs()
    weights = (-0.5 * (gaps / sigmas) ** 2).masked_fill(gaps > radius, -torch.inf).clamp(min=-30).softmax(-1)
    return weights @ images @ weights.mT


def _blank_pictures(shape: tuple[int, ...], rng: RandomGenerator) -> Tensor:
    """Pictures without objects, between flat colour and uniform noise."""
    return torch.lerp(rng.uniform((*shape[:2], 1, 1)), rng.uniform(shape), rng.uniform((shape[0], 1, 1, 1)))
