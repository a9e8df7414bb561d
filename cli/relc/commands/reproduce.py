from typing import Any

import click

import datagen
import relmodel
from relc import options
from relc.output import note, print_json, print_table
from relc.stages import StagedProgress


@click.command("reproduce")
@click.option("--preset", type=options.choice("tiny", "cpu", "gpu", "paper"), help="By default it follows the device.")
@click.option(
    "--world", "worlds", type=options.choice("clevr", "igibson"), multiple=True, help="Repeatable. By default both."
)
@click.option("--row", "rows", multiple=True, help="Make only this row now. Repeatable. The plan lists them.")
@click.option("--out", type=options.PATH, metavar="DIR", help="By default reproduction/<preset>.")
@options.text_model
@options.device
@options.as_json
def command(as_json: bool, **settings: Any) -> None:
    """Render, train and score every row of the paper's tables, and our grounded model, into one report.

    It prints its plan and time first. Repeating the command resumes it.

    \b
    Example:
      relc reproduce --preset cpu --world clevr
    """
    done = relmodel.reproduce(**settings, renderer=datagen.SceneRenderer(), progress=StagedProgress())
    if as_json:
        print_json({"results": done.results})
    else:
        for world, table in done.tables.items():
            click.echo(f"\n{world}")
            print_table(*table)
    note("The published figures are from other data and another judge: context, not a like-for-like comparison.")
    note(f"The report is {done.report}.")
