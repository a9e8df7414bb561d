"""Brings pinned objects down to the floor where the planner leaves them in the air."""

import logging
from collections.abc import Sequence

import torch

from relmodel.core.pins import PinnedAlternative
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.spaces import PositionSpace, Space

_IN_THE_AIR = 0.5  # The clearance under a stack, in half heights of its lowest object, from which it floats.
_MOST_DISTANCE = 2.2  # Times the usual one from the camera. The painter does not know how a further object looks.
_log = logging.getLogger("relc")


def lowered(layouts: Layouts, scenes: Sequence[PinnedAlternative], space: Space) -> Layouts:
    """Slides each pinned stack that floats along its line of sight until it meets the floor, or warns that it cannot.

    The scene's energy keeps objects over the part of the floor that the data uses, and a pin may point beyond it.
    """
    if not isinstance(space, PositionSpace) or not any(scene.points for scene in scenes):
        return layouts
    moved = layouts.places.clone()
    for places, extents, projection, scene in zip(moved, layouts.extents, layouts.projections, scenes, strict=True):
        radii = extents[:, :2].amin(1)
        for index in scene.points:
            stack = (places[:, :2] - places[index, :2]).norm(dim=1) < radii + radii[index]
            clearance, lowest = (places[:, 2] - extents[:, 2]).masked_fill(~stack, torch.inf).min(0)
            if clearance < _IN_THE_AIR * extents[lowest, 2]:
                continue
            camera = -torch.linalg.pinv(projection[:, :3]) @ projection[:, 3]
            sight = places[index] - camera
            most_gain = _MOST_DISTANCE * (space.origin - camera).norm() / sight.norm() - 1
            if clearance < -sight[2] * most_gain and stack[list(scene.points)].sum() == 1:
                places[stack] -= sight * clearance / sight[2]
            else:
                phrase = scene.description.phrases[index]
                _log.warning("Nothing can carry the %s where it is pinned, so it floats. Pin it lower.", phrase)
    return layouts.at(moved)
