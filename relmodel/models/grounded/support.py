"""Finds what each perceived object stands on."""

import torch
from torch import Tensor

from relmodel.models.grounded.layouts import Layouts

_RAISED = 0.6  # An object is off the floor if its underside is higher than this share of its half height.
_REACH = (0.07, 0.3)  # How far aside of its support, and how far above it, it may show, as shares of the picture.


def stacked_places(places: Tensor, layout: Layouts, is_object: Tensor) -> Tensor:
    """`places` (hypotheses, 3), with each raised one set on the object that shows just below it.

    A line of sight fixes the place of a raised object only if the camera is known, but its support stands on the floor
    for any camera. `layout` has one scene, and `is_object` (hypotheses,) marks those that can be a support.
    """
    assert layout.centers is not None
    centers, heights, places = layout.centers[0], layout.extents[0, :, 2], places.clone()
    aside, below = ((centers[None] - centers[:, None]) / centers.new_tensor(_REACH)).unbind(-1)
    is_near = is_object & (aside.abs() < 1) & (below > 0) & (below < 1) & (places[None, :, 2] < places[:, None, 2])
    # Of those below it, the support is the one whose top is as high as its underside.
    steps = (places[:, 2] - heights)[:, None] - (places[:, 2] + heights)
    costs, supports = torch.where(is_near, aside.abs() + below + steps.abs() / 2, torch.inf).min(1)
    is_stacked = (places[:, 2] - heights > _RAISED * heights) & costs.isfinite()
    for index in centers[:, 1].argsort(descending=True).tolist():
        if is_stacked[index]:
            support = supports[index]
            places[index] = places[support]
            places[index, 2] += heights[support] + heights[index]
    return places
