"""`relc eval` as functions: they choose the models, the data and the judges, and hand them to the runner."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from datagen.core.errors import require
from datagen.core.progress import Progress, unwatched
from datagen.store.dataset import Dataset, open_dataset
from relmodel.api.evaluated_runs import check_data, default_data, is_hub_name, open_models, runs_of
from relmodel.api.judge_selection import select_judges
from relmodel.api.load import usual_run
from relmodel.api.protocols import evaluate_by_protocol
from relmodel.api.provenance import SceneSource, training_sources
from relmodel.api.registry import model_spec
from relmodel.api.scenes import Renderer, zero_shot_scenes
from relmodel.api.stages import stage
from relmodel.core.calls import plain_arguments
from relmodel.core.not_found import gathering_not_found
from relmodel.core.ranks import current_ranks
from relmodel.evaluation.cache import ResultCache
from relmodel.evaluation.evaluated_model import EvaluatedModel
from relmodel.evaluation.image_folder import ImageFolder
from relmodel.evaluation.judges import Judges
from relmodel.evaluation.plan import Cell, Plan
from relmodel.evaluation.prompts import ANY_PROMPTS, prompt_cases, require_same_prompts, write_prompt_file
from relmodel.evaluation.results_folder import open_results_folder, write_results
from relmodel.evaluation.runner import assist_with_jobs, list_jobs, needs_judges, run_jobs
from relmodel.evaluation.tasks import CONTROLS, PROBES, TASKS, ZERO_SHOT_TASK
from relmodel.training.presets import Config
from relmodel.training.spec import Ability


@plain_arguments
def evaluate(
    model: Any = None,
    data: str | Path | Dataset | None = None,
    tasks: Sequence[str] | None = None,
    *,
    zero_shot: bool = False,
    n: int | None = None,
    split: str = "test",
    relations: Sequence[int] | None = None,
    judges: Sequence[str | Path] | None = None,
    images: str | Path | None = None,
    prompts: str | Path | None = None,
    protocol: str | None = None,
    detector: str | Path | None = None,
    config: Config | None = None,
    plugins: Sequence[str] | None = None,
    out: str | Path | None = None,
    device: str = "auto",
    renderer: Renderer | None = None,
    progress: Progress = unwatched,
) -> list[dict[str, Any]]:
    """The rows that `relc eval --json` prints. The arguments are that command's options.

    `model` is a run, any object with some of the methods of `Model`, or a list of those. By default it is the newest
    run, unless only `images` or the judges are scored. `plugins` are the command's --model. `prompts` is checked
    against the other options; `write_prompts` writes it. `renderer` is a `datagen.SceneRenderer`, for the zero-shot
    scenes and for the scenes of judges that have to be trained. With a `protocol`, `prompts` is that benchmark's file
    or the user's own, and no data set is needed.
    """
    tasks = tuple(str(name).lower() for name in _as_tuple(tasks))
    if protocol:
        others = {"--run": model, "--data": data is not None, "--task": set(tasks) - {protocol.lower()}}
        others |= {"--zero-shot": zero_shot, "--split": split != "test", "--relations": relations}
        others |= {"--judge": judges, "--config": config, "--model": plugins}
        return evaluate_by_protocol(protocol, prompts, images, detector, n, out, device, progress, others)
    require(not detector, "--detector applies to --protocol only. A run's detector is set with --config.")
    require(not zero_shot or set(tasks) <= {ZERO_SHOT_TASK}, "--zero-shot runs that task alone. Drop it, or --task.")
    require(not zero_shot or not images, "--zero-shot ranks descriptions. Drop --images and --prompts.")
    require(images or not prompts, "prompts is only checked against images. Write it with relmodel.write_prompts.")
    tasks = (ZERO_SHOT_TASK,) if zero_shot else tasks
    plan = Plan(tasks=tasks, n=n, split=split, relations=_as_tuple(relations), judges=_as_tuple(judges), device=device)
    for name in _as_tuple(plugins):
        model_spec(name)

    given = list(model) if isinstance(model, list | tuple) else [] if model is None else [model]
    if not given and not images and set(plan.tasks) != {CONTROLS}:
        given = [usual_run(_ability_for(plan.tasks))]
    if not plan.tasks and not images and any(map(is_hub_name, given)):
        plan = replace(plan, tasks=[PROBES])
    require(given or not config, "--config sets a run's sampler. Name one with --run.")
    models = open_models(given, device, config)
    source = Path(data) if isinstance(data, str) else data
    if source is None:
        source = default_data([run.name for run in runs_of(models)])

    if images:
        is_without_data = prompts and data is None and isinstance(source, Path) and not source.exists()
        require(not is_without_data, f"The data set {source} does not exist. Name one with --data. {ANY_PROMPTS}")
        cases = prompt_cases(open_dataset(source), plan)
        if prompts:
            require_same_prompts(Path(prompts), cases)
        models.append(ImageFolder(Path(images), cases))
    with current_ranks().writer_first():  # It may render scenes.
        cells = _cells(models, source, plan, renderer, progress)
    if images and not given and not tasks:
        cells = [cell for cell in cells if TASKS[cell.task].ability in ("generate", None)]
    return score(models, cells, plan, Path(out) if out else None, renderer, progress)


@plain_arguments
def write_prompts(
    path: str | Path,
    data: str | Path | Dataset | None = None,
    *,
    run: str | Path | None = None,
    n: int | None = None,
    split: str = "test",
    relations: Sequence[int] | None = None,
) -> dict[str, Any]:
    """Writes the test descriptions as JSON Lines, and returns what `relc eval --prompts --json` prints.

    `data` is by default what `run` was trained on, or else data/clevr.
    """
    plan = Plan(n=n, split=split, relations=_as_tuple(relations), device="cpu")
    cases = prompt_cases(open_dataset(default_data([run] if run else []) if data is None else data), plan)
    if current_ranks().writes:
        write_prompt_file(Path(path), cases)
    return {"prompts": str(path), "n": len(cases)}


def score(
    models: Sequence[EvaluatedModel],
    cells: Sequence[Cell],
    plan: Plan,
    out: Path | None = None,
    renderer: Renderer | None = None,
    progress: Progress = unwatched,
) -> list[dict[str, Any]]:
    """The rows of each model on each cell. Under torchrun, only rank 0 gets them."""
    jobs, ranks = list_jobs(models, cells, plan), current_ranks()
    if not ranks.writes:
        assist_with_jobs(jobs, ranks)
        return []
    judges = Judges()
    if needs_judges(jobs):
        data = next(cell.data for cell in cells if cell.task == CONTROLS)
        off_limits = [source for run in runs_of(models) for source in training_sources(run.name, run.config)]
        off_limits += [SceneSource.of(data, split) for split in dict.fromkeys(("train", plan.split)) if split in data]
        judges = select_judges(data, plan.judges, plan.device, off_limits, renderer, progress)
    with ExitStack() as stack:
        scratch = kept = stack.enter_context(closing(ResultCache()))
        if out:
            kept = stack.enter_context(open_results_folder(out, _folder_settings(models, cells, plan, judges)))
        for model in models:
            model.cache = kept if model.identity else scratch
        with stage(progress, "Evaluating") as report, gathering_not_found():
            results = run_jobs(jobs, judges, plan, report, ranks)
        rows = [row for result in results for row in result.rows]
        if out:
            from relmodel.evaluation.report import render_report  # matplotlib takes a while to import.

            write_results(out, rows, render_report(results))
    return rows


def _cells(
    models: Sequence[EvaluatedModel], data: Path | Dataset, plan: Plan, renderer: Renderer | None, progress: Progress
) -> list[Cell]:
    """The zero-shot task has a data set of its own."""
    cells, others = [], [name for name in plan.tasks if name != ZERO_SHOT_TASK]
    if others or not plan.tasks:
        dataset = open_dataset(data)
        cells += replace(plan, tasks=others).cells(dataset, models)
        for run in runs_of(models):
            check_data(run, dataset, plan.split)
    if ZERO_SHOT_TASK in plan.tasks:
        unseen = zero_shot_scenes(data, [each.vocabulary for each in models], plan, renderer, progress)
        cells += replace(plan, tasks=[ZERO_SHOT_TASK]).cells(unseen)
    return cells


def _folder_settings(
    models: Sequence[EvaluatedModel], cells: Sequence[Cell], plan: Plan, judges: Judges
) -> dict[str, Any]:
    """What a command has to repeat in order to use the same --out. Other changes only miss the cache."""
    return {
        "runs": [each.name for each in models],
        "weights": [each.identity and each.identity["weights"] for each in models],
        "the data's fingerprint": sorted({cell.data.manifest.fingerprint(plan.split) for cell in cells}),
        "split": plan.split,
        "tasks": sorted(set(plan.tasks)),
        "relations": sorted(set(plan.relations)),
        "judges": judges.names,
    }


def _ability_for(tasks: Sequence[str]) -> Ability | None:
    """What the newest run has to be able to do."""
    if not tasks:
        return None
    if set(tasks) == {PROBES}:
        return "retrieve"
    return "ask" if "questions" in tasks else "parse" if "parsing" in tasks else "generate"


def _as_tuple(values: Any) -> tuple:
    """One value stands for a list of one."""
    if values is None:
        return ()
    return (values,) if isinstance(values, str | Path | int) else tuple(values)
