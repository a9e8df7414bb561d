"""Convex outlines on the floor and in the picture."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull

_SKETCH_SIDE = 96


class Footprint:
    """The convex outline, seen from above, of points (n, 3)."""

    def __init__(self, points: np.ndarray) -> None:
        hull = ConvexHull(points[:, :2])
        self.corners = hull.points[hull.vertices]
        self.normals, self.offsets = hull.equations[:, :2], hull.equations[:, 2]

    def gaps_to(self, other: "Footprint", shifts: np.ndarray) -> np.ndarray:
        """The widest gap that an edge shows between the two, after moving this one by each of `shifts` (n, 2).

        It is negative exactly when they overlap, and never more than their true distance.
        """
        mine = (other.corners @ self.normals.T).min(0) + self.offsets - shifts @ self.normals.T
        theirs = (self.corners @ other.normals.T).min(0) + other.offsets + shifts @ other.normals.T
        return np.maximum(mine.max(1), theirs.max(1))


def visible_shares(projected: list[np.ndarray], size: tuple[int, int]) -> np.ndarray:
    """An estimate of how much of each object the others leave free, from its hull as x, y and depth in the picture.

    It spares most renders that would only show a hidden object.
    """
    scale = _SKETCH_SIDE / min(size)
    sketch = Image.new("L", (round(size[0] * scale), round(size[1] * scale)))
    areas = np.ones(len(projected))
    for index in sorted(range(len(projected)), key=lambda index: -projected[index][:, 2].mean()):
        hull = ConvexHull(projected[index][:, :2] * scale)
        ImageDraw.Draw(sketch).polygon(hull.points[hull.vertices].ravel().tolist(), fill=index + 1)
        areas[index] = max(1, sketch.histogram()[index + 1])
    return np.array(sketch.histogram()[1 : len(projected) + 1]) / areas
