"""The pixels that a mesh covers, whatever stands in front of it."""

import numpy as np

from datagen.core.scene import Camera

NEAREST = 0.1  # The camera shows nothing nearer, as Blender's.


def silhouette(vertices: np.ndarray, faces: np.ndarray, camera: Camera, size: tuple[int, int]) -> np.ndarray:
    """(height, width) bool: the pixels whose centres lie in a triangle of `faces` (F, 3), by scanline rasterisation.

    `vertices` (V, 3) are in the world, and `size` is (width, height).
    """
    width, height = size
    corners = camera.project(vertices, size)[faces]
    corners = corners[corners[..., 2].min(1) > NEAREST, :, :2] - 0.5  # Pixel centres are now whole numbers.
    first, end = (
        np.ceil(bound).clip(0, height).astype(int) for bound in (corners[..., 1].min(1), corners[..., 1].max(1))
    )
    counts = end - first
    rows = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts - first, counts)

    # One span for each row of each triangle, between the two edges that cross the row.
    x0, y0 = np.repeat(corners, counts, axis=0).T
    x1, y1 = np.roll(x0, 1, axis=0), np.roll(y0, 1, axis=0)
    crosses = (y0 <= rows) != (y1 <= rows)
    crossings = x0 + (rows - y0) * (x1 - x0) / np.where(crosses, y1 - y0, 1)
    left, right = np.where(crosses, crossings, np.inf).min(0), np.where(crosses, crossings, -np.inf).max(0)
    starts, ends = (
        np.bincount(rows * (width + 1) + np.ceil(x).clip(0, width).astype(int), minlength=height * (width + 1))
        for x in (left, right)
    )
    return (starts - ends).reshape(height, width + 1).cumsum(1)[:, :width] > 0
