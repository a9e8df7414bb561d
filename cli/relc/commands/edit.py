from typing import Any

import click

import relmodel
from relc import options
from relc.output import watching


@click.command("edit")
@click.argument("image", type=options.PATH)
@click.argument("description", required=False)
@click.option("--remove", multiple=True, metavar="PHRASE", help="Takes this object out. May be repeated.")
@click.option(
    "--change", multiple=True, metavar="PHRASE=PHRASE", help="Gives this object these attributes. May be repeated."
)
@options.run
@options.seed
@click.option("--out", type=options.PATH, metavar="FILE", help="By default <name of IMAGE>-edited.png.")
@options.sampler_config
@options.own_model
@options.device
def command(**arguments: Any) -> None:
    """Change an IMAGE so that a DESCRIPTION holds, or remove or change its objects.

    \b
    Examples:
      relc edit scene.png "a red cube right of a blue sphere" --out edited.png
      relc edit scene.png --remove "the cylinder" --change "the red cube=green"
    """
    with watching("Editing") as progress:
        out = relmodel.edit(**arguments, progress=progress)
    click.echo(f"Wrote {out}.")
