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
        return (self.hull * np.array(thing.extent)) @ Rotation.from_quat(thing.rotation).as_matrix().T + thing.position
