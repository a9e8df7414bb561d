import gc
from pathlib import Path
from typing import Any

import click

import relmodel
from relc import options
from relc.output import print_json, watching


@click.command("generate")
@click.argument("description")
@options.run
@click.option("--n", type=int, default=4, show_default=True, help="Pictures, from consecutive seeds.")
@options.seed
@click.option("--best-of", type=int, default=1, show_default=True, help="Tries for each. The lowest energy is kept.")
@click.option(
    "--pin", "pins", metavar="OBJECT=X,Y", multiple=True, help="Hold an object's centre there, from 0 to 1. Repeatable."
)
@click.option("--out", type=options.PATH, metavar="DIR", help="Gets 00000.png, ... By default samples/<description>.")
@click.option("--grid", type=options.PATH, metavar="FILE", help="Also write all pictures as one.")
@click.option("--gif", type=options.PATH, metavar="FILE", help="Also film the sampling of the first 16.")
@click.option("--layouts", type=options.PATH, metavar="FILE", help="Also write each picture's layout, as JSON Lines.")
@click.option("--dry-run", is_flag=True, help="Print how the description was read, and stop.")
@options.sampler_config
@options.own_model
@options.device
@options.as_json
def command(as_json: bool, **arguments: Any) -> None:
    """Make pictures in which a DESCRIPTION holds.

    Repeating the command resumes it. Pictures in --out that relc did not write are moved aside.

    \b
    Example:
      relc generate "a red cube left of a blue sphere" --n 16 --grid grid.png
      relc generate "a cube on a cylinder" --pin "the cube=0.3,0.4" --layouts layouts.jsonl
    """
    # Importing torch makes many objects and no garbage. The collector would walk them again and again, and at exit.
    gc.disable()
    generate = relmodel.generate
    gc.freeze()
    gc.enable()
    with watching("Sampling") as progress:
        result = generate(**arguments, progress=progress)
    if as_json:
        print_json(result)
    if as_json or not (pictures := result["pictures"]):
        return
    count = "1 picture" if len(pictures) == 1 else f"{len(pictures):,} pictures"
    extras = {"grid": arguments["grid"], "film": arguments["gif"], "layouts": arguments["layouts"]}
    more = "".join(f", and the {kind} {path}" for kind, path in extras.items() if path)
    click.echo(f"Wrote {count} to {Path(pictures[0]['file']).parent}{more}.")
