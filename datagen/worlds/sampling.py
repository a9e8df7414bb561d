"""(recipe, split, index) to candidate scenes."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from datagen.core.errors import RelcError
from datagen.core.geometry import derive_relations
from datagen.core.scene import Camera, Light, Scene, as_vector
from datagen.core.vocabulary import SPLITS
from datagen.worlds import settling
from datagen.worlds.cast import Cast, draw_cast
from datagen.worlds.outlines import visible_shares
from datagen.worlds.placement import is_in_frame, place
from datagen.worlds.recipe import Recipe
from datagen.worlds.rejection import REMEDIES, Rejected

# A cast gets many layouts before it is replaced, so that crowded scenes are not rarer than sparse ones.
_CASTS, _LAYOUTS_PER_CAST = 12, 60
# Failures that cost a simulation or a render get a smaller budget.
_COSTLY_REASONS, _COSTLY_BUDGET = ("not at rest", "toppled", "too few pixels"), 40


def candidate_scenes(recipe: Recipe, split: str, index: int, rejected: Counter[str]) -> Iterator[Scene]:
    """Valid layouts for one scene, in a fixed order. The renderer takes the first in which every object shows.

    `rejected` counts what was thrown away; the caller adds to it. Raises when the budget is spent.
    """
    rng = np.random.default_rng([SPLITS.index(split), index, recipe.output.seed])
    cast = None
    for attempt in range(_CASTS * _LAYOUTS_PER_CAST):
        if sum(rejected[reason] for reason in _COSTLY_REASONS) >= _COSTLY_BUDGET:
            break
        try:
            if cast is None or attempt % _LAYOUTS_PER_CAST == 0:
                cast = draw_cast(recipe, split, rng)
            yield _lay_out(recipe, cast, rng)
        except Rejected as rejection:
            rejected[rejection.reason] += 1
    reason, count = rejected.most_common(1)[0]
    raise RelcError(
        f"Found no valid layout for {split} scene {index} of {recipe.world.name}: "
        f"{count} of {rejected.total()} tries ended in '{reason}'. {REMEDIES[reason]}"
    )


def _lay_out(recipe: Recipe, cast: Cast, rng: np.random.Generator) -> Scene:
    world, layout = recipe.world, recipe.world.layout
    camera = _draw_camera(recipe, rng)
    objects = place(recipe, cast, camera, rng)
    projected = [camera.project(recipe.mesh(thing.design).hull_of(thing), world.size) for thing in objects]
    if visible_shares(projected, world.size).min() < layout.min_visible:
        raise Rejected("hidden")
    if layout.physics == "balance":
        settling.require_balanced(recipe, objects)
    elif layout.physics == "drop":
        objects = settling.drop(recipe, objects, rng)
        hulls = np.concatenate([recipe.mesh(thing.design).hull_of(thing) for thing in objects])
        if layout.in_frame and not is_in_frame(hulls, camera, world.size):
            raise Rejected("out of frame")

    positions = np.array([thing.position for thing in objects])
    relations = derive_relations(objects, camera.directions, world.rules, world.vocabulary)
    if not set(cast.wanted) <= set(relations) or set(cast.denied) & set(relations):
        raise Rejected("where fails")
    centers = camera.project(positions, world.size)
    return Scene(
        objects=tuple(replace(thing, center=as_vector(center)) for thing, center in zip(objects, centers, strict=True)),
        relations=relations,
        camera=camera,
        lights=tuple(
            Light(name, as_vector(lamp.jitter * rng.uniform(-1, 1, 3) + lamp.position))
            for name, lamp in world.lights.items()
        ),
        seed=int(rng.integers(2**31)),
    )


def _draw_camera(recipe: Recipe, rng: np.random.Generator) -> Camera:
    view = recipe.world.camera
    focal = min(recipe.world.size) / 2 / math.tan(math.radians(view.fov) / 2)
    return Camera.looking(view.jitter * rng.uniform(-1, 1, 3) + view.position, np.array(view.target), focal)
