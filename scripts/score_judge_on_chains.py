"""The detector's ceiling on long descriptions of true renders: whole rows, and whole towers.

python scripts/score_judge_on_chains.py rows 6 8 10 --out data/rows
python scripts/score_judge_on_chains.py towers data/clevr data/clevr-towers

A row is a chain of "left of" and a tower one of "above". Each object is named by its colour and shape.
"""

import itertools
import json
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

import datagen
from datagen.core.scene import Camera, Relation
from datagen.language.description import Description
from datagen.store.dataset import Dataset
from datagen.store.rows import Sample
from datagen.worlds.catalog import load_config
from relmodel.api.load import load_any
from relmodel.evaluation.metrics.intervals import rate

_SPACING, _DEPTH = 0.5, 2.2  # Between neighbours along a row, and the most that one stands before or behind it.
_MIN_APART = 0.08  # Centres in the picture, as a share of it. A large object may still hide most of a small one.
_judge = click.option("--judge", default="pretrained:judge-clevr", show_default=True)


@click.group()
def main() -> None:
    """Each command prints the share of chains that pass whole."""


@main.command()
@click.argument("lengths", nargs=-1, type=click.IntRange(2, 10), required=True)
@click.option("--n", default=50, show_default=True, help="Scenes of each length.")
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The rows are rendered here.")
@_judge
def rows(lengths: Sequence[int], n: int, out: Path, judge: str) -> None:
    """Renders evenly spaced rows whose objects stand at random depths."""
    layouts = [_row(length, random.Random(f"{length} {index}")) for length in lengths for index in range(n)]
    out.parent.mkdir(parents=True, exist_ok=True)
    (file := out.with_suffix(".jsonl")).write_text("".join(json.dumps({"objects": each}) + "\n" for each in layouts))
    data = datagen.render_layouts(file, out, world="clevr", size=128, workers=1)
    _score(judge, data, [(scene, range(len(scene.objects))) for scene in data["test"]], "left", "row")


@main.command()
@click.argument("sets", nargs=-1, type=click.Path(exists=True, path_type=Path), required=True)
@_judge
def towers(sets: Sequence[Path], judge: str) -> None:
    """Takes the towers of three or more in each set's test split."""
    for data in map(datagen.open, sets):
        chains = [(scene, tower) for scene in data["test"] if len(tower := _tower(scene)) >= 3]
        _score(judge, data, chains, "above", f"{data.path}, tower")


def _row(length: int, rng: random.Random) -> list[dict]:
    world = load_config("clevr")
    focal = 0.5 / np.tan(np.radians(world.camera.fov) / 2)
    camera = Camera.looking(np.array(world.camera.position), np.array(world.camera.target), focal)
    axes = np.array([camera.directions.right, camera.directions.behind, (0, 0, 1)])
    kinds = rng.sample(list(itertools.product(world.colors, world.shapes)), length)
    sizes = rng.choices(list(world.sizes), k=length)
    radii = np.array([world.sizes[size] for size in sizes])
    heights = radii * [world.shapes[shape].scale for _, shape in kinds]
    along = _SPACING * (np.arange(length) - (length - 1) / 2)
    first, second = np.triu_indices(length, 1)
    depths = np.random.default_rng(rng.getrandbits(32))
    while True:
        tries = (
            np.stack(np.broadcast_arrays(along, depths.uniform(-_DEPTH, _DEPTH, (5000, length)), heights), -1) @ axes
        )
        seen = camera.project(tries, (1, 1))[..., :2]
        gaps = np.linalg.norm(tries[:, first, :2] - tries[:, second, :2], axis=-1) - radii[first] - radii[second]
        apart = np.linalg.norm(seen[:, first] - seen[:, second], axis=-1)
        if len(fitting := tries[(gaps.min(1) > 0) & (apart.min(1) > _MIN_APART)]):
            return [
                {"color": color, "shape": shape, "size": size, "position": position}
                for (color, shape), size, position in zip(kinds, sizes, fitting[0].tolist(), strict=True)
            ]


def _tower(scene: Sample) -> list[int]:
    """The objects of the scene's one stack, from the top down."""
    ends = {end for a, name, b in scene.relations if name == "above" for end in (a, b)}
    return sorted(ends, key=lambda index: -(scene.objects[index].position or (0, 0, 0))[2])


def _score(
    judge: str, data: Dataset, chains: Sequence[tuple[Sample, Sequence[int]]], predicate: str, name: str
) -> None:
    detections = load_any(judge, "auto").read([scene.image for scene, _ in chains], data.manifest.rules)
    passes = defaultdict(list)
    for (scene, chain), found in zip(chains, detections, strict=True):
        relations = [Relation(a, predicate, b) for a, b in itertools.pairwise(chain)]
        if set(relations) <= set(scene.relations):
            description = Description.of(scene.objects, relations, ("color", "shape"), data.vocabulary)
            passes[len(chain)].append(found.satisfies(description))
    for length in sorted(passes):
        figure = "{value:.1%} ({low:.1%} to {high:.1%}), n = {n:,}".format(**rate(passes[length]))
        click.echo(f"{name} of {length}: {figure}")


if __name__ == "__main__":
    main()
