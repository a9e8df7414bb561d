"""Triangle meshes as arrays, shared by layout, physics and rendering."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from datagen.core.scene import SceneObject

MAIN_PAINT = "main"  # Takes the object's own colour and material.


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray  # (V, 3)
    normals: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3) indices into vertices
    face_paints: np.ndarray  # (F,) indices into paints
    paints: tuple[str, ...] = (MAIN_PAINT,)

    @cached_property
    def middle(self) -> np.ndarray:
        return (self.vertices.min(0) + self.vertices.max(0)) / 2

    @cached_property
    def extent(self) -> np.ndarray:
        """Half the sides of the bounding box."""
        return np.ptp(self.vertices, axis=0) / 2

    @cached_property
    def hull(self) -> np.ndarray:
        """The corners of the convex hull, in a box from -1 to 1."""
        return (self.vertices[ConvexHull(self.vertices).vertices] - self.middle) / self.extent

    @cached_property
    def center_of_mass(self) -> np.ndarray:
        """The centre of mass of the surface, in the box of `hull`."""
        corners = self.vertices[self.faces]
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
        return (np.average(corners.mean(1), axis=0, weights=areas) - self.middle) / self.extent

    def hull_of(self, thing: SceneObject) -> np.ndarray:
        """The hull's corners in the world, for an object drawn with this mesh."""
        return posed(self.hull, thing)


def posed(points: np.ndarray, thing: SceneObject) -> np.ndarray:
    """Points (n, 3) of a box from -1 to 1, in the world, when that box is the object's."""
    return (points * np.array(thing.extent)) @ Rotation.from_quat(thing.rotation).as_matrix().T + thing.position


def support_points(hull: np.ndarray, count: int) -> np.ndarray:
    """The corners of `hull` (n, 3) that reach furthest in `count` evenly spread directions, and up and down."""
    steps = np.arange(count) + 0.5
    height = 1 - 2 * steps / count
    angle = np.pi * (1 + 5**0.5) * steps
    spread = np.stack([np.cos(angle) * np.sqrt(1 - height**2), np.sin(angle) * np.sqrt(1 - height**2), height], 1)
    # Looking almost straight down and up finds the rim of the faces that carry the weight.
    rim = np.stack([0.02 * np.cos(angle[:24]), 0.02 * np.sin(angle[:24]), np.ones(24)], 1)
    return hull[np.unique((hull @ np.concatenate([spread, rim, -rim]).T).argmax(0))]
