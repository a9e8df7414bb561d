"""Between the world and the picture, whose x and y run from 0 to 1."""

import math
from dataclasses import replace

import numpy as np

from datagen.core.scene import Camera, SceneObject, as_vector
from datagen.worlds.config import View
from datagen.worlds.recipe import Recipe

_NEAREST, _FURTHEST = 0.3, 3.0  # Depths at which objects are put, as multiples of the camera's distance.
_PROP_CLEARANCE = 0.05  # Parts of props that are lower than this are floor.


class Viewpoint:
    def __init__(self, recipe: Recipe, view: View) -> None:
        self._recipe, self._size = recipe, np.array(recipe.world.size)
        focal = min(recipe.world.size) / 2 / math.tan(math.radians(view.fov) / 2)
        self.camera = Camera.looking(np.array(view.position), np.array(view.target), focal)
        self._eye, self._distance = np.array(view.position), math.dist(view.position, view.target)
        meshes = [recipe.mesh(prop.design) for prop in recipe.world.props.values()]
        triangles = np.concatenate([np.zeros((0, 3, 3)), *(mesh.vertices[mesh.faces] for mesh in meshes)])
        self._walls = triangles[triangles[..., 2].max(1) > _PROP_CLEARANCE]

    def project(self, points: np.ndarray) -> np.ndarray:
        """World points (..., 3) as x and y (..., 2)."""
        return self.camera.project(points, self._recipe.world.size)[..., :2] / self._size

    def box(self, thing: SceneObject) -> np.ndarray:
        """(2, 2): the top left and bottom right corners of the object's outline, hidden parts too."""
        outline = self.project(self._recipe.mesh(thing.design).hull_of(thing))
        return np.array([outline.min(0), outline.max(0)])

    def at_height(self, point: np.ndarray, height: float) -> np.ndarray:
        """The position of this height that shows at `point`, or a far one if the line of sight never gets there."""
        ray = self._ray(point)
        depth = (height - self._eye[2]) / ray[2] if (height - self._eye[2]) * ray[2] > 0 else math.inf
        position = self._eye + ray * np.clip(depth, _NEAREST * self._distance, _FURTHEST * self._distance)
        return np.append(position[:2], height)

    def as_far_back_as(self, point: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The position that shows at `point`, and is neither behind nor in front of the position `other`."""
        ray, behind = self._ray(point), np.array(self.camera.directions.behind)
        return self._eye + ray * ((other - self._eye) @ behind) / max(ray @ behind, 1e-3)

    def is_behind_a_prop(self, points: np.ndarray) -> bool:
        """Whether a wall or another prop lies between the camera and any of the points (n, 3), by Möller-Trumbore."""
        first, second = (self._walls[:, corner] - self._walls[:, 0] for corner in (1, 2))
        start, rays = self._eye - self._walls[:, 0], points - self._eye
        with np.errstate(divide="ignore", invalid="ignore"):  # A ray along a triangle misses it.
            scale = 1 / (rays @ np.cross(second, first).T)
            u, v = scale * (rays @ np.cross(second, start).T), scale * (rays @ np.cross(start, first).T)
            along = scale * (second * np.cross(start, first)).sum(1)
            return bool(((u >= 0) & (v >= 0) & (u + v <= 1) & (along > 0) & (along < 1)).any())

    def _ray(self, point: np.ndarray) -> np.ndarray:
        x, y = (point - 0.5) * self._size / self.camera.focal
        return np.array([x, -y, 1]) @ np.array([self.camera.right, self.camera.up, self.camera.forward])


def moved_to(thing: SceneObject, position: np.ndarray) -> SceneObject:
    return replace(thing, position=as_vector(position))
