"""Writes the data set that pretrained:photos learns from: python scripts/random_boxes.py data/boxes

Its pictures are blank. Its boxes are random, and the rules of `box_relations` label them.
"""

from pathlib import Path

import click
import numpy as np
import torch

from datagen.core.pictures import encode
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import caption
from datagen.language.synonyms import terms
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels, Row
from datagen.store.shards import ROWS_PER_SHARD
from datagen.store.writer import writing
from relmodel.core.box_relations import PLANE_PREDICATES, box_relations

# No energy sees a noun. These are only what `parse` looks for by default.
COCO_NOUNS = terms(
    """person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant, stop sign,
    parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, backpack, umbrella,
    handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat, baseball glove, skateboard,
    surfboard, tennis racket, bottle, wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange,
    broccoli, carrot, hot dog, pizza, donut, cake, chair, couch, potted plant, bed, dining table, toilet, tv, laptop,
    mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, book, clock, vase, scissors,
    teddy bear, hair drier, toothbrush"""
)
VOCABULARY = Vocabulary(COCO_NOUNS, predicates=tuple(each.name for each in PLANE_PREDICATES), records=PLANE_PREDICATES)
SIDE, BOXES = 256, 8
BLANK = encode(np.full((SIDE, SIDE, 3), 128, np.uint8))


def random_boxes(rng: np.random.Generator) -> np.ndarray:
    """(BOXES, 4), in pixels. Every second box lies close to the one before it, where the rules are finest."""
    sides = np.exp(rng.uniform(np.log(0.03), 0, (BOXES, 1)) + rng.normal(0, 0.4, (BOXES, 2))).clip(0.012, 1)
    centers = rng.uniform(0, 1, (BOXES, 2))
    centers[1::2] = centers[::2] + rng.normal(0, 0.25, (BOXES // 2, 2)) * (sides[::2] + sides[1::2])
    centers = centers.clip(sides / 2, 1 - sides / 2)
    return (np.hstack([centers - sides / 2, centers + sides / 2]) * SIDE).round().astype(int)


def random_row(index: int, rng: np.random.Generator) -> Row:
    boxes = random_boxes(rng)
    objects = tuple(SceneObject(COCO_NOUNS[rng.integers(len(COCO_NOUNS))], box=tuple(box)) for box in boxes.tolist())
    tables = box_relations(torch.from_numpy(boxes).float())
    relations = tuple(Relation(a, name, b) for name in tables for a, b in tables[name].nonzero().tolist() if a != b)
    text = caption(objects, relations, index, VOCABULARY)
    labels = Labels(
        id=index, name=f"{index}.png", width=SIDE, height=SIDE, objects=objects, relations=relations, caption=text
    )
    return Row(labels, BLANK)


@click.command()
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--n", default=2000, show_default=True, help="Scenes.")
def main(out: Path, n: int) -> None:
    rng = np.random.default_rng(0)
    with writing(out, Manifest(world="boxes", vocabulary=VOCABULARY, config={"n": n})) as writer:
        for first in range(0, n, ROWS_PER_SHARD):
            writer.add("train", [random_row(index, rng) for index in range(first, min(n, first + ROWS_PER_SHARD))])
        writer.finish()
    click.echo(f"Wrote {out}.")


if __name__ == "__main__":
    main()
