import re
from pathlib import Path

import click

from datagen.core.errors import require
from relc import options
from relc.output import watching

_FILMED = 16


@click.command("generate")
@click.argument("description")
@options.run
@click.option("--n", type=int, default=4, show_default=True, help="Pictures, from consecutive seeds.")
@options.seed
@click.option("--best-of", type=int, default=1, show_default=True, help="Tries for each. The lowest energy is kept.")
@click.option("--out", type=options.PATH, metavar="DIR", help="Gets 00000.png, ... By default samples/<description>.")
@click.option("--grid", type=options.PATH, metavar="FILE", help="Also write all pictures as one.")
@click.option("--gif", type=options.PATH, metavar="FILE", help=f"Also film the sampling of the first {_FILMED}.")
@options.device
def command(
    description: str,
    run: str | None,
    n: int,
    seed: int,
    best_of: int,
    out: Path | None,
    grid: Path | None,
    gif: Path | None,
    device: str,
) -> None:
    """Make pictures in which a DESCRIPTION holds.

    \b
    Example:
      relc generate "a red cube left of a blue sphere" --n 16 --grid grid.png
    """
    from datagen.core.pictures import picture_format, tile, write_film, write_picture

    out = out or Path("samples") / "-".join(re.findall(r"\w+", description.lower()))[:60].rstrip("-")
    require(out.is_dir() or not out.exists(), f"{out} is a file. Choose a folder for --out.")
    require(not gif or gif.suffix.lower() == ".gif", f"Cannot write a film to {gif}. End its name in .gif.")
    if grid:
        picture_format(grid)

    from relc.models import load_sampler, require_readable

    model = load_sampler(run, device)
    require_readable(model, description)
    with watching("Choosing") as progress:
        seeds = model.seeds(description, n, seed, best_of, progress)
    if gif:
        write_film(gif, [tile(frame) for frame in model.film(description, seeds[:_FILMED])])
    with watching("Sampling") as progress:
        pictures = model.sample(description, seeds, progress)
    for index, picture in enumerate(pictures):
        write_picture(out / f"{index:05d}.png", picture)
    if grid:
        write_picture(grid, tile(pictures))
    more = "".join(f", and the {kind} {path}" for kind, path in (("grid", grid), ("film", gif)) if path)
    click.echo(f"Wrote {n:,} picture{'s' * (n > 1)} to {out}{more}.")
