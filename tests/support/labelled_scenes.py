"""Data sets with labels and no renderer. A picture is blank, apart from the number of its row."""

from dataclasses import replace

import numpy as np

from datagen.core.geometry import RelationRules, derive_relations
from datagen.core.pictures import encode
from datagen.core.scene import SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import caption
from datagen.store.dataset import open_dataset
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels, Row
from datagen.store.writer import writing
from support.squares import DIRECTIONS

WORDS = Vocabulary(
    ("cube", "ball", "cone"), ("small", "large"), ("red", "blue", "green", "gray"), predicates=("left", "right")
)


def placed(thing, x, **changes):
    """At `x` from 0 to 4, in the world and in a picture of 100 px."""
    places = {"position": (x, 0.0, 0.5), "center": (10 + 20 * x, 50, 1), "pixels": 100}
    return replace(thing, **places | {"box": (5 + round(20 * x), 45, 15 + round(20 * x), 55)} | changes)


def random_row(rng, words=WORDS):
    """Two to four objects side by side, from left to right."""
    values = {name: words.values(name) or [None] for name in ("shape", "size", "color")}
    things = [SceneObject(**{key: rng.choice(each) for key, each in values.items()}) for _ in range(rng.randint(2, 4))]
    return [placed(thing, float(x)) for x, thing in enumerate(things)]


def labelled(folder, scenes, words=WORDS, twins=False):
    """Its test split has `scenes`, which are lists of objects. A twin is its scene in a mirror."""
    rows = []
    for number, objects in enumerate(scenes):
        mirrored = [placed(thing, 4 - thing.position[0]) for thing in objects]
        for twin, shown in enumerate([objects, mirrored] if twins else [objects]):
            relations = derive_relations(shown, DIRECTIONS, RelationRules(), words)
            labels = Labels(
                id=len(rows),
                name=f"{len(rows)}.png",
                width=100,
                height=100,
                objects=tuple(shown),
                relations=relations,
                caption=caption(shown, relations, 0, words),
                directions=DIRECTIONS,
                **{"scene": number, "view": 0, "twin": bool(twin)} if twins else {},
            )
            rows.append(Row(labels, encode(np.full((4, 4, 3), (*divmod(len(rows), 256), 0), np.uint8))))
    with writing(folder, Manifest(world="row", seed=0, vocabulary=words, rules=RelationRules(), config={})) as writer:
        for first in range(0, len(rows), 250):
            writer.add("test", rows[first : first + 250])
        writer.finish()
    return open_dataset(folder)


def row_number(picture):
    return 256 * int(picture[0, 0, 0]) + int(picture[0, 0, 1])
