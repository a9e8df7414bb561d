from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import datagen
from datagen.core.errors import require
from datagen.core.vocabulary import SPLITS
from relc import options
from relc.output import listed, note, print_json, print_table, watching

_FAULTS_SHOWN = 20


@click.group("data")
def command() -> None:
    """Look at, check, import and export data sets.

    \b
    Example:
      relc data show data/clevr
    """


@command.command()
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.PATH, help="The contact sheet. By default <name of DATA>-sheet.png.")
@click.option("--n", type=click.IntRange(1, 400), default=16, show_default=True, help="Scenes on the sheet.")
@click.option("--split", type=options.choice(*SPLITS), help="The split on the sheet. By default the first.")
@options.as_json
def show(data: Path, out: Path | None, n: int, split: str | None, as_json: bool) -> None:
    """Print counts and label balance, and draw the first scenes with their labels.

    \b
    Example:
      relc data show data/clevr --out sheet.png
    """
    with watching("Counting") as progress:
        overview = datagen.show(data, out, n=n, split=split, progress=progress)
    if as_json:
        print_json(asdict(overview) | {"sheet": str(overview.sheet)})
        return
    click.echo(f"{data} holds {listed(overview.counts)} scenes of {overview.world}.\n")
    objects = {f"with {count}": scenes for count, scenes in overview.balance["objects"].items()}
    balance = overview.balance | {"objects": objects}
    print_table(["label", "counts"], [(kind, listed(counts)) for kind, counts in balance.items()])
    click.echo(f"\nThe contact sheet is {overview.sheet}.")


@command.command()
@click.argument("data", type=options.PATH)
@options.as_json
def verify(data: Path, as_json: bool) -> None:
    """Check shards against their checksums, and labels against geometry and masks.

    \b
    Example:
      relc data verify data/clevr
    """
    with watching("Verifying") as progress:
        result = datagen.verify(data, progress=progress)
    faults = result.faults
    if as_json:
        print_json({"faults": faults})
    if len(faults) > 1:
        note("\n".join(faults[:_FAULTS_SHOWN]))
    require(not faults, f"{faults[0] if len(faults) == 1 else f'{data} has {len(faults):,} faults.'} {result.remedy}")
    if not as_json:
        click.echo(f"{data} is sound: {listed(result.counts)} scenes.")


@command.command("import")
@click.argument("kind", type=options.choice("captions", "clevr", "npz", "visual-genome", "vqa"))
@click.argument("source", type=options.PATH)
@click.option("--out", type=options.PATH, help="By default data/<name of SOURCE>.")
@click.option("--split", type=options.choice(*SPLITS), help="Take the whole source as this split.")
@click.option("--images", type=options.PATH, help="captions: the folder of the pictures, if it is not the list's.")
@click.option("--world", help="npz: clevr or igibson, where the codes do not tell.")
@click.option("--top-objects", type=int, help="visual-genome: keep the most frequent names. By default 150.")
@click.option("--top-predicates", type=int, help="visual-genome: keep the most frequent predicates. By default 50.")
@options.as_json
def import_(kind: str, source: Path, out: Path | None, as_json: bool, **given: Any) -> None:
    """Make a data set from another program's files.

    \b
    Examples:
      relc data import clevr CLEVR_v1.0 --out data/real-clevr
      relc data import captions photos/captions.csv --out data/photos
    """
    with watching("Importing") as progress:
        dataset = datagen.import_data(kind, source, out, progress=progress, **given)
    manifest = dataset.manifest
    if as_json:
        print_json({"path": str(dataset.path), "counts": manifest.counts, "skipped": manifest.skipped})
        return
    click.echo(f"{dataset.path} holds {listed(manifest.counts)} scenes.")
    for reason, count in manifest.skipped.items():
        click.echo(f"Skipped {reason}: {count:,}")


@command.command()
@click.argument("kind", type=options.choice("captions", "clevr", "coco", "npz", "sugarcrepe", "vlmevalkit"))
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.PATH, help="A folder, or for npz a file. By default exports/<name>-<format>.")
@click.option(
    "--split",
    "splits",
    type=options.choice(*SPLITS),
    multiple=True,
    help="Repeatable. By default all, and for probes test.",
)
def export(kind: str, data: Path, out: Path | None, splits: tuple[str, ...]) -> None:
    """Write a data set in another program's format. sugarcrepe and vlmevalkit get its probes.

    \b
    Examples:
      relc data export coco data/clevr --out exports/coco
      relc data export captions data/clevr --split train
      relc data export vlmevalkit data/clevr --out ~/LMUData
    """
    with watching("Exporting") as progress:
        path = datagen.export_data(kind, data, out, splits, progress=progress)
    click.echo(f"Wrote {path}.")
