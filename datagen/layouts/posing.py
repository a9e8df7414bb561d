"""One object of a layout as an object of the world: its attributes, design, turn, extent and position."""

import math
import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from datagen.core.errors import require_choice
from datagen.core.scene import SceneObject, as_vector
from datagen.language.description import Phrase
from datagen.layouts.files import LayoutObject
from datagen.layouts.viewing import Viewpoint, moved_to
from datagen.worlds.recipe import Recipe
from datagen.worlds.selection import draw_object

_CANDIDATES = 12  # Draws of what a layout leaves open. The one that fits its box or its height best is taken.
_FITTING_STEPS = 5
_SAME_SCALE = 0.08  # A box whose size differs from an object's by less than this share does not scale it.
_LEAST_SCALE, _MOST_SCALE = 0.1, 6.0
_SAME_HEIGHT = 0.1

Locator = Callable[[np.ndarray, SceneObject], np.ndarray]
"""The position at which an object's centre shows at a point of the picture."""


def choose_object(
    given: LayoutObject, stated: Phrase, recipe: Recipe, viewpoint: Viewpoint, rng: np.random.Generator
) -> SceneObject:
    """It stands at its given position, or else on the floor where its box is."""
    kinds = list(dict.fromkeys(kind for split in sorted(recipe.kinds) for kind in recipe.kinds[split]))
    # A world may lack the combination, such as a wooden sofa, and can still draw it.
    kinds = [kind for kind in kinds if stated.shape in (None, kind.shape)]
    fitting = [kind for kind in kinds if stated.fits(kind)] or [stated.merged(kind) for kind in kinds]
    candidates = []
    for _ in range(1 if given.extent and given.turn is not None else _CANDIDATES):
        thing = _draw(given, fitting[rng.integers(len(fitting))], recipe, rng)
        if given.position:
            candidates.append(replace(thing, position=given.position))
        else:
            candidates.append(moved_to(thing, on_the_floor(viewpoint)(_clipped(given).mean(0), thing)))
    thing = min(candidates, key=lambda each: _misfit(each, given, viewpoint))
    return thing if given.position else fit_to_box(thing, given, stated, on_the_floor(viewpoint), recipe, viewpoint)


def on_the_floor(viewpoint: Viewpoint) -> Locator:
    return lambda point, thing: viewpoint.at_height(point, np.array(thing.extent)[2])


def fit_to_box(
    thing: SceneObject, given: LayoutObject, stated: Phrase, locate: Locator, recipe: Recipe, viewpoint: Viewpoint
) -> SceneObject:
    """Moves and scales the object until its outline has the centre and the area of its box.

    A stated size limits the scale, so that the label stays true. An unstated one follows the scale.
    """
    box, extent, sizes = _clipped(given), np.array(thing.extent), recipe.world.sizes
    factor = sizes.get(thing.size or "", 1.0)
    usual_extent = recipe.mesh(thing.design).extent * recipe.world.shapes[str(thing.shape)].scale
    start = float(np.exp(np.log(extent / usual_extent).mean()))  # The factor that its extent has now.
    limits = _size_limits(sizes, factor) if stated.size else (0.0, math.inf)
    least, most = max(limits[0], _LEAST_SCALE * factor), min(limits[1], _MOST_SCALE * factor)

    def posed(point: np.ndarray, scale: float) -> SceneObject:
        scaled = replace(thing, extent=as_vector(extent * scale / start))
        return moved_to(scaled, locate(point, scaled))

    point, scale = box.mean(0), start
    for _ in range(_FITTING_STEPS):
        shown = viewpoint.box(posed(point, scale)).clip(0, 1)
        point = point + box.mean(0) - shown.mean(0)
        if not given.extent:
            scale = float(np.clip(scale * np.exp(_log_side_ratios(box, shown).mean()), least, most))
    if sizes and not stated.size:
        thing = replace(thing, size=min(sizes, key=lambda name: abs(math.log(sizes[name] / scale))))
    usual = sizes.get(thing.size or "", 1.0)
    return posed(point, usual if abs(math.log(scale / usual)) < _SAME_SCALE and not given.extent else scale)


def _draw(given: LayoutObject, kind: Phrase, recipe: Recipe, rng: np.random.Generator) -> SceneObject:
    thing, designs = draw_object(recipe, kind, rng), recipe.world.shapes[str(kind.shape)].designs
    design = next((each for each in designs if zlib.crc32(each.encode()) == given.design_crc32), thing.design)
    if given.design:
        require_choice(f"design of a {kind.shape}", given.design, designs)
        design = given.design
    extent = np.array(thing.extent) * recipe.mesh(design).extent / recipe.mesh(thing.design).extent
    half_turn = math.radians(rng.uniform(*recipe.world.layout.turn) if given.turn is None else given.turn) / 2
    rotation = (0.0, 0.0, math.sin(half_turn), math.cos(half_turn))
    return replace(thing, design=design, extent=given.extent or as_vector(extent), rotation=rotation)


def _misfit(thing: SceneObject, given: LayoutObject, viewpoint: Viewpoint) -> float:
    if given.box:
        width, height = _log_side_ratios(_clipped(given), viewpoint.box(thing).clip(0, 1))
        return abs(width - height) + 0.3 * abs(width + height)  # Scaling mends a wrong size, but no wrong shape.
    return min(abs(np.array(thing.position)[2] / np.array(thing.extent)[2] - 1), _SAME_HEIGHT)


def _size_limits(sizes: dict[str, float], factor: float) -> tuple[float, float]:
    """The factors that are clearly nearer to this size than to the next smaller and the next larger one."""
    smaller = max((each for each in sizes.values() if each < factor), default=0.0)
    larger = min((each for each in sizes.values() if each > factor), default=math.inf)
    return factor**0.6 * smaller**0.4, factor**0.6 * larger**0.4


def _clipped(given: LayoutObject) -> np.ndarray:
    return np.array(given.box).reshape(2, 2).clip(0, 1)


def _log_side_ratios(box: np.ndarray, other: np.ndarray) -> np.ndarray:
    sides, other_sides = (np.maximum(each[1] - each[0], 1e-3) for each in (box, other))
    return np.log(sides / other_sides)
