"""The colours and places of the numbered badges that mark a picture's objects."""

import numpy as np

_GRID = 4
# ColorBrewer's Set3, without its gray.
_COLORS = (
    *("#8dd3c7", "#ffffb3", "#bebada", "#fb8072", "#80b1d3", "#fdb462"),
    *("#b3de69", "#fccde5", "#bc80bd", "#ccebc5", "#ffed6f"),
)


def badge_color(number: int) -> str:
    return _COLORS[number % len(_COLORS)]


def badge_places(boxes: np.ndarray, size: tuple[int, int], radius: int, *, has_margin: bool) -> np.ndarray:
    """(boxes, 2): for each box (x0, y0, x1, y1), the nearest place that is clear of all boxes and other badges.

    Where the boxes fill the picture, that is in its margin. Without a margin, a badge then covers a box.
    """
    clearance = radius + 4
    if has_margin:
        xs, ys = (np.arange(-clearance - 1, side + clearance + _GRID, _GRID) for side in size)
    else:
        xs, ys = (np.arange(radius, max(side - radius, radius + 1), _GRID) for side in size)
    places = np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2)
    gaps = [np.abs(places - places.clip(box[:2], box[2:])) for box in boxes]
    is_covering, is_taken = np.zeros((2, len(places)), bool)
    for gap in gaps:
        is_covering |= gap.max(1) < clearance
    chosen = np.zeros((len(boxes), 2))
    for index in np.argsort((boxes[:, 2:] - boxes[:, :2]).prod(1), kind="stable"):  # Small boxes have least choice.
        costs = np.hypot(*gaps[index].T) + 0.1 * np.hypot(*(places - boxes[index, :2]).T)
        chosen[index] = places[np.lexsort((costs, is_covering, is_taken))[0]]
        is_taken |= np.abs(places - chosen[index]).max(1) < 2 * radius + 2
    return chosen
