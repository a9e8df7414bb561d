"""The predicates of a photograph, and the rules that derive them from two boxes.

Every length is measured against the boxes' own sides along the same axis, so a picture's shape and size do not matter.
"""

from dataclasses import replace

from torch import Tensor

from datagen.core.predicates import BUILT_IN, Predicate
from relmodel.core.boxes import centers, sizes

# As shares of the sum of the two boxes' sides.
_MARGIN, _DEPTH_MARGIN, _NEAR_GAP, _CONTACT = 0.1, 0.03, 0.25, 0.05
_WIDEST_LOAD = 1.5  # The width of what is on an object, over the object's.

PLANE_PREDICATES = (
    BUILT_IN["left"],
    BUILT_IN["right"],
    replace(BUILT_IN["above"], words=("above", "over", "higher than"), rule=None),
    replace(BUILT_IN["below"], words=(*BUILT_IN["below"].words, "lower than"), rule=None),
    replace(BUILT_IN["front"], rule=None),
    replace(BUILT_IN["behind"], rule=None),
    Predicate(name="on", words=("on", "on top of", "atop", "upon", "on the top of", "stacked on"), mirrored="on"),
    Predicate(name="near", words=("near", "next to", "close to", "beside"), inverse="near", mirrored="near"),
)


def box_relations(boxes: Tensor, margin: float = _MARGIN) -> dict[str, Tensor]:
    """For each of `PLANE_PREDICATES`, (subjects, objects): whether it holds between boxes (n, 4).

    Left, right, above and below compare centres, which have to be more than `margin` apart. Of two objects on the
    ground, the one whose lower edge is lower is in front. An object is on another when the middle of its lower edge
    lies in the other's box.
    """
    one, other = boxes[:, None], boxes[None]
    sides = (sizes(one) + sizes(other)).clamp(min=1e-9)
    across, down = ((centers(one) - centers(other)) / sides).unbind(-1)
    lower_edges, sunk = ((one[..., 3] - other[..., edge]) / sides[..., 1] for edge in (3, 1))
    middle = centers(one)[..., 0]
    is_over = (other[..., 0] < middle) & (middle < other[..., 2])
    is_narrow = sizes(one)[..., 0] < _WIDEST_LOAD * sizes(other)[..., 0]
    return {
        "left": across < -margin,
        "right": across > margin,
        "above": down < -margin,
        "below": down > margin,
        "front": lower_edges > _DEPTH_MARGIN,
        "behind": lower_edges < -_DEPTH_MARGIN,
        "on": is_over & is_narrow & (sunk > -_CONTACT) & (lower_edges < -_CONTACT),
        "near": across.abs().maximum(down.abs()) < 0.5 + _NEAR_GAP,
    }
