"""Scores a grounded run on kinds of description that scenes do not supply, and its own check against the detector.

python scripts/score_descriptions.py --data data/clevr-full row-10 tower-5 near larger or between

A row is a chain of "left of" and a tower one of "above". Any other kind is a predicate of the data. Each object is
named by its colour and shape, drawn at random from those that the data has.
"""

import itertools
import random
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from PIL import Image

import relmodel
from datagen.core.pictures import tile
from datagen.language.description import Phrase
from datagen.store.dataset import Dataset, open_dataset
from relmodel.api.judge_selection import select_judges
from relmodel.evaluation.metrics.intervals import rate

_CHAINS = {"row": "left of", "tower": "above"}
_SCENES_READ = 1000


@click.command()
@click.argument("kinds", nargs=-1, required=True)
@click.option(
    "--data", type=click.Path(exists=True, path_type=Path), required=True, help="It supplies words and rules."
)
@click.option("--run", default="pretrained:clevr", show_default=True)
@click.option("--n", default=200, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--config", type=click.Path(exists=True, path_type=Path), help="Sampler settings.")
@click.option("--sheets", type=click.Path(path_type=Path), help="A folder for the first 24 pictures of each kind.")
def main(
    kinds: Sequence[str], data: Path, run: str, n: int, seed: int, config: Path | None, sheets: Path | None
) -> None:
    dataset, model = open_dataset(data), relmodel.load(run, config=config)
    judges, passes, flags = select_judges(dataset), [], []
    for kind in kinds:
        texts = descriptions(kind, dataset, n, random.Random(f"{kind} {seed}"))
        pictures = model.sample_each(texts, range(seed * n, (seed + 1) * n))
        passed = [each.detected for each in judges.judge(zip(pictures, map(model.read, texts), strict=True))]
        if None in passed:
            raise click.ClickException(f"The detector cannot judge '{kind}'.")
        _print(kind, passed)
        passes += passed
        flags += [bool(model.check(picture, text)) for picture, text in zip(pictures, texts, strict=True)]
        if sheets:
            sheets.mkdir(parents=True, exist_ok=True)
            Image.fromarray(tile(pictures[:24])).save(sheets / f"{kind}.png")
    _print("flagged, of those that fail", np.array(flags)[~np.array(passes)].tolist())
    _print("flagged, of those that pass", np.array(flags)[passes].tolist())


def descriptions(kind: str, data: Dataset, n: int, rng: random.Random) -> list[str]:
    scenes = [row.labels for row in itertools.islice(data.split("train").rows(), _SCENES_READ)]
    phrases = sorted({Phrase.of(thing, ("color", "shape")) for scene in scenes for thing in scene.objects}, key=str)
    name, _, count = kind.partition("-")
    if name in _CHAINS:
        chains = (itertools.pairwise(rng.sample(phrases, int(count))) for _ in range(n))
        return [" and ".join(f"the {a} {_CHAINS[name]} the {b}" for a, b in chain) for chain in chains]
    if kind == "between":
        return ["a {} between a {} and a {}".format(*rng.sample(phrases, 3)) for _ in range(n)]
    if kind == "or":
        texts = [data.vocabulary.predicate(name).text for name in ("left", "right", "front", "behind")]
        choices = ((*rng.sample(phrases, 2), *rng.sample(texts, 2)) for _ in range(n))
        return [f"a {a} {first} or {second} a {b}" for a, b, first, second in choices]
    # Pairs of which it is true in some scene, since not every shape can be larger than every other.
    pairs = [
        tuple(Phrase.of(scene.objects[end], ("color", "shape")) for end in (a, b))
        for scene in scenes
        for a, predicate, b in scene.relations
        if predicate == kind
    ]
    text = data.vocabulary.predicate(kind).text
    return [f"a {a} {text} a {b}" for a, b in rng.choices([(a, b) for a, b in pairs if a != b], k=n)]


def _print(name: str, outcomes: Sequence[bool]) -> None:
    if outcomes:
        click.echo("{name}: {value:.1%} ({low:.1%} to {high:.1%}), n = {n:,}".format(name=name, **rate(outcomes)))


if __name__ == "__main__":
    main()
