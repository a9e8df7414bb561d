"""Finds places on the floor for a cast."""

from dataclasses import replace

import numpy as np

from datagen.core.scene import Camera, SceneObject, as_vector
from datagen.worlds.cast import Cast
from datagen.worlds.outlines import Footprint
from datagen.worlds.recipe import Recipe
from datagen.worlds.rejection import Rejected

_SPOTS = 64  # Places tried at once for each pile.
_FRAME_BORDER = 0.01  # Of the picture; room for the small moves of physics.


def place(recipe: Recipe, cast: Cast, camera: Camera, rng: np.random.Generator) -> list[SceneObject]:
    """The cast's objects with positions and rotations: apart, in view and where --where wants them."""
    layout, rules = recipe.world.layout, recipe.world.rules
    axes = np.array([camera.directions.right, camera.directions.behind])[:, :2]
    toward = {"right": axes[0], "left": -axes[0], "behind": axes[1], "front": -axes[1]}
    placed: dict[int, SceneObject] = {}
    taken: list[tuple[np.ndarray, Footprint]] = []
    spot_of: dict[int, np.ndarray] = {}

    for pile in cast.piles:
        members = _pile_up(recipe, [cast.objects[index] for index in pile], rng)
        points = np.concatenate([recipe.mesh(member.design).hull_of(member) for member in members])
        footprint = Footprint(points)
        spots = rng.uniform(-1, 1, (_SPOTS, 2)) * layout.area
        for other_spot, other in taken:
            shifts = spots - other_spot
            spots = spots[
                (footprint.gaps_to(other, shifts) >= layout.gap)
                & (np.abs(shifts @ axes.T).min(1) >= layout.clearance)
                & (np.linalg.norm(shifts, axis=1) > rules.stack_radius)
            ]
        if not len(spots):
            raise Rejected("no room")
        for a, predicate, b in cast.wanted:
            if predicate in toward and a in pile and b in spot_of:
                spots = spots[(spots - spot_of[b]) @ toward[predicate] > rules.margin]
            elif predicate in toward and b in pile and a in spot_of:
                spots = spots[(spot_of[a] - spots) @ toward[predicate] > rules.margin]
        if not len(spots):
            raise Rejected("where fails")

        shown = points if layout.in_frame else np.array([member.position for member in members])
        shifts = np.pad(spots, ((0, 0), (0, 1)))
        shift = next((s for s in shifts if is_in_frame(shown + s, camera, recipe.world.size, _FRAME_BORDER)), None)
        if shift is None:
            raise Rejected("no room" if taken else "out of frame")
        taken.append((shift[:2], footprint))
        for index, member in zip(pile, members, strict=True):
            placed[index] = replace(member, position=as_vector(shift + member.position))
            spot_of[index] = shift[:2]
    return [placed[index] for index in range(len(placed))]


def is_in_frame(points: np.ndarray, camera: Camera, size: tuple[int, int], border: float = 0.0) -> bool:
    seen = camera.project(points, size)
    return bool(seen[:, 2].min() > 0 and np.abs(seen[:, :2] / size - 0.5).max() <= 0.5 - border)


def _pile_up(recipe: Recipe, members: list[SceneObject], rng: np.random.Generator) -> list[SceneObject]:
    """Turns each member and sets it on the one before, the first at the origin."""
    layout = recipe.world.layout
    top = np.zeros(3)
    piled = []
    for member in members:
        assert member.extent is not None
        half_turn = np.radians(rng.uniform(*layout.turn)) / 2
        rotation = (0.0, 0.0, float(np.sin(half_turn)), float(np.cos(half_turn)))
        lift = np.array([0, 0, member.extent[2]])
        piled.append(replace(member, position=as_vector(top + lift), rotation=rotation))
        top = top + 2 * lift + (*rng.uniform(-1, 1, 2) * layout.stack_offset, 0)
    return piled
