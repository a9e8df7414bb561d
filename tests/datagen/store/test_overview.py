from types import SimpleNamespace

import numpy as np
import pytest
from PIL import ImageColor
from scipy import ndimage

from datagen.core.badges import badge_color
from datagen.core.scene import SceneObject
from datagen.store.overview import annotated, numbered


def scene(boxes, size=(160, 120), shape="cube"):
    objects = [SceneObject(shape, color="red", box=tuple(box)) for box in boxes]
    return SimpleNamespace(width=size[0], height=size[1], image=np.zeros((*size[::-1], 3), np.uint8), objects=objects)


def badge_pixels(picture, number):
    """Those of its colour, without the thin lines of its box."""
    return ndimage.binary_opening((picture == ImageColor.getrgb(badge_color(number))).all(-1), np.ones((2, 2)))


@pytest.mark.parametrize("corner", [(0, 0), (60, 40)])
def test_ten_crowded_objects_each_have_a_whole_badge_beside_their_boxes(corner):
    boxes = np.array(
        [np.tile(np.add(corner, (4 * step, 3 * step)), 2) + np.array([0, 0, 20, 20]) for step in range(10)]
    )
    picture = numbered(scene(boxes.tolist()), 320)
    for number in range(10):
        badge = badge_pixels(picture, number)
        assert badge.sum() > 120
        assert not any(badge[y0 + 1 : y1 - 1, x0 + 1 : x1 - 1].any() for x0, y0, x1, y1 in 2 * boxes)


@pytest.mark.parametrize(("count", "size", "rows"), [(0, (160, 120), 0), (3, (900, 4), 2), (40, (4, 900), 11)])
def test_the_legend_fits_any_scene(count, size, rows):
    sample = scene([(0, 0, *size)] * count, size, "a noun that is much too long for its column")
    assert annotated(sample).shape == (len(numbered(sample)) + 20 * rows + 2, 256, 3)
