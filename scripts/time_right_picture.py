"""Times how long each run takes to draw one right picture: python scripts/time_right_picture.py RUN... --data DATA

That is the time of a picture divided by the share that pass the detector. The runs draw the same test descriptions,
one picture at a time and in turns. Leave the machine idle meanwhile.
"""

import statistics
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from timeit import timeit

import click

import relmodel
from datagen.store.dataset import open_dataset
from relmodel.evaluation.tasks import TASKS


@click.command()
@click.argument("runs", nargs=-1, required=True)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--relations", type=int, multiple=True, default=(1, 3), show_default=True)
@click.option("--n", default=500, show_default=True, help="Descriptions that are scored.")
@click.option("--timed", default=20, show_default=True, help="The first of those, which are also timed.")
def main(runs: Sequence[str], data: Path, relations: Sequence[int], n: int, timed: int) -> None:
    rows = relmodel.evaluate(list(runs), data, ["generation"], n=n, relations=relations)
    scores = {(row["run"], row["relations"]): row for row in rows if row["metric"] == "accuracy"}
    models = {run: relmodel.load(run) for run in runs}
    for count in relations:
        texts = [str(case.description) for case in TASKS["generation"].cases(open_dataset(data), "test", count, timed)]
        _warm_up, *turns = (
            {run: timeit(partial(model.generate, text, seed=seed), number=1) for run, model in models.items()}
            for seed, text in enumerate([texts[0], *texts])
        )
        for run in runs:
            seconds, score = statistics.mean(turn[run] for turn in turns), scores[run, count]
            right = f"{seconds / score['value']:.3g}" if score["value"] else f"over {seconds / score['high']:.3g}"
            passing = f"{score['value']:.1%} of {score['n']} pass"
            click.echo(f"{run}, K = {count}: {seconds:.3g} s a picture, {passing}, {right} s a right one")


if __name__ == "__main__":
    main()
