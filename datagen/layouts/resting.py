"""Sets objects on each other and on the floor, so that none floats and none is inside another."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from datagen.core.scene import SceneObject
from datagen.layouts.viewing import Viewpoint, moved_to
from datagen.worlds.outlines import Footprint
from datagen.worlds.recipe import Recipe

_TOP_FACE = 0.01  # The share of an object's height that counts as its top.
_FOOTHOLD = 0.85  # A centre stays within this share of the top face that carries it.
_GAP = 0.02
_ROUNDS = 200
_STEP_FROM_PROP = 0.05  # As a share of the distance from the middle of the stage.


def set_on(thing: SceneObject, support: SceneObject, recipe: Recipe) -> SceneObject:
    """On top of `support`, as near to where it is as it can be without tipping over or leaving the stack."""
    hull = recipe.mesh(support.design).hull_of(support)
    top = hull[:, 2].max()
    face = hull[hull[:, 2] >= top - _TOP_FACE * np.ptp(hull[:, 2]), :2]
    middle = (face.min(0) + face.max(0)) / 2
    offset = np.array(thing.position)[:2] - middle
    share = 0.0  # A ridge or a point carries only what is right above it.
    if np.linalg.matrix_rank(face - face[0], tol=1e-6) == 2:
        outline = Footprint(face - middle)
        reach = (outline.normals @ offset / np.maximum(-outline.offsets, 1e-9)).max() / _FOOTHOLD
        share = 1 / max(1.0, float(reach), math.hypot(*offset) / max(0.95 * recipe.world.rules.stack_radius, 1e-9))
    return moved_to(thing, np.append(middle + share * offset, top + np.array(thing.extent)[2]))


def intersect(one: SceneObject, other: SceneObject, recipe: Recipe) -> bool:
    """Whether they overlap both in height and as seen from above."""
    first, second = (recipe.mesh(each.design).hull_of(each) for each in (one, other))
    shared_height = min(first[:, 2].max(), second[:, 2].max()) - max(first[:, 2].min(), second[:, 2].min())
    return shared_height > 1e-6 and Footprint(first).gaps_to(Footprint(second), np.zeros((1, 2)))[0] < 0


def spread_out(
    stacks: Sequence[Sequence[SceneObject]], pinned: Sequence[bool], recipe: Recipe, viewpoint: Viewpoint
) -> np.ndarray:
    """(stacks, 3): small shifts along the floor, after which no two stacks overlap and none is behind a wall.

    A stack that is not `pinned` gives way to one that is.
    """
    points = [np.concatenate([recipe.mesh(each.design).hull_of(each) for each in stack]) for stack in stacks]
    footprints, feet = list(map(Footprint, points)), np.array([stack[0].position for stack in stacks])[:, :2]
    radii = [np.linalg.norm(each.corners - foot, axis=1).max() for each, foot in zip(footprints, feet, strict=True)]
    shifts, least_distance = np.zeros_like(feet), recipe.world.rules.stack_radius
    for round_number in itertools.count():
        before = shifts.copy()
        for index, footprint in enumerate(footprints if round_number < _ROUNDS else ()):
            corners = np.pad(footprint.corners + shifts[index], ((0, 0), (0, 1)), constant_values=0.1)
            if viewpoint.is_behind_a_prop(corners):
                shifts[index] -= _STEP_FROM_PROP * (feet[index] + shifts[index])
        for a, b in itertools.combinations(range(len(stacks)), 2):
            offset = feet[a] + shifts[a] - feet[b] - shifts[b]
            distance = float(np.linalg.norm(offset))
            gap = distance - least_distance  # Nearer than this, the labels would make one stack of them.
            if distance < radii[a] + radii[b]:
                gap = min(gap, footprints[a].gaps_to(footprints[b], (shifts[a] - shifts[b])[None])[0])
            if gap <= 0:
                direction = offset / distance if distance else -np.array(viewpoint.camera.right[:2])
                push = direction * (_GAP * (1 + round_number / 10) - gap)
                share = 0.5 if pinned[a] == pinned[b] or round_number >= _ROUNDS else float(pinned[b])
                shifts[a], shifts[b] = shifts[a] + share * push, shifts[b] - (1 - share) * push
        if np.array_equal(shifts, before):
            break
    return np.pad(shifts, ((0, 0), (0, 1)))
