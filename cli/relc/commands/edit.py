from pathlib import Path

import click

from datagen.core.errors import require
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
    from datagen.core.pictures import picture_format, read_picture, write_picture

    pixels, out = read_picture(image), out or Path(f"{image.stem}-edited.png")
    picture_format(out)
    require(out.resolve() != image.resolve(), f"--out would overwrite {image} itself. Choose another name.")

    from relc.models import load_sampler, require_readable

    model = load_sampler(run, device)
    require_readable(model, description)
    with watching("Editing") as progress:
        write_picture(out, model.edit(pixels, description, seed, progress=progress))
    click.echo(f"Wrote {out}.")
