from typing import Any

import click

import relmodel
from relc import options
from relc.output import watching


@click.command("edit")
@click.argument("image", type=options.PATH)
@click.argument("description")
@options.run
@options.seed
@click.option("--out", type=options.PATH, metavar="FILE", help="By default <name of IMAGE>-edited.png.")
@options.sampler_config
@options.own_model
@options.device
def command(**arguments: Any) -> None:
    """Change an IMAGE so that a DESCRIPTION holds.

    \b
    Example:
      relc edit scene.png "a red cube right of a blue sphere" --out edited.png
    """
    with watching("Editing") as progress:
        out = relmodel.edit(**arguments, progress=progress)
    click.echo(f"Wrote {out}.")
