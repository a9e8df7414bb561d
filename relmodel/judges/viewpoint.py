"""Where a picture was taken from, as four numbers that a detector can estimate, and the way back to the world.

Points in the picture are in frame coordinates: from its middle, rightward and downward, in units of its shorter side.
"""

import math
from typing import NamedTuple

import numpy as np

from datagen.store.rows import Labels
from relmodel.training.places import view_axes

_MIN_DESCENT = 0.05  # Of a ray for each unit of depth. A flatter one would meet the floor too far away, or never.


class Viewpoint(NamedTuple):
    """An upright pinhole camera that has the world's origin on its vertical midline."""

    elevation: float  # The angle at which it stands above the origin, in radians.
    origin_y: float  # Where the origin lies in the frame.
    log_scale: float  # Of the length in the frame of one unit at the origin.
    perspective: float  # One over the focal length.

    @classmethod
    def of(cls, scene: Labels, zoom: float = 1.0) -> "Viewpoint":
        """The scene's camera, after its picture has been enlarged by `zoom`."""
        assert scene.camera
        _, backward, height = view_axes(scene) @ scene.camera.position
        focal = zoom * scene.camera.focal / min(scene.width, scene.height)
        elevation, pitch = math.atan2(height, -backward), math.asin(-scene.camera.forward[2])
        scale = focal / math.hypot(backward, height)
        return cls(elevation, focal * math.tan(elevation - pitch), math.log(scale), 1 / focal)

    @classmethod
    def from_standard(cls, values: np.ndarray) -> "Viewpoint":
        return cls(*(_USUAL + _SPREAD * values.clip(-_MAX_SPREADS, _MAX_SPREADS)).tolist())

    @property
    def standard(self) -> np.ndarray:
        """(4,): shifted and scaled to the range in which a network predicts well."""
        return (np.array(self) - _USUAL) / _SPREAD

    def at_height(self, point: np.ndarray, height: float) -> np.ndarray:
        """The position (rightward, backward, upward) that appears at `point` and lies `height` above the floor."""
        eye, ray = self._ray(point)
        position = eye + ray * (eye[2] - height) / max(-ray[2], _MIN_DESCENT)
        return np.append(position[:2], height)

    def at_backward(self, point: np.ndarray, backward: float) -> np.ndarray:
        """The position that appears at `point` and lies `backward` behind the origin."""
        eye, ray = self._ray(point)
        return eye + ray * (backward - eye[1]) / ray[1]

    def _ray(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The camera's position, and the step through `point` that adds one unit of depth."""
        distance = 1 / (self.perspective * math.exp(self.log_scale))
        eye = distance * np.array([0, -math.cos(self.elevation), math.sin(self.elevation)])
        pitch = self.elevation - math.atan(self.origin_y * self.perspective)
        (right, down), sin, cos = point * self.perspective, math.sin(pitch), math.cos(pitch)
        return eye, np.array([right, cos - down * sin, -sin - down * cos])


_USUAL, _SPREAD = np.array([0.55, 0.05, -2.0, 0.7]), np.array([0.1, 0.1, 0.1, 0.1])
_MAX_SPREADS = 5
