from typing import Any

import click

import relmodel
from relc import options
from relc.output import note, print_json, print_table, watching


@click.command("retrieve")
@click.argument("image", type=options.PATH)
@click.option("-c", "--caption", "descriptions", metavar="DESCRIPTION", multiple=True, help="A candidate. Repeatable.")
@click.option("--captions", type=options.PATH, metavar="FILE", help="More candidates, one a line.")
@click.option(
    "--explain", type=options.PATH, metavar="FILE", help="Draw each relation of the best one, with its energy."
)
@options.run
@options.detector
@options.own_model
@options.device
@options.as_json
def command(as_json: bool, **arguments: Any) -> None:
    """Rank descriptions of an IMAGE. The lowest energy fits best.

    IMAGE may be a folder. Then all pairs of a picture and a description are ranked, and --explain names a folder too.

    \b
    Examples:
      relc retrieve scene.png -c "a cube left of a sphere" -c "a cube right of a sphere"
      relc retrieve desk.jpg --run pretrained:photos -c "a cup left of a laptop" -c "a cup on a book"
    """
    with watching("Ranking") as progress:
        result = relmodel.retrieve(**arguments, progress=progress)
    if arguments["explain"]:
        note(f"Wrote {arguments['explain']}.")
    if as_json:
        print_json(result)
        return
    columns = [key for key in ("file", "description") if key in result["results"][0]]
    rows = [(f"{row['energy']: .3f}", *(row[key] for key in columns)) for row in result["results"]]
    print_table(["energy", *columns], rows)
