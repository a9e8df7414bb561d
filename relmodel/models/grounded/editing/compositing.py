"""Puts an edited picture together at its full resolution. A pixel that nothing reaches stays as it is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from relmodel.models.grounded.editing.cutouts import FRINGE
from relmodel.models.grounded.editing.floor import BLACK_LEVEL, Floor
from relmodel.models.grounded.editing.outlines import Outline, distances_to_any
from relmodel.models.grounded.editing.patches import Grid, Patch, lerp, ramp

_TILE = 1024  # In pixels of the picture itself, so that a large one needs little memory.
_FEATHER = 0.3  # In radii: over this distance, the filled floor fades into the floor round it.
_DEEP_SHADOW = (0.05, 0.15)  # The edge of a deeper shadow is too sharp to divide out, so the floor is filled there too.


class Layer(NamedTuple):
    cutout: Patch
    depth: float


def gap(floor: Floor, working: Grid, gone: Sequence[Outline], kept: list[Outline], shadows: np.ndarray) -> Patch:
    """The share of each pixel that is filled with floor. `shadows` is the sum of those that go."""
    deep = ramp(-shadows.mean(-1, keepdims=True), *_DEEP_SHADOW) * floor.plainness
    shares, cores = Patch(deep, floor.grid.box).on(working).clip(0, 1), np.zeros(1)
    for outline in gone:
        fringe = FRINGE + 0.05 * outline.radius
        reach = fringe + 1 + _FEATHER * outline.radius * floor.plainness
        distances = distances_to_any([outline], working, reach)
        shares = np.maximum(shares, ramp(distances, reach - 0.01, fringe))
        cores = np.maximum(cores, ramp(distances, fringe + 0.9, fringe))
    clutter = Patch(floor.clutter.astype(np.float32), floor.grid.box).on(working).clip(0, 1)
    spared = np.maximum(ramp(distances_to_any(kept, working, FRINGE), FRINGE, FRINGE / 2), clutter)
    return Patch(np.maximum(shares * (1 - spared), cores), working.box)


def composite(picture: Patch, floor: Floor, filled: Patch, light: Patch, layers: Sequence[Layer]) -> np.ndarray:
    """`picture` is uint8, like the result. `light` is added to the logarithm of the floor's colour."""
    result, (width, height) = picture.values.copy(), picture.grid.size
    grain, rng = _grain(picture.values), np.random.default_rng(0)
    for top in range(0, height, _TILE):
        for left in range(0, width, _TILE):
            tile = result[top : top + _TILE, left : left + _TILE]
            size = (tile.shape[1], tile.shape[0])
            grid = Grid((np.array([left, top]) + np.outer([0, 1], size)) * picture.grid.step, size)
            noise = grain * rng.standard_normal((*tile.shape[:2], 1), np.float32)
            shares = filled.on(grid).clip(0, 1)
            colors = lerp(tile / np.float32(255) + BLACK_LEVEL, np.exp(floor.bare.on(grid)), shares)
            # The grain comes last, since dividing out a shadow would amplify it.
            colors = colors * np.exp(light.on(grid)) - BLACK_LEVEL + shares * noise
            for cutout, _ in sorted(layers, key=lambda layer: -layer.depth):
                _paste(cutout, colors, grid)
            tile[...] = (255 * colors).round().clip(0, 255)
    return result


def _paste(cutout: Patch, colors: np.ndarray, grid: Grid) -> None:
    box = cutout.box.clip(*grid.box)
    if np.ptp(box, axis=0).min() > grid.step.max() / 100:
        window = grid.around(box)
        left, top = ((window.box[0] - grid.box[0]) / grid.step).round().astype(int)
        part = colors[top : top + window.size[1], left : left + window.size[0]]
        values = cutout.on(window)[: part.shape[0], : part.shape[1]]
        enlargement = max(1.0, float((cutout.grid.step / grid.step).min()))  # It must not soften the edge.
        part[...] = lerp(part, values[..., :3], ((values[..., 3:] - 0.5) * enlargement + 0.5).clip(0, 1))


def _grain(pixels: np.ndarray) -> float:
    """The standard deviation of the picture's noise, from its calmest rows, since a pattern is no noise."""
    rows = pixels[:: max(1, len(pixels) // 32), :_TILE].mean(-1, dtype=np.float32) / 255
    steps = np.abs(np.diff(rows, 2, axis=1)).clip(max=4 / 255)
    return float(np.quantile(steps.mean(1), 0.2)) / 2 if steps.size else 0.0
