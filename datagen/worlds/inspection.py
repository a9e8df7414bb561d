"""Finds what a world asks for and its pictures can never show."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import ConvexHull

from datagen.core.scene import Scene
from datagen.language.description import Phrase
from datagen.worlds.recipe import Recipe
from datagen.worlds.rejection import Rejected
from datagen.worlds.relations import shipped_fronts
from datagen.worlds.sampling import lay_out
from datagen.worlds.selection import Selection, draw_object

_TRIES = 30
_UNSTABLE = 'does not stay upright. Check its up axis, or set layout.physics = "none".'
_ADVICE = {
    "out of frame": "does not fit in the frame. Lower its scale, or widen camera.fov.",
    "too few pixels": "covers too few pixels. Raise its scale or --size, or lower layout.min_pixels.",
    "toppled": _UNSTABLE,
    "not at rest": _UNSTABLE,
}


def world_warnings(recipe: Recipe, on_try: Callable[[], None] = lambda: None) -> list[str]:
    return [*_unplaceable_shapes(recipe, on_try), *_hidden_fronts(recipe)]


def _unplaceable_shapes(recipe: Recipe, on_try: Callable[[], None]) -> Iterator[str]:
    """Tries each design alone, in each size."""
    world, rng = recipe.world, np.random.default_rng(0)
    for name, shape in world.shapes.items():
        for design in shape.designs:
            alone = replace(
                recipe, world=replace(world, shapes=world.shapes | {name: replace(shape, designs=(design,))})
            )
            for size in world.sizes or [None]:
                kind = Phrase(size=size, shape=name)
                if reason := _obstacle(alone, kind, rng, on_try):
                    which = f"The shape {name!r} ({', '.join(filter(None, (design, size)))})"
                    yield f"{which} will be in few scenes or none: it {_ADVICE.get(reason, f'ends as {reason!r}.')}"


def _obstacle(recipe: Recipe, kind: Phrase, rng: np.random.Generator, on_try: Callable[[], None]) -> str | None:
    """The most common reason for rejection, if every try fails."""
    reasons: Counter[str] = Counter()
    for _ in range(_TRIES):
        on_try()
        try:
            scene = lay_out(recipe, Selection([draw_object(recipe, kind, rng)], [[0]], [], [], []), rng)
        except Rejected as rejection:
            reasons[rejection.reason] += 1
            continue
        if _outline_pixels(recipe, scene) >= recipe.min_pixels / 2:
            return None
        reasons["too few pixels"] += 1
    return reasons.most_common(1)[0][0]


def _outline_pixels(recipe: Recipe, scene: Scene) -> float:
    (thing,) = scene.objects
    hull = scene.camera.project(recipe.mesh(thing.design).hull_of(thing), recipe.world.size)
    return ConvexHull(hull[:, :2]).volume


def _hidden_fronts(recipe: Recipe) -> Iterator[str]:
    world = recipe.world
    with_front = {*shipped_fronts(), *world.rules.fronts, *recipe.own_meshes}
    shapes = [name for name, shape in world.shapes.items() if not with_front.issuperset(shape.designs)]
    for name, table in world.relations.items():
        if table.rule == "facing" and shapes:
            yield f"Pictures will not show {name!r} for shapes without a visible front: {', '.join(shapes)}."
