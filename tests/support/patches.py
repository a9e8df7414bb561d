"""A toy world with a predicate of its own: coloured patches on gray, some of them "near" each other."""

import itertools

import numpy as np

from datagen.core.geometry import RelationRules
from datagen.core.pictures import encode
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import caption
from datagen.store.dataset import open_dataset
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels, Row
from datagen.store.writer import writing
from support.squares import COLORS

SIDE, PATCH, NEAR = 32, 6, 12
_VOCABULARY = Vocabulary(("patch",), colors=tuple(COLORS), predicates=("near",))


def patches(folder, counts, boxes=True):
    """Its objects have boxes, or no place at all."""
    manifest = Manifest(world="patches", seed=0, vocabulary=_VOCABULARY, rules=RelationRules(), config={})
    rng = np.random.default_rng(0)
    with writing(folder, manifest) as writer:
        for split, count in counts.items():
            writer.add(split, [_row(index, rng, boxes) for index in range(count)])
        writer.finish()
    return open_dataset(folder)


def centers(picture):
    """Where each colour that shows is centred, read from the pixels alone."""
    shown = {name: np.abs(picture.astype(int) - color).max(-1) < 60 for name, color in COLORS.items()}
    return {name: np.argwhere(mask).mean(0) for name, mask in shown.items() if mask.sum() >= PATCH**2 / 3}


def _row(index, rng, boxes):
    colors = rng.permutation(list(COLORS))[: rng.integers(2, 4)].tolist()
    corners = np.zeros((len(colors), 2), int)
    while any(np.abs(one - other).max() < PATCH for one, other in itertools.combinations(corners, 2)):
        corners = rng.integers(0, SIDE - PATCH + 1, corners.shape)
    pixels, objects = np.full((SIDE, SIDE, 3), 128, np.uint8), []
    for color, (x, y) in zip(colors, corners.tolist(), strict=True):
        pixels[y : y + PATCH, x : x + PATCH] = COLORS[color]
        objects.append(SceneObject("patch", color=color, box=(x, y, x + PATCH, y + PATCH) if boxes else None))
    pairs = itertools.permutations(range(len(colors)), 2)
    relations = tuple(Relation(a, "near", b) for a, b in pairs if np.linalg.norm(corners[a] - corners[b]) < NEAR)
    labels = Labels(
        id=index,
        name=f"{index}.png",
        width=SIDE,
        height=SIDE,
        objects=tuple(objects),
        relations=relations,
        caption=caption(objects, relations, index),
    )
    return Row(labels, encode(pixels))
