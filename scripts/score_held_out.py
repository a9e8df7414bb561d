"""Scores grounded runs on descriptions that name a held-out combination: python scripts/score_held_out.py DATA RUN"""

import click

import datagen
import relmodel
from datagen.language.description import Phrase
from relmodel.api.judge_selection import select_judges
from relmodel.evaluation.metrics.intervals import rate
from relmodel.evaluation.tasks import TASKS


@click.command()
@click.argument("path")
@click.argument("runs", nargs=-1)
def main(path: str, runs: tuple[str, ...]) -> None:
    data = datagen.open(path)
    held_out = [Phrase(**each) for each in data.manifest.config["world"]["hold_out"]]
    cases = TASKS["generation"].cases(data, "test", 1, len(data["test"]))
    cases = [case for case in cases if any(kind.fits(each) for kind in held_out for each in case.description.phrases)]
    descriptions, judges = [case.description for case in cases], select_judges(data)
    for run in runs:
        model = relmodel.load(run)
        pictures = model.sample_each(list(map(str, descriptions)), [case.number for case in cases])
        verdicts = judges.judge(zip(pictures, descriptions, strict=True))
        click.echo(f"{run}: {rate([each.detected for each in verdicts])}")


if __name__ == "__main__":
    main()
