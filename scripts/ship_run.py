"""Copies a run into the package, in 16 bits and without its optimiser: python scripts/ship_run.py runs/x NAME"""

import shutil
from dataclasses import replace
from pathlib import Path

import click

from relmodel.api.picture_checks import STATISTICS_NAME, checks_pictures
from relmodel.core.run_folder import SHIPPED, WEIGHTS_NAME, RunConfig
from relmodel.core.tensor_files import read_tensors, write_tensors


@click.command()
@click.argument("run", type=click.Path(exists=True, path_type=Path))
@click.argument("name")
def main(run: Path, name: str) -> None:
    weights, facts = read_tensors(run / WEIGHTS_NAME, "Train it first.")
    halved = {key: tensor.half() if tensor.is_floating_point() else tensor for key, tensor in weights.items()}
    write_tensors(SHIPPED / name / WEIGHTS_NAME, halved, facts)
    config = RunConfig.read(run)
    replace(config, data=replace(config.data, absolute_path=None)).write(SHIPPED / name)
    if (run / STATISTICS_NAME).exists():
        shutil.copyfile(run / STATISTICS_NAME, SHIPPED / name / STATISTICS_NAME)
    elif checks_pictures(config):
        click.echo(f"{run} has no {STATISTICS_NAME}. Make one with scripts/fit_picture_statistics.py.")
    click.echo(f"It is pretrained:{name}. Bring {SHIPPED / name / 'CARD.md'} up to date.")


if __name__ == "__main__":
    main()
