from pathlib import Path

import click

from relc import options
from relc.output import watching


@click.command("edit")
@click.argument("image", type=options.PATH)
@click.argument("description")
@options.run
@options.seed
@click.option("--out", type=options.PATH, metavar="FILE", help="By default <name of IMAGE>-edited.png.")
@options.device
def command(image: Path, description: str, run: str | None, seed: int, out: Path | None, device: str) -> None:
    """Change an IMAGE so that a DESCRIPTION holds.

    \b
    Example:
      relc edit scene.png "a red cube right of a blue sphere" --out edited.png
    """
    from datagen.core.pictures import read_picture, write_picture

    pixels, out = read_picture(image), out or Path(f"{image.stem}-edited.png")
    options.require_other_picture("--out", out, image)

    from relc.models import load_sampler, require_readable

    model = load_sampler(run, device)
    require_readable(model, description)
    with watching("Editing") as progress:
        write_picture(out, model.edit(pixels, description, seed, progress=progress))
    click.echo(f"Wrote {out}.")
