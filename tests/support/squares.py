"""A toy world that needs no renderer: coloured squares on gray, side by side."""

import numpy as np

from datagen.core.geometry import RelationRules, derive_relations
from datagen.core.pictures import encode
from datagen.core.scene import Directions, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import caption
from datagen.store.dataset import open_dataset
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels, Row
from datagen.store.writer import writing

COLORS = {"red": (230, 25, 25), "blue": (25, 25, 230), "green": (25, 230, 25)}
DIRECTIONS = Directions(right=(1.0, 0.0, 0.0), behind=(0.0, 1.0, 0.0))
SQUARE = 4


def squares(folder, counts, colors=("red", "blue"), rows_per_shard=250, boxes=False):
    """A data set with one square of each colour in every picture."""
    vocabulary = Vocabulary(("square",), colors=colors, predicates=("left", "right"))
    manifest = Manifest(world="squares", seed=0, vocabulary=vocabulary, rules=RelationRules(), config={})
    rng = np.random.default_rng(0)
    with writing(folder, manifest) as writer:
        for split, count in counts.items():
            rows = [_row(index, vocabulary, rng, boxes) for index in range(count)]
            for first in range(0, count, rows_per_shard):
                writer.add(split, rows[first : first + rows_per_shard])
        writer.finish()
    return open_dataset(folder)


def columns(picture):
    """Where each colour that shows is centred."""
    distances = {name: np.abs(picture.astype(int) - color).max(-1) for name, color in COLORS.items()}
    return {name: np.nonzero(gap < 60)[1].mean() for name, gap in distances.items() if (gap < 60).sum() >= 4}


def _row(index, vocabulary, rng, boxes):
    side = 16
    pixels, objects = np.full((side, side, 3), 128, np.uint8), []
    slots = rng.choice(side // SQUARE, len(vocabulary.colors), replace=False)
    for color, slot in zip(vocabulary.colors, slots.tolist(), strict=True):
        x, y = slot * SQUARE, int(rng.integers(4, 9))
        pixels[y : y + SQUARE, x : x + SQUARE] = COLORS[color]
        place = {"position": (float(slot), 0.0, 0.5), "center": (x + 2.0, y + 2.0, 1.0)}
        objects.append(
            SceneObject("square", color=color, box=(x, y, x + SQUARE, y + SQUARE) if boxes else None, **place)
        )
    relations = derive_relations(objects, DIRECTIONS, RelationRules(), vocabulary)
    labels = Labels(
        id=index,
        name=f"{index}.png",
        width=side,
        height=side,
        objects=tuple(objects),
        relations=relations,
        caption=caption(objects, relations, index),
        directions=DIRECTIONS,
    )
    return Row(labels, encode(pixels))
