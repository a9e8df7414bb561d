from pathlib import Path
from typing import Any

import click

from datagen.core.errors import require
from datagen.core.vocabulary import SPLITS
from relc import options
from relc.output import listed, note, print_json, print_table, watching

_FAULTS_SHOWN = 20
_OPTIONS_OF_FORMAT = {
    "clevr": (),
    "npz": ("world",),
    "visual-genome": ("top_objects", "top_predicates"),
    "vqa": (),
    "captions": (),
}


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
    from datagen.core.pictures import write_picture
    from datagen.store.dataset import open_dataset
    from datagen.store.overview import contact_sheet, label_balance

    dataset, out = open_dataset(data), out or Path(f"{data.resolve().name}-sheet.png")
    write_picture(out, contact_sheet(dataset.split(split or next(iter(dataset)))[:n]))
    with watching("Counting") as progress:
        balance = label_balance(dataset, progress)
    manifest = dataset.manifest
    if as_json:
        facts = {"world": manifest.world, "counts": manifest.counts, "skipped": manifest.skipped}
        print_json(facts | {"balance": balance, "sheet": str(out)})
        return
    click.echo(f"{data} holds {listed(manifest.counts)} scenes of {manifest.world}.\n")
    balance["objects"] = {f"with {count}": scenes for count, scenes in balance["objects"].items()}
    print_table(["label", "counts"], [(kind, listed(counts)) for kind, counts in balance.items()])
    click.echo(f"\nThe contact sheet is {out}.")


@command.command()
@click.argument("data", type=options.PATH)
@options.as_json
def verify(data: Path, as_json: bool) -> None:
    """Check shards against their checksums, and labels against geometry and masks.

    \b
    Example:
      relc data verify data/clevr
    """
    from datagen.store.manifest import Manifest
    from datagen.store.verify import find_faults

    with watching("Verifying") as progress:
        faults = list(find_faults(data, progress))
    manifest = Manifest.read(data)
    if as_json:
        print_json({"faults": faults})
    if len(faults) > 1:
        note("\n".join(faults[:_FAULTS_SHOWN]))
    require(not faults, f"{faults[0] if len(faults) == 1 else f'{data} has {len(faults):,} faults.'} {manifest.remedy}")
    if not as_json:
        click.echo(f"{data} is sound: {listed(manifest.counts)} scenes.")


@command.command("import")
@click.argument("kind", type=options.choice(*_OPTIONS_OF_FORMAT))
@click.argument("source", type=options.PATH)
@click.option("--out", type=options.PATH, help="By default data/<name of SOURCE>.")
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
    from datagen.formats.convert import import_data

    given = {name: value for name, value in given.items() if value is not None}
    for name in given:
        require(name in _OPTIONS_OF_FORMAT[kind], f"--{name.replace('_', '-')} does not apply to {kind}.")
    out = out or Path("data") / (source.stem if source.is_file() else source.resolve().name)
    with watching("Importing") as progress:
        manifest = import_data(kind, source, out, progress, **given).manifest
    if as_json:
        print_json({"path": str(out), "counts": manifest.counts, "skipped": manifest.skipped})
        return
    click.echo(f"{out} holds {listed(manifest.counts)} scenes.")
    for reason, count in manifest.skipped.items():
        click.echo(f"Skipped {reason}: {count:,}")


@command.command()
@click.argument("kind", type=options.choice("clevr", "coco", "npz"))
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.PATH, help="A folder, or for npz a file. By default exports/<name>-<format>.")
@click.option("--split", "splits", type=options.choice(*SPLITS), multiple=True, help="Repeatable. By default all.")
def export(kind: str, data: Path, out: Path | None, splits: tuple[str, ...]) -> None:
    """Write a data set in another program's format.

    \b
    Example:
      relc data export coco data/clevr --out exports/coco
    """
    from datagen.formats.convert import export_data

    out = out or Path("exports") / f"{data.resolve().name}-{kind}"
    with watching("Exporting") as progress:
        export_data(kind, data, out, splits, progress)
    click.echo(f"Wrote {out}.")
