"""Objects as patches of colour and alpha, at the picture's full resolution."""

import math

import numpy as np
from PIL import Image

from relmodel.models.grounded.editing.outlines import Outline, distances_to_any
from relmodel.models.grounded.editing.patches import Grid, Patch, blurred, lerp, push_pull, ramp, weighted_mean
from relmodel.models.grounded.editing.segmentation import Figure
from relmodel.models.grounded.editing.sprites import Sprite

FRINGE = 2.0  # This far outside its outline, a pixel may still have some of an object's colour.
_DARK = 0.08  # Added to colours before their ratio is taken.
_GAMMA = 2.2
_LEAST_ROTATION = 0.04  # Less is not worth the blur.


def cut_out(
    picture: Patch, working: Grid, figure: Figure, nearer: list[Outline], gone: list[Figure] | None = None
) -> Patch:
    """The whole object. `picture` is uint8, and what `nearer` objects hide is painted to match what shows.

    With `gone`, the object stays where it is, and keeps every pixel but those that these figures hid or touched.
    """
    outline = figure.outline
    grid = picture.grid.around(outline.box(FRINGE))
    own, distances = Patch(picture.on(grid) / 255, grid.box), outline.distances(grid)
    rim = ramp(distances, -1.2, -0.4)  # It is mixed with what lies behind.
    if gone is None:
        unknown = np.maximum(np.maximum(rim, _near(nearer, grid)), ~_is_inside(grid, picture.box))
    else:
        hiding = [each.outline for each in gone if each.depth < figure.depth]
        unknown = np.maximum(_near(hiding, grid), rim * _near([each.outline for each in gone], grid))
    colors = own.values
    if unknown.any():
        colors = lerp(
            colors, _matched_sprite(own, working.around(grid.box), figure, nearer, picture.box).on(grid), unknown
        )
    alpha = ramp(distances / max(grid.step.max(), 0.5), 0.6, -0.6)
    return Patch(np.dstack([colors, alpha if figure.sprite.is_solid else figure.sprite.alpha_on(grid)]), grid.box)


def painted(sprite: Sprite, pixels: Grid, exposure: float) -> Patch:
    """A sprite on `pixels`, as bright as the picture's objects are."""
    grid = pixels.around(sprite.cover.box)
    colors = Patch(sprite.colors_on(sprite.colors.grid), sprite.colors.box).on(grid)
    return Patch(np.dstack([colors * exposure, sprite.alpha_on(grid)]), grid.box)


def recolored(cutout: Patch, old: np.ndarray, new: np.ndarray) -> Patch:
    """With its own shading and highlights. `old` and `new` (3,) are the painter's mean colours for it.

    In linear light, a pixel is some of the object's colour and some white (Shafer, 1985). Only the first part changes.
    """
    colors, alpha = cutout.values[..., :3].clip(0, 1) ** _GAMMA, cutout.values[..., 3:]
    old, new = old.clip(0.02, 1) ** _GAMMA, new.clip(0.02, 1) ** _GAMMA
    body = weighted_mean(cutout.values[..., :3], alpha).clip(0.02, 1) ** _GAMMA
    chroma = body - body.mean()
    # A gray object's white cannot be told from its colour, so there it is what is brighter than any shading.
    by_brightness = (colors.mean(-1) / body.mean()).clip(max=3)
    by_chroma = (colors @ chroma / max(chroma @ chroma, 1e-9)).clip(min=0)
    shading = lerp(by_brightness, by_chroma, ramp(np.linalg.norm(chroma) / body.mean(), 0.15, 0.5))
    white = (colors.mean(-1) - shading * body.mean()).clip(min=0)
    changed = shading[..., None] * new * body.sum() / old.sum() + white[..., None]
    return Patch(np.dstack([changed.clip(0, 1) ** (1 / _GAMMA), alpha]).astype(np.float32), cutout.box)


def rotated(cutout: Patch, center: np.ndarray, angle: float) -> Patch:
    """Clockwise about `center`, by `angle` radians."""
    if abs(angle) < _LEAST_ROTATION:
        return cutout
    margin = math.ceil(abs(angle) * max(cutout.grid.size) / 2)
    box = cutout.box + np.outer([-margin, margin], cutout.grid.step)
    pivot = tuple(((center - box[0]) / cutout.grid.step).tolist())
    colors, alpha = cutout.values[..., :3].transpose(2, 0, 1), cutout.values[..., 3]
    channels = [*(np.pad(each, margin, "edge") for each in colors), np.pad(alpha, margin)]
    images = (Image.fromarray(each.astype(np.float32)) for each in channels)
    turned = (each.rotate(-math.degrees(angle), Image.Resampling.BICUBIC, center=pivot) for each in images)
    return Patch(np.dstack([np.asarray(each) for each in turned]), box)


def _near(outlines: list[Outline], grid: Grid) -> np.ndarray:
    return ramp(distances_to_any(outlines, grid, FRINGE + 1), FRINGE + 0.5, FRINGE - 0.5)


def _is_inside(grid: Grid, box: np.ndarray) -> np.ndarray:
    x, y = grid.centers()
    return ((x > box[0, 0]) & (x < box[1, 0]) & (y > box[0, 1]) & (y < box[1, 1]))[..., None]


def _matched_sprite(own: Patch, grid: Grid, figure: Figure, nearer: list[Outline], bounds: np.ndarray) -> Patch:
    """The figure's sprite, times a smooth field that makes it meet the object's own pixels without a seam."""
    drawn, colors = figure.sprite.colors_on(grid), own.on(grid).clip(min=0)
    inside = figure.outline.distances(grid) < -0.7
    if not figure.sprite.is_solid:
        inside &= figure.sprite.alpha_on(grid) > 0.99
    known = (inside & (_near(nearer, grid) == 0) & _is_inside(grid, bounds)).astype(np.float32)
    ratios = np.log((colors + _DARK) / (drawn + _DARK))
    usual = weighted_mean(ratios, known)
    # Far from the seam, a highlight that happens to lie on it must not count.
    nearness = (2.5 * blurred(known, 0.2 * figure.outline.radius)).clip(max=1)
    field = usual + push_pull(ratios - usual, known) * np.maximum(nearness, known)
    return Patch((drawn + _DARK) * np.exp(field) - _DARK, grid.box)
