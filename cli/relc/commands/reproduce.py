from pathlib import Path

import click

from relc import options
from relc.output import note, print_json, print_table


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
def command(
    preset: str | None,
    worlds: tuple[str, ...],
    rows: tuple[str, ...],
    out: Path | None,
    text_model: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Render, train and score every row of the paper's tables, and our grounded model, into one report.

    It prints its plan and time first. Repeating the command resumes it.

    \b
    Example:
      relc reproduce --preset cpu --world clevr
    """
    from relc.reproduction import Reproduction
    from relmodel.evaluation.evaluate import REPORT_NAME

    work = Reproduction(preset, out, text_model, device)
    jobs = work.jobs(worlds, rows)
    note(work.plan(jobs))
    comparisons, results = work.run(jobs)
    if as_json:
        print_json({"results": results})
    for comparison in () if as_json else comparisons:
        click.echo(f"\n{comparison.world}")
        print_table(*comparison.table())
    note("The published figures are from other data and another judge: context, not a like-for-like comparison.")
    note(f"The report is {work.out / REPORT_NAME}.")
