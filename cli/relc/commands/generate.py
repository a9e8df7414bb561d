import re
from pathlib import Path

import click

from datagen.core.errors import require
from relc import options
from relc.output import watching


@click.command("generate")
@click.argument("description")
@options.run
@click.option("--n", type=int, default=4, show_default=True, help="Pictures, from consecutive seeds.")
@options.seed
@click.option("--out", type=options.PATH, metavar="DIR", help="Gets 00000.png, ... By default samples/<description>.")
@click.option("--grid", type=options.PATH, metavar="FILE", help="Also write all pictures as one.")
@options.device
def command(
    description: str, run: str | None, n: int, seed: int, out: Path | None, grid: Path | None, device: str
) -> None:
    """Make pictures in which a DESCRIPTION holds.

    \b
    Example:
      relc generate "a red cube left of a blue sphere" --n 16 --grid grid.png
    """
    from datagen.core.pictures import picture_format, tile, write_picture
    from relmodel.loading import load

    out = out or Path("samples") / "-".join(re.findall(r"\w+", description.lower()))[:60].rstrip("-")
    require(out.is_dir() or not out.exists(), f"{out} is a file. Choose a folder for --out.")
    if grid:
        picture_format(grid)
    model = load(run, device)
    with watching("Sampling") as progress:
        pictures = model.generate(description, n, seed, progress=progress)
    for index, picture in enumerate(pictures):
        write_picture(out / f"{index:05d}.png", picture)
    if grid:
        write_picture(grid, tile(pictures))
    click.echo(f"Wrote {n:,} picture{'s' * (n > 1)} to {out}{f', and the grid {grid}' if grid else ''}.")
