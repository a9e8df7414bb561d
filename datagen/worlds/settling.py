"""Lets physics decide whether a layout can stand."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from datagen.core.scene import SceneObject, as_vector
from datagen.physics.simulation import simulate
from datagen.worlds.outlines import Footprint
from datagen.worlds.recipe import Recipe
from datagen.worlds.rejection import Rejected

CONTACT_TOLERANCE = 0.01  # Of an object's longest side, for a gap or a penetration.
_DROP_HEIGHT = 0.03
_DROP_TILT_DEGREES = 1.5
_UPRIGHT_COSINE = np.cos(np.radians(25))


def drop(recipe: Recipe, objects: list[SceneObject], rng: np.random.Generator) -> list[SceneObject]:
    """Lets each object fall from just above its place, slightly tilted, and returns where it comes to rest."""
    meshes = [recipe.mesh(thing.design) for thing in objects]
    lifted = []
    for thing, mesh in zip(objects, meshes, strict=True):
        tilt = Rotation.from_rotvec([*rng.uniform(-1, 1, 2) * _DROP_TILT_DEGREES, 0], degrees=True)
        tilted = replace(thing, rotation=tuple((tilt * Rotation.from_quat(thing.rotation)).as_quat().tolist()))
        lift = np.array([0, 0, _DROP_HEIGHT - mesh.hull_of(tilted)[:, 2].min()])
        lifted.append(replace(tilted, position=as_vector(lift + tilted.position)))

    settled = simulate(lifted, meshes)
    if settled is None:
        raise Rejected("not at rest")
    hulls = [mesh.hull_of(thing) for thing, mesh in zip(settled, meshes, strict=True)]
    for thing, hull in zip(settled, hulls, strict=True):
        if Rotation.from_quat(thing.rotation).as_matrix()[2, 2] < _UPRIGHT_COSINE:
            raise Rejected("toppled")
        if abs(hull[:, 2].min()) > _tolerance(thing):
            raise Rejected("not at rest")
    if any(a.gaps_to(b, np.zeros((1, 2))) < 0 for a, b in itertools.combinations(map(Footprint, hulls), 2)):
        raise Rejected("no room")
    return settled


def require_balanced(recipe: Recipe, objects: list[SceneObject]) -> None:
    """Rejects a layout in which anything shifts under gravity."""
    meshes = [recipe.mesh(thing.design) for thing in objects]
    settled = simulate(objects, meshes)
    if settled is None:
        raise Rejected("toppled")
    for before, after, mesh in zip(objects, settled, meshes, strict=True):
        if np.abs(mesh.hull_of(after) - mesh.hull_of(before)).max() > _tolerance(before):
            raise Rejected("toppled")


def _tolerance(thing: SceneObject) -> float:
    assert thing.extent is not None
    return CONTACT_TOLERANCE * 2 * max(thing.extent)
