"""Rigid bodies on a floor, under gravity."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from datagen.core.errors import RelcError
from datagen.core.mesh import Mesh, support_points
from datagen.core.scene import SceneObject, as_vector

_STEPS_PER_SECOND = 240
_STEPS_PER_CHECK = 24
_LONGEST_SECONDS = 4
_STILL_CHECKS = 2  # In a row: a rocking body is also still for an instant.
_STILL_SPEED = 0.01  # Units or radians a second.
_MAX_HULL_POINTS = 150  # Contact costs time for every corner.
_NO_PYBULLET = (
    "This world needs pybullet for its physics. Install it with 'pip install pybullet', which on macOS and Windows "
    "needs a C++ compiler, or with 'conda install -c conda-forge pybullet'. "
    'Or set layout.physics = "none" in a --config.'
)
_spare_points: list[list[float]] = []
_points_in_use: list[list[float]] = []


def simulate(objects: Sequence[SceneObject], meshes: Sequence[Mesh]) -> list[SceneObject] | None:
    """The objects once all are at rest, or None if they keep moving. Each collides as its convex hull."""
    try:
        import pybullet  # Prints a banner, so only the process that simulates loads it.
    except ImportError:
        raise RelcError(_NO_PYBULLET) from None

    # A world of its own for each scene carries no state forward, and frees its shapes when it ends.
    client = pybullet.connect(pybullet.DIRECT)
    world: dict[str, Any] = {"physicsClientId": client}
    try:
        pybullet.setGravity(0, 0, -9.81, **world)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=1 / _STEPS_PER_SECOND, deterministicOverlappingPairs=1, **world
        )
        floor = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=(200, 200, 1), **world)
        floor = pybullet.createMultiBody(0, floor, basePosition=(0, 0, -1), useMaximalCoordinates=True, **world)
        pybullet.changeDynamics(floor, -1, lateralFriction=1.0, **world)

        # Bullet puts a body's origin at its centre of mass.
        mass_centers = [
            mesh.center_of_mass * np.array(thing.extent) for thing, mesh in zip(objects, meshes, strict=True)
        ]
        bodies = []
        for thing, mesh, center in zip(objects, meshes, mass_centers, strict=True):
            corners = support_points(mesh.hull, _MAX_HULL_POINTS) * np.array(thing.extent) - center
            body = pybullet.createMultiBody(
                float(np.prod(np.array(thing.extent))),
                pybullet.createCollisionShape(pybullet.GEOM_MESH, vertices=_in_reused_lists(corners), **world),
                basePosition=Rotation.from_quat(thing.rotation).apply(center) + thing.position,
                baseOrientation=thing.rotation,
                useMaximalCoordinates=True,
                **world,
            )
            pybullet.changeDynamics(body, -1, lateralFriction=0.8, angularDamping=0.3, **world)
            bodies.append(body)

        still = 0
        for _ in range(_LONGEST_SECONDS * _STEPS_PER_SECOND // _STEPS_PER_CHECK):
            for _ in range(_STEPS_PER_CHECK):
                pybullet.stepSimulation(**world)
            fastest = np.abs([pybullet.getBaseVelocity(body, **world) for body in bodies]).max()
            still = still + 1 if fastest < _STILL_SPEED else 0
            if still == _STILL_CHECKS:
                poses = [pybullet.getBasePositionAndOrientation(body, **world) for body in bodies]
                return [
                    replace(thing, position=as_vector(at - Rotation.from_quat(turn).apply(center)), rotation=turn)
                    for thing, center, (at, turn) in zip(objects, mass_centers, poses, strict=True)
                ]
        return None
    finally:
        pybullet.disconnect(**world)


def _in_reused_lists(corners: np.ndarray) -> list[list[float]]:
    """The corners in the same lists each time, because PyBullet never lets go of the lists that hold vertices."""
    _spare_points.extend([] for _ in range(len(corners) - len(_spare_points)))
    _points_in_use[:] = _spare_points[: len(corners)]
    for point, corner in zip(_points_in_use, corners.tolist(), strict=True):
        point[:] = corner
    return _points_in_use
