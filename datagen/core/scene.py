"""A scene as plain data. It belongs to neither the renderer nor the simulator.

World axes are right-handed with z up, and the floor is z = 0.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w


def as_vector(values: np.ndarray) -> Vector:
    x, y, z = map(float, values)
    return x, y, z


class Relation(NamedTuple):
    """Read as "subject is left of object". The ends are indices into a list of objects."""

    subject: int
    predicate: str
    object: int


@dataclass(frozen=True)
class SceneObject:
    """One object's labels. What a source does not know is None."""

    shape: str | None = None
    size: str | None = None
    color: str | None = None
    material: str | None = None
    position: Vector | None = None  # The centre of its bounding box, in the world.
    box: tuple[int, int, int, int] | None = None  # x0, y0, x1, y1 in pixels, ends exclusive.
    pixels: int | None = None  # How many pixels of the mask show it.
    center: Vector | None = None  # `position` in the picture: x, y and depth.
    rotation: Quaternion | None = None
    extent: Vector | None = None  # Half the sides of its bounding box, before rotation.
    design: str | None = None  # The mesh that it was drawn with.


@dataclass(frozen=True)
class Directions:
    """What "right" and "behind" mean in a scene: unit vectors along the floor."""

    right: Vector
    behind: Vector


@dataclass(frozen=True)
class Camera:
    """A pinhole camera. The top left corner of the picture is (0, 0), and its optical axis meets the middle."""

    position: Vector
    right: Vector
    up: Vector
    forward: Vector
    focal: float  # In pixels.

    @classmethod
    def looking(cls, position: np.ndarray, target: np.ndarray, focal: float) -> "Camera":
        forward = (target - position) / np.linalg.norm(target - position)
        right = np.array([forward[1], -forward[0], 0.0]) / np.hypot(forward[0], forward[1])
        return cls(
            as_vector(position), as_vector(right), as_vector(np.cross(right, forward)), as_vector(forward), focal
        )

    @property
    def directions(self) -> Directions:
        return Directions(right=self.right, behind=(-self.right[1], self.right[0], 0.0))

    def project(self, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """World points (..., 3) as x, y and depth along the viewing axis, in a picture of (width, height)."""
        seen = (points - self.position) @ np.array([self.right, self.up, self.forward]).T
        scale = self.focal / seen[..., 2]
        return np.stack([size[0] / 2 + seen[..., 0] * scale, size[1] / 2 - seen[..., 1] * scale, seen[..., 2]], -1)


@dataclass(frozen=True)
class Light:
    """Where one of the world's lights stands in this scene."""

    name: str
    position: Vector


@dataclass(frozen=True)
class Surroundings:
    """What was drawn for one scene from its world's `surroundings`. What the world does not vary is None."""

    hdri: str | None = None
    turn: float | None = None  # Of the HDRI, in degrees about the vertical.
    strength: float | None = None
    floor: str | None = None


@dataclass(frozen=True)
class Scene:
    objects: tuple[SceneObject, ...]
    relations: tuple[Relation, ...]
    camera: Camera
    lights: tuple[Light, ...]
    seed: int  # For the renderer's noise and the choice of caption.
    surroundings: Surroundings | None = None
