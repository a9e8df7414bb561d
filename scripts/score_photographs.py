"""The scores of docs/photographs.md: python scripts/score_photographs.py FOLDER_WITH_REAL_DATA"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import torch

import relmodel
from datagen.core.pictures import read_picture
from relmodel.core.text.models import CLIP, text_model
from relmodel.evaluation.metrics.intervals import rate
from relmodel.models.photos.hypotheses import relation_logits

# The names that the people who labelled robot-photos gave the predicates.
ROBOT_PREDICATES = {
    "to the left of": "left",
    "to the right of": "right",
    "in front of": "front",
    "behind": "behind",
    "on": "on",
    "under": "below",
    "near": "near",
}


def show(name: str, hits: list[bool]) -> None:
    click.echo("{}: {value:.1%} ({low:.1%} to {high:.1%}), n = {n}".format(name, **rate(hits)))


def coco_pairs(folder: Path, model: relmodel.Model) -> None:
    """How often the true description ranks before the flipped one. A tie is a miss."""
    pairs = [json.loads(line) for line in (folder / "pairs.jsonl").read_text(encoding="utf-8").splitlines()]
    clip, ours, clips = text_model(CLIP, torch.device("cpu")), [], []
    for name in dict.fromkeys(pair["image"] for pair in pairs):
        pixels = read_picture(folder / name)
        features = clip.picture_features(pixels)
        for true, false in ((pair["true"], pair["false"]) for pair in pairs if pair["image"] == name):
            energies = dict(model.retrieve(pixels, [true, false]))
            ours.append(energies[true] < energies[false])
            clips.append(bool((clip.features([true, false]) @ features).diff() < 0))
    show("coco-pairs, pretrained:photos", ours)
    show("coco-pairs, CLIP", clips)


def listed_relations(folder: Path) -> Iterator[tuple[str, torch.Tensor]]:
    """Each predicate that people listed, with the boxes (2, 4) of its subject and its object."""
    sizes = {each["image_id"]: each for each in json.loads((folder / "image_data.json").read_bytes())}
    for picture in json.loads((folder / "relationships.json").read_bytes()):
        size = torch.tensor([sizes[picture["image_id"]][side] for side in ("width", "height") * 2])
        for relation in picture["relationships"]:
            ends = (relation["subject"], relation["object"])
            boxes = [[end["x"], end["y"], end["x"] + end["w"], end["y"] + end["h"]] for end in ends]
            yield relation["predicate"], torch.tensor(boxes) / size


def robot_photos(folder: Path, model: relmodel.TrainedModel) -> None:
    """On people's own boxes, with no detector: how often a relation that they listed holds, and its swapped form."""
    predicates, listed, swapped = model.loaded_run.config.vocabulary.predicates, defaultdict(list), defaultdict(list)
    for name, boxes in (*listed_relations(folder / "train"), *listed_relations(folder / "test")):
        holds = relation_logits(model.network, boxes)[..., predicates.index(ROBOT_PREDICATES[name])] > 0
        listed[name].append(bool(holds[0, 1]))
        swapped[name].append(bool(holds[1, 0]))
    for name in listed:
        show(f"robot-photos, {name}, as listed", listed[name])
        show(f"robot-photos, {name}, swapped", swapped[name])


@click.command()
@click.argument("real_data", type=click.Path(exists=True, path_type=Path))
def main(real_data: Path) -> None:
    model = relmodel.load("pretrained:photos")
    robot_photos(real_data / "robot-photos", model)
    coco_pairs(real_data / "coco-pairs", model)


if __name__ == "__main__":
    main()
