"""Rectangles of pixels at any place and resolution. Coordinates are x and y in pixels of the working picture."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse

_CUBIC = -0.5  # Catmull-Rom, which leaves pixels that line up as they are.


class Grid(NamedTuple):
    """Pixels that tile a rectangle."""

    box: np.ndarray  # (2, 2): the top left and the bottom right corner
    size: tuple[int, int]  # Width and height.

    @classmethod
    def over(cls, box: np.ndarray, longest: int) -> "Grid":
        """With pixels that are about square, and `longest` of them along the longer side."""
        width, height = (np.ptp(box, axis=0) / np.ptp(box, axis=0).max() * longest).round().clip(min=1).astype(int)
        return cls(box, (int(width), int(height)))

    @property
    def step(self) -> np.ndarray:
        return (self.box[1] - self.box[0]) / self.size

    def centers(self) -> tuple[np.ndarray, np.ndarray]:
        """x as (1, width) and y as (height, 1)."""
        x, y = (self.box[0, axis] + (np.arange(self.size[axis]) + 0.5) * self.step[axis] for axis in (0, 1))
        return x[None].astype(np.float32), y[:, None].astype(np.float32)

    def around(self, box: np.ndarray) -> "Grid":
        """The pixels that cover `box`. They line up with its own, and may lie beyond it."""
        first, last = (box - self.box[0]) / self.step
        ends = np.array([np.floor(first + 1e-6), np.maximum(np.ceil(last - 1e-6), np.floor(first + 1e-6) + 1)])
        width, height = np.ptp(ends, axis=0).astype(int).tolist()
        return Grid(self.box[0] + ends * self.step, (width, height))


@dataclass(frozen=True)
class Patch:
    values: np.ndarray  # (height, width, channels)
    box: np.ndarray  # As a `Grid`'s.

    @property
    def grid(self) -> Grid:
        return Grid(self.box, (self.values.shape[1], self.values.shape[0]))

    def moved(self, start: np.ndarray, end: np.ndarray, scale: np.ndarray | float) -> "Patch":
        """Scaled about the point `start`, which then lies at `end`."""
        return Patch(self.values, end + (self.box - start) * scale)

    def overlaps(self, box: np.ndarray) -> bool:
        return bool((self.box[0] < box[1]).all() and (box[0] < self.box[1]).all())

    def on(self, grid: Grid) -> np.ndarray:
        """(height, width, channels) in float32, resampled to `grid`. It is 0 beyond the patch."""
        if not self.overlaps(grid.box):
            return np.zeros((grid.size[1], grid.size[0], self.values.shape[2]), np.float32)
        own = self.grid
        (columns, across), (rows, down) = (
            _resampling((centers.ravel() - own.box[0, axis]) / own.step[axis], grid.step[axis] / own.step[axis], count)
            for axis, (centers, count) in enumerate(zip(grid.centers(), own.size, strict=True))
        )
        values = self.values[rows, columns]
        for matrix in (down, across):
            values = (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:]).swapaxes(0, 1)
        return values


def _resampling(places: np.ndarray, stride: float, count: int) -> tuple[slice, sparse.csr_array]:
    """Which of `count` pixels matter, and their antialiased bicubic weights (places, those pixels)."""
    width = max(1.0, stride)
    reach = math.ceil(2 * width - 1e-6)
    taps = np.floor(places - 0.5).astype(int)[:, None] + np.arange(1 - reach, 1 + reach)
    gaps = np.abs(taps + 0.5 - places[:, None]) / width
    near, far = 1 + gaps**2 * ((_CUBIC + 2) * gaps - _CUBIC - 3), _CUBIC * (gaps - 1) * (gaps - 2).clip(max=0) ** 2
    weights = np.where(gaps < 1, near, far)
    weights *= ((places >= 0) & (places <= count))[:, None] / weights.sum(1, keepdims=True)
    taps = taps.clip(0, count - 1)
    first, last, starts = taps.min(), taps.max() + 1, np.arange(len(places) + 1) * 2 * reach
    entries = (weights.astype(np.float32).ravel(), taps.ravel() - first, starts)
    return slice(first, last), sparse.csr_array(entries, (len(places), last - first))


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """Along the first two axes."""
    return ndimage.gaussian_filter(values, sigma, mode="nearest", truncate=3, axes=(0, 1))


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 at `start` and 1 at `end`, and level beyond them."""
    return ((values - start) / (end - start)).clip(0, 1)


def lerp(start: np.ndarray, end: np.ndarray, share: np.ndarray) -> np.ndarray:
    return start + (end - start) * share


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(channels,), with `weights` (height, width, 1). It is 0 where they all are."""
    return (values * weights).sum((0, 1)) / max(weights.sum(), 1e-6)


def push_pull(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`values` (height, width, channels), continued smoothly where `known` (height, width, 1) is 0.

    This is the push-pull interpolation of Gortler et al. (1996). Where nothing is known, the result is 0.
    """
    height, width = values.shape[:2]
    if known.min() >= 1 or max(height, width) == 1:
        return values * (known > 0)
    padded = np.pad(np.dstack([values * known, known]), ((0, height % 2), (0, width % 2), (0, 0)))
    sums = padded[::2, ::2] + padded[1::2, ::2] + padded[::2, 1::2] + padded[1::2, 1::2]
    coarse = push_pull(sums[..., :-1] / sums[..., -1:].clip(min=1e-6), sums[..., -1:].clip(max=1))
    filled = coarse.repeat(2, 0).repeat(2, 1)[:height, :width]
    for _ in range(3):
        filled = lerp(ndimage.uniform_filter(filled, 3, mode="nearest", axes=(0, 1)), values, known)
    return filled
