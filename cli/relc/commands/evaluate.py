from pathlib import Path
from typing import Any

import click

import datagen
import relmodel
from datagen.core.errors import require
from datagen.core.vocabulary import SPLITS
from relc import options
from relc.output import note, print_json, print_table
from relc.ranks import on_all_ranks
from relc.stages import StagedProgress

_TASKS = (
    "generation, editing, retrieval, flipped, equivalence, zero-shot, similarity, quality, parsing, questions, "
    "probes or judge"
)


@click.command("eval")
@click.option("--run", "runs", multiple=True, help=f"{options.RUN_HELP} hf:NAME is a model of the hub. Repeatable.")
@click.option("--data", type=options.PATH, help="By default what the run was trained on, or else data/clevr.")
@click.option("--task", "tasks", multiple=True, help=f"{_TASKS}. Repeatable. By default all that are possible.")
@click.option("--zero-shot", is_flag=True, help="Run that task alone, on data/zeroshot, rendering what it needs.")
@click.option("--relations", type=options.Numbers("1,2,3", ",", False), help="Relations in a description.")
@click.option("--n", type=int, help="Descriptions, one from each scene. By default 500, or fewer for a slow sampler.")
@click.option("--split", type=options.choice(*SPLITS), default="test", show_default=True, help="Tune on val.")
@click.option("--judge", "judges", multiple=True, help="A judge's run, in place of the usual ones. Repeatable.")
@options.sampler_config
@click.option(
    "--model", "plugins", multiple=True, metavar="MODULE:NAME", help="Allows importing a run's own model. Repeatable."
)
@click.option("--out", type=options.PATH, metavar="DIR", help="Gets results.json and report.html, and lets it resume.")
@click.option("--prompts", type=options.PATH, metavar="FILE", help="Write the test descriptions, as JSON Lines.")
@click.option(
    "--images", type=options.PATH, metavar="DIR", help="Score <id>.png, or <id>_0.png and so on, made from those."
)
@click.option(
    "--protocol",
    type=options.choice("visor", "geneval"),
    help="Score --images of any text-to-image model for that benchmark's --prompts. visor also takes your own prompts.",
)
@click.option("--detector", metavar="NAME", help="For --protocol: another detector of transformers, or its folder.")
@options.device
@options.as_json
@on_all_ranks
def command(runs: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Measure models on held-out scenes, with controls and 95% intervals.

    \b
    Examples:
      relc eval --zero-shot
      relc eval --run runs/a --run runs/b --out report
      relc eval --run hf:HuggingFaceTB/SmolVLM-256M-Instruct --run pretrained:clevr --task probes
      relc eval --prompts prompts.jsonl     # then make pictures with any system, and:
      relc eval --images pictures
      relc eval --protocol visor --prompts prompts.json --images pictures --out report
    """
    from relmodel.evaluation.results_folder import REPORT_NAME

    if settings["prompts"] and not (settings["images"] or settings["protocol"] or settings["detector"]):
        _write_prompts(runs, as_json, **settings)
        return
    rows = relmodel.evaluate(runs, **settings, renderer=datagen.SceneRenderer(), progress=StagedProgress())
    if as_json:
        print_json({"results": rows})
    else:
        _print_tables(rows)
    if settings["out"]:
        note(f"The report is {settings['out'] / REPORT_NAME}.")


def _write_prompts(runs: tuple[str, ...], as_json: bool, prompts: Path, **settings: Any) -> None:
    require(not settings["zero_shot"], "--zero-shot ranks descriptions. Drop --images and --prompts.")
    require(not settings["out"], "--prompts only writes descriptions. Add --images, or drop --out.")
    used = {key: settings[key] for key in ("data", "n", "split", "relations")}
    written = relmodel.write_prompts(prompts, run=runs[0] if runs else None, **used)
    if as_json:
        print_json(written)
    else:
        click.echo(f"Wrote {written['n']:,} descriptions to {prompts}. Make <id>.png for each, and use --images.")


def _print_tables(rows: list[dict[str, Any]]) -> None:
    from relmodel.evaluation import table

    if any(map(table.is_recall, rows)):
        print_table(*table.recall_table(rows))
        click.echo()
    print_table(table.HEADERS, [table.cells(row) for row in rows if not table.is_recall(row)])
    for remark in table.remarks(rows):
        click.echo(remark)
