"""Where a world's camera may stand, and drawing one."""

import math
from dataclasses import dataclass

import numpy as np

from datagen.core.errors import require, require_range
from datagen.core.scene import Camera, Vector


@dataclass(frozen=True)
class View:
    """`direction`, `height` and `distance` are ranges. Where one is not given, `position` decides it."""

    position: Vector
    target: Vector
    fov: float  # Degrees across the picture's shorter side.
    jitter: float = 0.0
    direction: tuple[float, float] | None = None  # Degrees around `target`, anticlockwise from `position`.
    height: tuple[float, float] | None = None  # Above the floor.
    distance: tuple[float, float] | None = None  # From `target`, along the floor.

    def __post_init__(self) -> None:
        require_range("fov", self.fov, 1, 150)
        require(self.jitter >= 0, "jitter cannot be negative.")
        aside = max(abs(self.position[axis] - self.target[axis]) for axis in (0, 1))
        require(aside > self.jitter, "position is straight above target, where 'behind' has no meaning.")
        for key in ("direction", "height", "distance"):
            least, most = getattr(self, key) or (1, 1)
            require(least <= most, f"{key} must be [least, most].")
            require(least > 0 or key == "direction", f"{key} must be more than 0.")


def draw_camera(
    view: View, size: tuple[int, int], rng: np.random.Generator, direction: float | None = None, retreat: float = 1.0
) -> Camera:
    """A camera for pictures of (width, height). A given `direction` is taken in place of a drawn one.

    `retreat` is a factor on the height and distance that have no range.
    """
    focal = min(size) / 2 / math.tan(math.radians(view.fov) / 2)
    position, target = view.jitter * rng.uniform(-1, 1, 3) + view.position, np.array(view.target)
    if direction is None and view.direction:
        direction = rng.uniform(*view.direction)
    if direction is not None or view.height or view.distance:
        offset = (position - target) * retreat
        azimuth = math.atan2(offset[1], offset[0]) if direction is None else _azimuth(view) + math.radians(direction)
        distance = rng.uniform(*view.distance) if view.distance else math.hypot(offset[0], offset[1])
        height = rng.uniform(*view.height) if view.height else target[2] + offset[2]
        position = np.append(target[:2] + distance * np.array([math.cos(azimuth), math.sin(azimuth)]), height)
    return Camera.looking(position, target, focal)


def direction_of(camera: Camera, view: View) -> float:
    """Where the camera stands, in the degrees of `View.direction`, up to whole turns."""
    return math.degrees(math.atan2(-camera.forward[1], -camera.forward[0]) - _azimuth(view))


def _azimuth(view: View) -> float:
    return math.atan2(view.position[1] - view.target[1], view.position[0] - view.target[0])
