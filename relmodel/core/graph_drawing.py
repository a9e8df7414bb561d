"""Draws a scene graph beside its picture. An object has the same number and colour in every panel.

The sheet grows with the graph, and every label has a place of its own, so that none covers another or an object.
All lengths are in the sheet's pixels.
"""

import itertools
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from datagen.core.badges import badge_color, badge_places
from datagen.core.pictures import resize
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Phrase

_DPI, _FONT_SIZE, _HEADING_SIZE = 72, 15, 17  # At 72 dots per inch, a point is a pixel.
_PICTURE_SIDE = 640  # Of the longer side.
_RADIUS = 11  # Of the badge that holds an object's number.
_ROW, _MARGIN, _GAP = 28, 30, 8  # The picture's margin has room for a badge.
_TITLE_CHARACTERS = 70


class Tree(NamedTuple):
    """A tree over some of the objects. Each array has an entry for each node."""

    objects: Sequence[int]
    parents: np.ndarray  # -1 for the root.
    is_right: np.ndarray  # Whether the node is its parent's right child.


def draw_graph(
    pixels: np.ndarray,
    objects: Sequence[SceneObject],
    relations: Sequence[Relation] = (),
    vocabulary: Vocabulary | None = None,
    tree: Tree | None = None,
    title: str = "",
) -> np.ndarray:
    """A uint8 picture of the objects' boxes, of each object's relations, and of `tree` if there is one.

    With a `vocabulary`, predicates are shown in its words: "in front of" for "front".
    """
    (canvas := FigureCanvasAgg(graph_figure(pixels, objects, relations, vocabulary, tree, title))).draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def graph_figure(
    pixels: np.ndarray,
    objects: Sequence[SceneObject],
    relations: Sequence[Relation] = (),
    vocabulary: Vocabulary | None = None,
    tree: Tree | None = None,
    title: str = "",
) -> Figure:
    """What `draw_graph` shows, as a figure."""
    sheet, lines = _Sheet(), textwrap.wrap(title, _TITLE_CHARACTERS)
    for row, line in enumerate(lines):
        sheet.text(_MARGIN, _MARGIN + row * _ROW, line, _HEADING_SIZE)
    top = _MARGIN + len(lines) * _ROW
    _draw_boxes(sheet, pixels, objects, top + _GAP)
    right, bottom = sheet.extent
    _draw_relations(sheet, objects, relations, vocabulary, right + _MARGIN, top + _GAP + _RADIUS)
    if tree and len(tree.objects):
        is_narrow = _MARGIN + len(tree.objects) * _ROW <= right
        _draw_tree(sheet, tree, right - _MARGIN, (bottom if is_narrow else sheet.extent[1]) + _MARGIN + _GAP)
    return sheet.finished()


class _Sheet:
    """A figure whose coordinates are pixels from its top left, and which ends where its content does."""

    def __init__(self) -> None:
        self._figure = Figure(dpi=_DPI)
        self._renderer = FigureCanvasAgg(self._figure).get_renderer()
        self.axes = self._figure.add_axes((0, 0, 1, 1))
        self.extent = np.zeros(2)  # The right and the bottom of what it holds.

    def cover(self, right: float, bottom: float) -> None:
        self.extent = np.maximum(self.extent, (right, bottom))

    def text(self, left: float, middle: float, text: str, size: int = _FONT_SIZE, color: str = "black") -> float:
        """Returns where the text ends."""
        label = self.axes.text(left, middle, text, size=size, color=color, va="center_baseline", parse_math=False)
        right = left + label.get_window_extent(self._renderer).width
        self.cover(right, middle + _RADIUS)
        return right

    def badge(self, x: float, y: float, number: int) -> None:
        self.axes.add_patch(Circle((x, y), _RADIUS, facecolor=badge_color(number), edgecolor="0.3", lw=0.7, zorder=3))
        self.axes.text(x, y, str(number), size=_FONT_SIZE - 2, ha="center", va="center_baseline", zorder=4)
        self.cover(x + _RADIUS, y + _RADIUS)

    def line(self, *points: Any, color: Any = "0.55", **style: Any) -> None:
        self.axes.plot(*np.transpose(points), color=color, lw=1.3, **style)

    def finished(self) -> Figure:
        width, height = np.ceil(self.extent + _MARGIN)
        self._figure.set_size_inches(width / _DPI, height / _DPI)
        self.axes.set(xlim=(0, width), ylim=(height, 0))
        self.axes.set_axis_off()
        return self._figure


def _draw_boxes(sheet: _Sheet, pixels: np.ndarray, objects: Sequence[SceneObject], top: float) -> None:
    scale = _PICTURE_SIDE / max(pixels.shape[:2])
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    corner = np.array([_MARGIN, top])
    extent = (_MARGIN, _MARGIN + width, top + height, top)
    sheet.axes.imshow(resize(pixels, (width, height)), extent=extent, aspect="auto", interpolation="none")
    sheet.cover(_MARGIN + width, top + height)
    boxes = scale * np.array([thing.box for thing in objects], float).reshape(-1, 4)
    places = badge_places(boxes, (width, height), _RADIUS, has_margin=True)
    for number, (box, place) in enumerate(zip(boxes, places, strict=True)):
        start, end = corner + box[:2], corner + box[2:]
        sheet.axes.add_patch(Rectangle(tuple(start), *(end - start), fill=False, color=badge_color(number), lw=1.8))
        sheet.line(corner + place, (corner + place).clip(start, end), color=badge_color(number))
        x, y = corner + place
        sheet.badge(x, y, number)


def _draw_relations(
    sheet: _Sheet,
    objects: Sequence[SceneObject],
    relations: Sequence[Relation],
    vocabulary: Vocabulary | None,
    left: float,
    top: float,
) -> None:
    """Each object, with an arrow to every object that it is related to. Each arrow has a row of its own."""
    arrows: list[dict[int, list[str]]] = [{} for _ in objects]
    for subject, name, other in sorted(relations, key=lambda relation: relation[2]):
        arrows[subject].setdefault(other, []).append(vocabulary.predicate(name).text if vocabulary else name)
    counts = (max(1, len(own)) for own in arrows)
    firsts = list(itertools.accumulate((count * _ROW + _GAP for count in counts), initial=top))[:-1]
    rows = [
        (subject, firsts[subject] + _ROW * row, ", ".join(names), other)
        for subject, own in enumerate(arrows)
        for row, (other, names) in enumerate(own.items())
    ]

    def node(x: float, y: float, number: int) -> float:
        sheet.badge(x + _RADIUS, y, number)
        return sheet.text(x + 2 * _RADIUS + _GAP, y, str(Phrase.of(objects[number])))

    if not objects:
        sheet.text(left, top, "No object was found.")
    name_ends = [node(left, y, number) for number, y in enumerate(firsts)]
    fork = max(name_ends, default=left) + 3 * _GAP
    label_ends = [sheet.text(fork + 3 * _GAP, y, text, color="darkblue") for _, y, text, _ in rows]
    tip = max(label_ends, default=fork) + 4 * _GAP
    for (subject, y, _, other), label_end in zip(rows, label_ends, strict=True):
        first = firsts[subject]
        sheet.line((name_ends[subject] + _GAP, first), (fork, first), (fork, y), (fork + 2 * _GAP, y))
        sheet.line((label_end + _GAP, y), (tip, y), marker=">", markevery=[1], markersize=7)
        node(tip + _GAP, y, other)


def _draw_tree(sheet: _Sheet, tree: Tree, width: float, top: float) -> None:
    def in_order(node: int, depth: int) -> list[tuple[int, int]]:
        left, right = (np.flatnonzero((tree.parents == node) & (tree.is_right == side)) for side in (False, True))
        return [
            *(each for child in left for each in in_order(child, depth + 1)),
            *([(node, depth)] if node >= 0 else []),
            *(each for child in right for each in in_order(child, depth + 1)),
        ]

    sheet.text(_MARGIN, top, "The tree that gave the context. Right children are dashed.", color="0.3")
    step = np.clip(width / len(tree.objects), _ROW, 2 * _ROW)
    places = {
        node: (_MARGIN + _RADIUS + column * step, top + _GAP + (depth + 1) * _ROW)
        for column, (node, depth) in enumerate(in_order(-1, -1))
    }
    for node, (number, parent) in enumerate(zip(tree.objects, tree.parents, strict=True)):
        if parent >= 0:
            sheet.line(places[parent], places[node], linestyle="--" if tree.is_right[node] else "-")
        sheet.badge(*places[node], number)
