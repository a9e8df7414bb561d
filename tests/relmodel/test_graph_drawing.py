import itertools

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.patches import Circle, Rectangle

from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import CLEVR_WORDS
from relmodel.core.graph_drawing import Tree, draw_graph, graph_figure


def crowded(count, size, sides):
    """Objects whose boxes overlap, with three relations each."""
    rng = np.random.default_rng(0)
    lengths = rng.uniform(*sides, (count, 2)) * size
    starts = rng.uniform(0.2, 0.8, (count, 2)) * (size - lengths)
    boxes = np.hstack([starts, starts + lengths]).round().astype(int).tolist()
    objects = [SceneObject("cylinder", "large", "yellow", "rubber", box=tuple(box)) for box in boxes]
    steps = {"left": 1, "front": 1, "behind": 3}
    return objects, [Relation(a, name, (a + step) % count) for a in range(count) for name, step in steps.items()]


@pytest.mark.parametrize(
    ("count", "size", "sides"), [(10, (480, 320), (0.03, 0.2)), (10, (64, 900), (0.9, 1)), (30, (64, 64), (0.1, 0.4))]
)
def test_no_label_covers_another_or_an_object(count, size, sides):
    objects, relations = crowded(count, np.array(size), sides)
    tree = Tree(range(count), (np.arange(count) - 1) // 2, np.arange(count) % 2 == 0)
    figure = graph_figure(np.zeros((*size[::-1], 3), np.uint8), objects, relations, CLEVR_WORDS, tree, "Why? " * 30)
    renderer, (axes,) = FigureCanvasAgg(figure).get_renderer(), figure.axes
    texts = [text.get_window_extent(renderer) for text in axes.texts]
    badges, boxes = (
        [patch.get_window_extent(renderer) for patch in axes.patches if isinstance(patch, kind)]
        for kind in (Circle, Rectangle)
    )
    assert len(boxes) == count
    assert [text.get_text() for text in axes.texts].count("left of, in front of") == count
    assert not any(a.overlaps(b) for labels in (texts, badges) for a, b in itertools.combinations(labels, 2))
    assert not any(label.overlaps(box) for label in texts + badges for box in boxes)
    assert all(figure.bbox.contains(*corner) for label in texts + badges for corner in label.corners())


def test_names_are_plain_text_and_a_picture_may_be_empty():
    pixels = np.zeros((30, 40, 3), np.uint8)
    objects = [SceneObject(r"$\nonsense{$", box=(0, 0, 9, 9)), SceneObject(box=(20, 10, 40, 30))]
    assert draw_graph(pixels, objects, [Relation(0, "$_$", 1)], title="$^$").dtype == np.uint8
    assert draw_graph(pixels, []).shape[2] == 3
