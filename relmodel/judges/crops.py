"""Cuts training crops out of pictures of any shape, zoomed, mirrored and on other floors."""

import math
import random
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from datagen.core.errors import require, require_range
from datagen.store.rows import Labels
from relmodel.core.randomness import RandomGenerator
from relmodel.judges.backbone import frame_channels
from relmodel.training.places import picture_positions

_SQUEEZED_SHARE = 0.08  # Pictures are often resized to a square, whatever their shape.
_CROPPED_SHARE = 0.08  # Or cut to another shape.
_MAX_STRETCH = 0.05
_ON_AN_OBJECT_SHARE = 0.8


class Crop(NamedTuple):
    """A square part of a picture. Lengths are in units of the shorter side, as in frame coordinates."""

    size: np.ndarray  # The zoomed picture's width and height. The width is negative if it is mirrored.
    middle: np.ndarray  # Of the crop, from the picture's middle.
    side: float
    zoom: float
    shift: np.ndarray  # What the network is told of `middle` is off by this much.
    aspect: float  # What it is told of the picture's width over its height.

    def place(self, shares: np.ndarray) -> np.ndarray:
        """Points (n, 2) as shares of the crop, from shares of the picture."""
        return ((shares - 0.5) * self.size - self.middle) / self.side + 0.5


@dataclass(frozen=True, kw_only=True)
class Cropping:
    """The settings of a detector that reads pictures of any shape, from any camera."""

    shorter_side: int = 80  # Pictures are read at this size, and keep their shape.
    side: int = 56  # Of a training crop, in pixels at that size.
    zoom: float = 0.08  # The most that a picture is enlarged or reduced.
    floor_share: float = 0.25  # Pictures whose floor gets another colour and pattern. It needs masks.
    blob_share: float = 0.02  # Pictures that are blurred until no shape is left, and count as empty.

    def __post_init__(self) -> None:
        require_range("shorter_side", self.shorter_side, 16, 512)
        require_range("side", self.side, 16, self.shorter_side)
        require(self.side % 8 == self.shorter_side % 8 == 0, "side and shorter_side must be multiples of 8.")
        require_range("zoom", self.zoom, 0, 0.5)
        for key in ("floor_share", "blob_share"):
            require_range(key, getattr(self, key), 0, 1)

    def draw(self, scene: Labels, shift: int, rng: random.Random) -> Crop:
        """`shift` is in pixels."""

        def spread(most: float) -> np.ndarray:
            return np.array([rng.uniform(-most, most), rng.uniform(-most, most)])

        size = np.array([scene.width, scene.height]) / min(scene.width, scene.height)
        if rng.random() < _SQUEEZED_SHARE:
            size = np.ones(2)
        aspect = rng.uniform(0.7, 1.8) if rng.random() < _CROPPED_SHARE else size[0] / size[1]
        zoom, side = math.exp(rng.uniform(-self.zoom, self.zoom)), self.side / self.shorter_side
        size = zoom * size * (rng.choice((-1, 1)) * (1 + rng.uniform(-_MAX_STRETCH, _MAX_STRETCH)), 1)
        room = np.maximum(np.abs(size) - side, 0) / 2
        middle = spread(1) * room
        if rng.random() < _ON_AN_OBJECT_SHARE:
            target = picture_positions(scene)[rng.randrange(len(scene.objects)), :2]
            middle = ((target - 0.5) * size + spread(side / 4)).clip(-room, room)
        return Crop(size, middle, side, zoom, spread(shift / self.shorter_side), aspect)

    def cut(
        self, images: Tensor, masks: Tensor | None, crops: list[Crop], rng: RandomGenerator
    ) -> tuple[Tensor, Tensor]:
        """The crops (batch, 3, side, side) of whole pictures that were stretched to one size, and their channels."""

        def stacked(values: list) -> Tensor:
            return torch.tensor(np.array(values), dtype=torch.float32, device=images.device)

        ramp = ((torch.arange(self.side, device=images.device) + 0.5) / self.side - 0.5) * crops[0].side
        around = torch.stack(torch.meshgrid(ramp, ramp, indexing="xy"), -1)
        points = around + stacked([each.middle for each in crops])[:, None, None]
        grid = 2 * points / stacked([each.size for each in crops])[:, None, None]
        cut = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
        if masks is not None:
            floors = (masks.to(images.device) == 0).float()[:, None]
            floors = functional.grid_sample(floors, grid, padding_mode="border", align_corners=False)
            cut = cut * (floors * self._floor_log_gains(len(cut), rng)).exp()
        told = points + stacked([each.shift for each in crops])[:, None, None]
        return cut, frame_channels(told, stacked([each.aspect for each in crops]))

    def _floor_log_gains(self, count: int, rng: RandomGenerator) -> Tensor:
        """(count, 3, side, side): a brightness, a tint and a blotchy pattern, or 0 where the floor stays."""
        pattern = functional.interpolate(rng.normal((count, 1, 8, 8)), self.side, mode="bilinear")
        strength = 0.15 * rng.uniform((count, 1, 1, 1)) ** 2
        gains = 0.3 * rng.normal((count, 1, 1, 1)) + 0.15 * rng.normal((count, 3, 1, 1)) + strength * pattern
        return gains * (rng.uniform((count, 1, 1, 1)) < self.floor_share)
