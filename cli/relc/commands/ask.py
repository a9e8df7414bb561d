from typing import Any

import click

import relmodel
from relc import options
from relc.output import note, print_json


@click.command("ask")
@click.argument("image", type=options.PATH)
@click.argument("question")
@click.option("--draw", type=options.PATH, metavar="FILE", help="Draw the boxes, and the tree for this question.")
@options.parser_run
@options.own_model
@options.device
@options.as_json
def command(as_json: bool, **arguments: Any) -> None:
    """Answer a QUESTION about an IMAGE.

    \b
    Example:
      relc ask scene.png "How many cubes are left of the red sphere?" --draw tree.png
    """
    result = relmodel.ask(**arguments)
    if arguments["draw"]:
        note(f"Wrote {arguments['draw']}.")
    if as_json:
        print_json(result)
    else:
        click.echo(result["answer"])
