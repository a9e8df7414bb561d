"""Gives a run the statistics of its pictures: python scripts/fit_picture_statistics.py pretrained:igibson data/igibson

Training stores them by itself. This is for a run that lacks them, or whose training pictures are gone: any set of
the same look will do.
"""

from pathlib import Path

import click

from datagen.store.dataset import open_dataset
from relmodel.api.picture_checks import STATISTICS_NAME, write_statistics
from relmodel.core.run_folder import RunConfig, locate


@click.command()
@click.argument("run")
@click.argument("data", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(run: str, data: tuple[Path, ...]) -> None:
    folder = locate(run)
    write_statistics(folder, list(map(open_dataset, data)), RunConfig.read(folder).data.split)
    click.echo(f"Wrote {folder / STATISTICS_NAME}.")


if __name__ == "__main__":
    main()
