"""Which object of a layout stands on which."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from datagen.core.scene import SceneObject
from datagen.layouts.files import LayoutObject
from datagen.layouts.viewing import Viewpoint

_MOST_READINGS = 48

Supports = dict[int, int]
"""For each object that is not on the floor, the one under it."""


class _Support(NamedTuple):
    lower: int
    doubt: float  # Below 1, the object probably stands on it. Above, it is probably behind it or floats.


def possible_supports(
    given: Sequence[LayoutObject], objects: Sequence[SceneObject], viewpoint: Viewpoint, can_stack: bool
) -> Iterator[Supports]:
    """The likeliest reading first. A box just above another may stand on it or behind it, so there are several.

    In a world without stacks (`can_stack`), the likeliest reading of boxes has none.
    """
    boxes = [
        viewpoint.box(thing) if own.position else np.array(own.box).reshape(2, 2)
        for own, thing in zip(given, objects, strict=True)
    ]
    best: dict[int, _Support] = {}
    for upper, lower in itertools.permutations(range(len(objects)), 2):
        if given[upper].position:
            doubt = _doubt_from_positions(objects[upper], objects[lower])
        else:
            doubt = _doubt_from_boxes(boxes[upper], boxes[lower]) + (0 if can_stack else 1)
        if doubt < (best[upper].doubt if upper in best else math.inf):
            best[upper] = _Support(lower, doubt)
    closest_calls = sorted(best, key=lambda upper: abs(best[upper].doubt - 1))
    likely = {upper for upper, support in best.items() if support.doubt < 1}
    few_changes = (each for count in range(1, len(best)) for each in itertools.combinations(closest_calls, count))
    # Then none on another, and all that can be.
    changes = itertools.chain([(), likely, best.keys() - likely], few_changes)
    for changed in itertools.islice(changes, _MOST_READINGS):
        yield {upper: best[upper].lower for upper in sorted(likely.symmetric_difference(changed))}


def _doubt_from_positions(upper: SceneObject, lower: SceneObject) -> float:
    offset, reach = np.subtract(upper.position, lower.position), np.add(upper.extent, lower.extent)  # type: ignore[arg-type]
    aside, rise = np.hypot(*offset[:2]) / reach[:2].min(), offset[2] / reach[2]
    if rise < 0.3 or aside > 1.5:
        return math.inf
    # Of several under it, the highest is the one that it lands on.
    return max(aside / 0.9, 0.5 / rise, 1 - 1 / rise**2)


def _doubt_from_boxes(upper: np.ndarray, lower: np.ndarray) -> float:
    """Boxes are (2, 2). Seen from above, an object's foot overlaps the top of the one that it stands on."""
    (width, height), offset = lower[1] - lower[0], upper.mean(0) - lower.mean(0)
    if offset[1] >= 0 or upper[1, 0] <= lower[0, 0] or upper[0, 0] >= lower[1, 0]:
        return math.inf
    overlap = (upper[1, 1] - lower[0, 1]) / height
    return max(abs(offset[0]) / width / 0.3, abs(overlap - 0.2) / 0.35)
