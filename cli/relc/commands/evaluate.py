from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from datagen.core.errors import require
from datagen.core.vocabulary import SPLITS
from relc import options
from relc.output import note, print_json, print_table, watching
from relc.ranks import on_all_ranks

if TYPE_CHECKING:
    from relmodel.evaluation.contestant import Contestant
    from relmodel.evaluation.plan import Cell, Plan
    from relmodel.training.spec import Ability

_TASKS = (
    "generation, editing, retrieval, flipped, equivalence, zero-shot, similarity, quality, parsing, questions or judge"
)


@click.command("eval")
@click.option("--run", "runs", multiple=True, help=f"{options.RUN_HELP} Repeatable.")
@click.option("--data", type=options.PATH, help="By default what the run was trained on, or else data/clevr.")
@click.option("--task", "tasks", multiple=True, help=f"{_TASKS}. Repeatable. By default all that are possible.")
@click.option("--zero-shot", is_flag=True, help="Run that task alone, on data/zeroshot, rendering what it needs.")
@click.option("--relations", type=options.Numbers("1,2,3", ",", False), help="Relations in a description.")
@click.option("--n", type=int, help="Descriptions, one from each scene. By default 500, or fewer for a slow sampler.")
@click.option("--split", type=options.choice(*SPLITS), default="test", show_default=True, help="Tune on val.")
@click.option("--judge", "judges", multiple=True, help="A judge's run, in place of the usual ones. Repeatable.")
@click.option("--out", type=options.PATH, metavar="DIR", help="Gets results.json and report.html, and lets it resume.")
@click.option("--prompts", type=options.PATH, metavar="FILE", help="Write the test descriptions, as JSON Lines.")
@click.option("--images", type=options.PATH, metavar="DIR", help="Score <id>.png or .jpg, made from those by anything.")
@options.device
@options.as_json
@on_all_ranks
def command(
    runs: tuple[str, ...],
    data: Path | None,
    tasks: tuple[str, ...],
    zero_shot: bool,
    relations: tuple[int, ...] | None,
    out: Path | None,
    prompts: Path | None,
    images: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Measure models on held-out scenes, with controls and 95% intervals.

    \b
    Examples:
      relc eval --zero-shot
      relc eval --run runs/a --run runs/b --out report
      relc eval --prompts prompts.jsonl     # then make pictures with any system, and:
      relc eval --images pictures
    """
    from relc.extra_scenes import judge_scenes
    from relmodel.api.judge_selection import Workshop
    from relmodel.core.ranks import current_ranks
    from relmodel.evaluation import table
    from relmodel.evaluation.evaluate import REPORT_NAME, compare
    from relmodel.evaluation.plan import Plan
    from relmodel.evaluation.tasks import CONTROLS, ZERO_SHOT_TASK

    tasks = tuple(name.lower() for name in tasks)
    require(not zero_shot or set(tasks) <= {ZERO_SHOT_TASK}, "--zero-shot runs that task alone. Drop it, or --task.")
    require(not zero_shot or not (images or prompts), "--zero-shot ranks descriptions. Drop --images and --prompts.")
    require(images or not prompts or not out, "--prompts only writes descriptions. Add --images, or drop --out.")
    plan = Plan(tasks=(ZERO_SHOT_TASK,) if zero_shot else tasks, relations=relations or (), **settings)
    ranks = current_ranks()
    needs_run = not (prompts or images or set(plan.tasks) == {CONTROLS})
    contestants, data = _contestants(runs or [None] * needs_run, None if zero_shot else data, plan)

    if prompts or images:
        from relmodel.evaluation.prompts import ImageFolder, prompt_cases, require_same_prompts, write_prompts

        cases = prompt_cases(data, plan)
        if prompts and not images:
            if ranks.writes:
                write_prompts(prompts, cases)
            told = f"Wrote {len(cases):,} descriptions to {prompts}. Make <id>.png for each, and use --images."
            print_json({"prompts": str(prompts), "n": len(cases)}) if as_json else click.echo(told)
            return
        if prompts:
            require_same_prompts(prompts, cases)
        assert images
        contestants.append(ImageFolder(images, cases))
    with ranks.writer_first():  # It may render scenes.
        cells = _cells(contestants, data, plan)
    if images and not runs and not tasks:
        cells = [cell for cell in cells if cell.task in ("generation", "similarity", "quality", CONTROLS)]

    with watching("Evaluating") as progress:
        rows = compare(contestants, cells, plan, out, Workshop(judge_scenes, watching), progress)
    if not ranks.writes:
        return
    if as_json:
        print_json({"results": rows})
    else:
        if any(map(table.is_recall, rows)):
            print_table(*table.recall_table(rows))
            click.echo()
        print_table(table.HEADERS, [table.cells(row) for row in rows if not table.is_recall(row)])
        for remark in table.remarks(rows):
            click.echo(remark)
    if out:
        note(f"The report is {out / REPORT_NAME}.")


def _contestants(runs: Any, data: Path | None, plan: "Plan") -> tuple[list["Contestant"], Path]:
    """The runs' models, and the data set that they meet on."""
    from relmodel.api.load import load, usual_run
    from relmodel.core.run_folder import RunConfig, locate
    from relmodel.evaluation.contestant import Contestant

    names = list(dict.fromkeys(run or usual_run(_ability_for(plan.tasks)) for run in runs))
    contestants = [Contestant(name, load(name, plan.device)) for name in names]
    trained_on = list(dict.fromkeys(RunConfig.read(locate(name)).data.path for name in names))
    if len(trained_on) > 1 and not data:
        note(f"The runs were trained on different data. All are scored on {trained_on[0]}; --data names another.")
    return contestants, data or Path(trained_on[0] if trained_on else "data/clevr")


def _ability_for(tasks: Sequence[str]) -> "Ability | None":
    if not tasks:
        return None
    return "ask" if "questions" in tasks else "parse" if "parsing" in tasks else "generate"


def _cells(contestants: list["Contestant"], data: Path, plan: "Plan") -> list["Cell"]:
    from datagen.store.dataset import open_dataset
    from relc.extra_scenes import zero_shot_scenes
    from relmodel.evaluation.tasks import ZERO_SHOT_TASK

    others = [name for name in plan.tasks if name != ZERO_SHOT_TASK]
    cells = replace(plan, tasks=others).cells(open_dataset(data), contestants) if others or not plan.tasks else []
    if ZERO_SHOT_TASK in plan.tasks:
        unseen = zero_shot_scenes([each.vocabulary for each in contestants], data, plan)
        cells += replace(plan, tasks=[ZERO_SHOT_TASK]).cells(open_dataset(unseen))
    return cells
