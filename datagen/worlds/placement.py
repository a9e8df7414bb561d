"""Places a scene's stacks on the floor, one after another, each at random among the spots that are left."""

from dataclasses import dataclass, replace

import numpy as np

from datagen.core.geometry import heading, position_lead
from datagen.core.scene import Camera, SceneObject, as_vector
from datagen.worlds.outlines import Footprint
from datagen.worlds.recipe import Recipe
from datagen.worlds.rejection import Rejected
from datagen.worlds.selection import Constraint, Selection

FRAME_BORDER = 0.01  # Of the picture; room for the small moves of physics.
_SPOTS = 64  # Places tried at once for each stack.
_FLOOR_AXES = ("rightward", "backward")


@dataclass(frozen=True)
class Stack:
    """Objects that are turned and set on one another, the lowest at the origin."""

    members: dict[int, SceneObject]  # By their index in the scene.
    points: np.ndarray  # (n, 3): the corners of their hulls.
    shown: np.ndarray  # (m, 3): the points that have to lie inside the picture.

    def at(self, spot: np.ndarray) -> dict[int, SceneObject]:
        shift = np.append(spot, 0.0)
        return {i: replace(thing, position=as_vector(shift + thing.position)) for i, thing in self.members.items()}


def place(recipe: Recipe, selection: Selection, camera: Camera, rng: np.random.Generator) -> list[SceneObject]:
    """The objects with positions and rotations: apart, in view and where --where wants them."""
    layout, rules, size = recipe.world.layout, recipe.world.rules, recipe.world.size
    axes = np.array([camera.directions.right, camera.directions.behind])[:, :2]
    placed: dict[int, SceneObject] = {}
    taken: list[tuple[np.ndarray, Footprint]] = []
    spot_of: dict[int, np.ndarray] = {}

    for indices in selection.stacks:
        stack = build_stack(recipe, selection, indices, rng)
        footprint = Footprint(stack.points)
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
        for constraint in selection.constraints:
            ends = {constraint.subject, constraint.object}
            if ends & stack.members.keys() and ends & placed.keys():
                spots = spots[_meets(recipe, constraint, camera, stack, spots, placed, spot_of)]
        if not len(spots):
            raise Rejected("where fails")

        in_view = (s for s in spots if is_in_frame(stack.shown + np.append(s, 0), camera, size, FRAME_BORDER))
        if (spot := next(in_view, None)) is None:
            raise Rejected("no room" if taken else "out of frame")
        taken.append((spot, footprint))
        placed |= stack.at(spot)
        spot_of |= dict.fromkeys(indices, spot)
    return [placed[index] for index in range(len(placed))]


def is_in_frame(points: np.ndarray, camera: Camera, size: tuple[int, int], border: float = 0.0) -> bool:
    seen = camera.project(points, size)
    return bool(seen[:, 2].min() > 0 and np.abs(seen[:, :2] / size - 0.5).max() <= 0.5 - border)


def build_stack(recipe: Recipe, selection: Selection, indices: list[int], rng: np.random.Generator) -> Stack:
    layout = recipe.world.layout
    top = np.zeros(3)
    members = {}
    for index in indices:
        thing = selection.objects[index]
        assert thing.extent is not None
        half_turn = np.radians(rng.uniform(*layout.turn)) / 2
        rotation = (0.0, 0.0, float(np.sin(half_turn)), float(np.cos(half_turn)))
        lift = np.array([0, 0, thing.extent[2]])
        members[index] = replace(thing, position=as_vector(top + lift), rotation=rotation)
        top = top + 2 * lift + (*rng.uniform(-1, 1, 2) * layout.stack_offset, 0)
    points = np.concatenate([recipe.mesh(thing.design).hull_of(thing) for thing in members.values()])
    shown = points if layout.in_frame else np.array([thing.position for thing in members.values()])
    return Stack(members, points, shown)


def _meets(
    recipe: Recipe,
    constraint: Constraint,
    camera: Camera,
    stack: Stack,
    spots: np.ndarray,
    placed: dict[int, SceneObject],
    spot_of: dict[int, np.ndarray],
) -> np.ndarray:
    """(len(spots),): where the stack may stand, given a constraint between one of its members and a placed object."""
    (a, rule, b, holds), rules = constraint, recipe.world.relation_rules
    shifts = np.pad(spots, ((0, 0), (0, 1)))
    if rule.kind in ("distance", "facing"):
        subject, other = (placed[i].position if i in placed else shifts + stack.members[i].position for i in (a, b))
    elif rule.kind in _FLOOR_AXES and holds:
        # Between the stacks' feet, and never for a denial: stored sets have to extend with the same scenes.
        subject, other = (np.append(spot_of[i], 0) if i in placed else shifts for i in (a, b))
    else:
        return np.ones(len(spots), bool)
    front = heading((placed | stack.members)[a], rules) if rule.kind == "facing" else 0.0
    offsets = np.asarray(subject) - np.asarray(other)
    return (position_lead(rule, offsets, front, camera.directions, rules) > rules.margin) == holds
