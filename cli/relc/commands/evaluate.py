from pathlib import Path
from typing import Any

import click

from datagen.core.errors import require
from datagen.core.vocabulary import SPLITS
from relc import options
from relc.output import print_json, print_table, watching


@click.command("eval")
@click.option("--run", "runs", multiple=True, help="A run's folder. Repeatable. By default the newest under runs/.")
@click.option("--data", type=options.PATH, help="By default the data set that the run was trained on.")
@click.option("--task", "tasks", multiple=True, help="retrieval, flipped or zero-shot. Repeatable.")
@click.option("--zero-shot", is_flag=True, help="Run that task alone, on data/zeroshot, rendering what it needs.")
@click.option("--relations", type=options.Numbers("1,2,3", ",", False), help="Relations in a description.")
@click.option("--n", type=int, default=500, show_default=True, help="Descriptions, one from each scene.")
@click.option("--split", type=options.choice(*SPLITS), default="test", show_default=True, help="Tune on val.")
@options.device
@options.as_json
def command(
    runs: tuple[str, ...],
    data: Path | None,
    tasks: tuple[str, ...],
    zero_shot: bool,
    relations: tuple[int, ...] | None,
    n: int,
    split: str,
    device: str,
    as_json: bool,
) -> None:
    """Measure a model on held-out scenes, with chance levels and 95% intervals.

    \b
    Examples:
      relc eval --zero-shot
      relc eval --run runs/clevr-ebm --task retrieval --json
    """
    from relc.zero_shot_scenes import zero_shot_scenes
    from relmodel.evaluation.tasks import ZERO_SHOT_TASK, check_options, evaluate
    from relmodel.loading import find_run, load
    from relmodel.training.run_folder import RunConfig

    require(not zero_shot or set(tasks) <= {ZERO_SHOT_TASK}, "--zero-shot runs that task alone. Drop it, or --task.")
    tasks = (ZERO_SHOT_TASK,) if zero_shot else tuple(dict.fromkeys(tasks))
    check_options(tasks, n, relations or ())
    on_data = [name for name in tasks if name != ZERO_SHOT_TASK]
    models = {folder: load(folder, device) for folder in map(find_run, runs or [None])}

    results: list[dict[str, Any]] = []
    for folder, model in models.items():
        jobs = [(data or Path(RunConfig.read(folder).data.path), on_data)] if on_data or not tasks else []
        if ZERO_SHOT_TASK in tasks:
            jobs.append((zero_shot_scenes(model, None if zero_shot else data, n, split, relations), [ZERO_SHOT_TASK]))
        for scenes, names in jobs:
            with watching("Evaluating") as progress:
                rows = evaluate(model, scenes, names, n=n, split=split, relations=relations, progress=progress)
            results += [row | {"run": str(folder), "data": str(scenes)} for row in rows]
    if as_json:
        print_json({"results": results})
    else:
        print_table(
            ["run", "task", "metric", "relations", "value", "95% interval", "chance", "n"], list(map(_cells, results))
        )


def _cells(row: dict[str, Any]) -> list[object]:
    rates = [f"{row['value']:.1%}", f"{row['low']:.1%} to {row['high']:.1%}", f"{row['chance']:.1%}"]
    return [row["run"], row["task"], row["metric"], row["relations"], *rates, row["n"]]
