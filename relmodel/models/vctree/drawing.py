"""Draws a picture's boxes, graph and tree. Objects have the same number and colour in every panel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from datagen.core.scene import Relation, SceneObject
from datagen.language.description import Phrase
from relmodel.models.vctree.trees import Forest

_PANEL_INCHES, _DOTS = 5.0, 110
_MAX_NAMED = 16  # With more objects, the tree shows their numbers alone.


def draw_panels(
    pixels: np.ndarray,
    objects: Sequence[SceneObject],
    forest: Forest,
    nodes: Sequence[int],
    relations: Sequence[Relation] | None = None,
    title: str = "",
) -> np.ndarray:
    """A uint8 picture of the boxes, of `relations` if given, and of `forest`, whose nodes are the objects `nodes`."""
    count = 2 if relations is None else 3
    figure = Figure((_PANEL_INCHES * count, _PANEL_INCHES), dpi=_DOTS, layout="constrained")
    panels = figure.subplots(1, count)
    figure.suptitle(title, parse_math=False, wrap=True)
    _boxes(panels[0], pixels, objects)
    if relations is not None:
        _graph(panels[1], objects, relations)
    _tree(panels[-1], objects, forest, nodes)
    for panel in panels:
        panel.set_axis_off()
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def _boxes(panel: Axes, pixels: np.ndarray, objects: Sequence[SceneObject]) -> None:
    panel.imshow(pixels, extent=(0, pixels.shape[1], pixels.shape[0], 0))
    panel.set_title("ObjectFeatures")
    for number, thing in enumerate(objects):
        assert thing.box
        left, top, right, bottom = thing.box
        panel.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color=_color(number), lw=1.5))
        _node(panel, (left, top), number)


def _graph(panel: Axes, objects: Sequence[SceneObject], relations: Sequence[Relation]) -> None:
    angles = 2 * np.pi * np.arange(len(objects)) / max(1, len(objects))
    places = np.column_stack([np.sin(angles), np.cos(angles)])
    names: dict[tuple[int, int], list[str]] = {}
    for a, predicate, b in relations:
        names.setdefault((a, b), []).append(predicate)
    for (a, b), predicates in names.items():
        arrow = {"arrowstyle": "-|>", "color": "gray", "shrinkA": 9, "shrinkB": 9}
        panel.annotate("", places[b], places[a], arrowprops=arrow)
        _text(panel, 0.68 * places[a] + 0.32 * places[b], ", ".join(predicates), "white")
    for number, place in enumerate(places):
        _node(panel, place, number)
    panel.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), title="Graph, from subject to object")


def _tree(panel: Axes, objects: Sequence[SceneObject], forest: Forest, nodes: Sequence[int]) -> None:
    def in_order(node: int) -> list[int]:
        left, right = ([*np.nonzero((forest.parents == node) & (forest.is_right == side))[0]] for side in (False, True))
        return [
            *(n for child in left for n in in_order(child)),
            *([node] if node >= 0 else []),
            *(n for child in right for n in in_order(child)),
        ]

    places = np.column_stack([np.argsort(in_order(-1)), -forest.depths])
    for node, (number, parent) in enumerate(zip(nodes, forest.parents, strict=True)):
        if parent >= 0:
            panel.plot(*places[[parent, node]].T, "--" if forest.is_right[node] else "-", color="gray")
        _node(panel, places[node], number)
        if len(nodes) <= _MAX_NAMED:
            words = str(Phrase.of(objects[number])).split()
            _text(panel, places[node] - (0, 0.36), f"{' '.join(words[:2])}\n{' '.join(words[2:])}".strip(), "white")
    panel.set(
        xlim=(-1, len(nodes)), ylim=(-forest.depths.max(initial=0) - 0.8, 0.4), title="Tree; right children dashed"
    )


def _node(panel: Axes, place: Any, number: int) -> None:
    _text(panel, place, str(number), _color(number), "circle")


def _text(panel: Axes, place: Any, text: str, color: Any, shape: str = "round") -> None:
    frame = {"boxstyle": f"{shape},pad=0.2", "facecolor": color, "linewidth": 0}
    panel.annotate(text, place, ha="center", va="center", size=8, bbox=frame, parse_math=False)


def _color(number: int) -> Any:
    return colormaps["Set3"](number % 12)
