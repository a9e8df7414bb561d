"""An object's outline, as its distance from the centre in each direction. So it has no resolution of its own."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from relmodel.models.grounded.editing.patches import Grid, Patch

ANGLES = np.arange(120) * math.tau / 120
RAYS = np.stack([np.cos(ANGLES), np.sin(ANGLES)], 1)
_RAY_STEPS, _DIRECTIONS = 48, 2400
_LEAST_RADIUS = 0.15  # Of a sprite's frame.


@dataclass(frozen=True)
class Outline:
    center: np.ndarray  # (2,)
    radii: np.ndarray  # (angles,)

    @classmethod
    def around(cls, cover: Patch) -> "Outline":
        """From the middle of a patch of logits, to the last point of each ray at which they are positive."""
        half_size, steps = np.ptp(cover.box, axis=0) / 2, np.linspace(0, 1, _RAY_STEPS)
        lengths = 1 / np.abs(RAYS / half_size).max(1)
        points = (half_size + RAYS[:, None] * (lengths[:, None] * steps)[..., None]) / cover.grid.step - 0.5
        logits = ndimage.map_coordinates(cover.values[..., 0], points.transpose(2, 0, 1)[::-1], order=1, mode="nearest")
        last = ((logits > 0) * np.arange(_RAY_STEPS)).max(1).clip(max=_RAY_STEPS - 2)
        inner, outer = np.take_along_axis(logits, last[:, None] + [0, 1], 1).T
        shares = (last + (inner / (inner - outer).clip(min=1e-6)).clip(0, 1)) / (_RAY_STEPS - 1)
        return cls(cover.box.mean(0), lengths * shares.clip(min=_LEAST_RADIUS))

    @cached_property
    def offsets(self) -> np.ndarray:
        """(angles, 2): its points, from the centre."""
        return self.radii[:, None] * RAYS

    @cached_property
    def radius(self) -> float:
        """Of the circle with its area."""
        return float(np.sqrt(np.mean(self.radii**2)))

    @property
    def half_size(self) -> np.ndarray:
        return np.ptp(self.offsets, axis=0) / 2

    def box(self, margin: float = 0.0) -> np.ndarray:
        return self.center + np.array([self.offsets.min(0) - margin, self.offsets.max(0) + margin])

    def moved(self, center: np.ndarray, scale: np.ndarray | float) -> "Outline":
        x, y = (self.offsets * scale).T
        return Outline(center, np.interp(ANGLES, np.arctan2(y, x), np.hypot(x, y), period=math.tau))

    def convex_hull(self) -> "Outline":
        sides = ConvexHull(self.offsets).equations
        return Outline(self.center, (-sides[:, 2] / (RAYS @ sides[:, :2].T).clip(min=1e-9)).min(1))

    def distances(self, grid: Grid) -> np.ndarray:
        """(height, width, 1): about how far outside it each pixel lies. Inside, they are negative."""
        x, y = (each - np.float32(middle) for each, middle in zip(grid.centers(), self.center, strict=True))
        radii, cosines = self._table
        directions = ((np.arctan2(y, x) + np.float32(math.pi)) * np.float32(_DIRECTIONS / math.tau)).astype(np.intp)
        return ((np.sqrt(x * x + y * y) - radii.take(directions)) * cosines.take(directions))[..., None]

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """For many directions from -pi on: the radius, and the cosine between the ray and the outline's normal."""
        angles = (np.arange(_DIRECTIONS + 1) + 0.5) * math.tau / _DIRECTIONS - math.pi
        slopes = (np.roll(self.radii, -1) - np.roll(self.radii, 1)) / (2 * ANGLES[1] * self.radii)
        radii, cosines = (
            np.interp(angles, ANGLES, each, period=math.tau).astype(np.float32)
            for each in (self.radii, 1 / np.hypot(1, slopes.clip(-1.5, 1.5)))
        )
        return radii, cosines


def distances_to_any(outlines: list[Outline], grid: Grid, reach: float) -> np.ndarray:
    """(height, width, 1): the least of their `distances`, or `reach` where that is less."""
    least = np.full((grid.size[1], grid.size[0], 1), reach, np.float32)
    for outline in outlines:
        box = outline.box(2 * reach).clip(*grid.box)
        if np.ptp(box, axis=0).min() > grid.step.max() / 100:
            window = grid.around(box)
            left, top = ((window.box[0] - grid.box[0]) / grid.step).round().astype(int)
            part = least[top : top + window.size[1], left : left + window.size[0]]
            np.minimum(part, outline.distances(window)[: part.shape[0], : part.shape[1]], out=part)
    return least
