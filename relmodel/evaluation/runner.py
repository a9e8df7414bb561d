"""Runs each model on each cell of a plan, and turns the tasks' results into rows."""

import itertools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from datagen.core.errors import RelcError, require
from datagen.core.progress import Progress
from relmodel.core.devices import choose_device
from relmodel.core.familiarity import unchecked
from relmodel.core.ranks import Ranks
from relmodel.evaluation.cache import ResultCache
from relmodel.evaluation.cases import Case
from relmodel.evaluation.distributed import Requests, distribute, stop_workers, work
from relmodel.evaluation.evaluated_model import ABILITIES, EvaluatedModel
from relmodel.evaluation.judges import Judges
from relmodel.evaluation.metrics.intervals import not_measured
from relmodel.evaluation.plan import Cell, Plan
from relmodel.evaluation.tasks import CONTROLS, TASKS, Task
from relmodel.evaluation.tasks.context import Example, TaskContext, TaskResult
from relmodel.evaluation.unfamiliar import Finding, check_task, warn_of_findings
from relmodel.training.places import has_positions

REAL_SCENES = "real scenes"  # Stands in the place of a run's name in the controls' rows.
TEXT_ONLY = "text only"  # Likewise, for the control of the probes.
_SAMPLING_SECONDS = 900  # For one model, unless --n is given.
_log = logging.getLogger("relc")


@dataclass(frozen=True)
class Job:
    """One model on one cell."""

    model: EvaluatedModel
    cell: Cell
    skip_reason: str | None
    control: Task | None = None  # It runs in the place of the cell's task.

    @property
    def task(self) -> Task:
        return self.control or TASKS[self.cell.task]

    def requests(self, cases: Sequence[Case]) -> Requests:
        assert self.task.query
        return Requests(cases, partial(self.task.query, self.model))


@dataclass(frozen=True)
class JobResult:
    rows: list[dict[str, Any]]
    examples: list[Example]


def list_jobs(models: Sequence[EvaluatedModel], cells: Sequence[Cell], plan: Plan) -> list[Job]:
    """Each model on each cell, and then the controls: that of the probes, and the judges' if anything is judged.

    A single model that lacks a task's words is refused, if the task was named or no other is left.
    """
    jobs, refusals = [], {}
    for model, cell in itertools.product(models, cells):
        task = TASKS[cell.task]
        if task.ability:
            unreadable = task.unreadable(model.vocabulary, task.words_used(cell.cases, cell.data.vocabulary))
            if unreadable and len(models) == 1:
                refusals[cell.task] = f"The task {cell.task} cannot run: {unreadable}"
            unable = None if model.can(task.ability) else f"the model cannot {ABILITIES[task.ability]}."
            jobs.append(Job(model, cell, unable or unreadable or cell.skip_reason))
    for name, refusal in refusals.items():
        require(name not in plan.tasks and not all(job.skip_reason for job in jobs), refusal)
    for cell in cells:
        if control := TASKS[cell.task].text_only:
            jobs.append(Job(EvaluatedModel(TEXT_ONLY, None), cell, cell.skip_reason, control))
    if CONTROLS in plan.tasks or needs_judges(jobs):
        real = EvaluatedModel(REAL_SCENES, None)
        jobs += [Job(real, cell, cell.skip_reason) for cell in cells if cell.task == CONTROLS]
    return jobs


def needs_judges(jobs: Sequence[Job]) -> bool:
    return any(job.task.judged and not job.skip_reason for job in jobs)


@unchecked()  # `check_task` sees every picture, also those whose answers are in the cache.
def run_jobs(jobs: Sequence[Job], judges: Judges, plan: Plan, progress: Progress, ranks: Ranks) -> list[JobResult]:
    """On rank 0. Each model's `cache` has to be set."""
    models = dict.fromkeys(job.model for job in jobs)
    limits = {model: _affordable_cases(model, jobs, plan, ranks.count) for model in models}
    selections = [_select_cases(job, limits[job.model], judges) for job in jobs]
    done, total = itertools.count(1), sum(len(each.cases) for each in selections)

    def case_done() -> None:
        progress(next(done), total)

    results, findings = [], []
    for number, (job, selection) in enumerate(zip(jobs, selections, strict=True)):
        report: Callable[[], None] = case_done
        if selection.cases and ranks.count > 1 and job.task.query:
            distribute(number, job.requests(selection.cases), job.model.cache, ranks, case_done)
            report = lambda: None  # noqa: E731
        result, found = _run_task(job, selection, judges, plan, report)
        findings += found
        results.append(JobResult(_rows(job, result, judges, plan), result.examples))
    stop_workers(ranks)
    warn_of_findings(findings)
    return results


@unchecked()
def assist_with_jobs(jobs: Sequence[Job], ranks: Ranks) -> None:
    """On every other rank, while rank 0 is in `run_jobs`."""

    def requests_of(number: int, cache: ResultCache) -> Requests:
        jobs[number].model.cache = cache
        return jobs[number].requests(jobs[number].cell.cases)

    work(requests_of, ranks)


@dataclass(frozen=True)
class _Selection:
    cases: list[Case]
    reason: str | None = None  # Why there are no cases, or why some were left out.
    left_out: int = 0


def _select_cases(job: Job, limit: int, judges: Judges) -> _Selection:
    """The cell's cases, without those that this model cannot be given."""
    if job.skip_reason:
        return _Selection([], job.skip_reason)
    if job.cell.task == "similarity" and not judges.detector:
        return _Selection([], "it needs the detector judge.")
    if job.cell.task == "similarity" and not has_positions(job.cell.cases[0].scene):
        return _Selection([], "it needs data with positions.")
    cases = job.cell.cases[:limit] if job.task.makes_pictures else job.cell.cases
    negated = {case.number: case for case in cases if job.task.flips != 0 and case.flipped(job.task.flips).denied}
    if negated:
        try:
            job.requests(cases).query(next(iter(negated.values())))
        except RelcError as error:
            reason = f"the model refuses descriptions with 'not', so n leaves those out. It says: {error}"
            return _Selection([case for case in cases if case.number not in negated], reason, len(negated))
    return _Selection(cases)


def _run_task(
    job: Job, selection: _Selection, judges: Judges, plan: Plan, done: Callable[[], None]
) -> tuple[TaskResult, list[Finding]]:
    if not selection.cases:
        return TaskResult({job.task.metric: not_measured(str(selection.reason))}), []
    context = TaskContext(
        model=job.model,
        cases=selection.cases,
        data=job.cell.data,
        split=plan.split,
        judges=judges,
        device=choose_device(plan.device),
        case_done=done,
    )
    result = job.task.run(context)
    findings, shares = check_task(job.cell.task, context, result.metrics)
    result.metrics.update(shares)
    for numbers in result.metrics.values() if selection.left_out else ():
        numbers["left_out"] = numbers.get("left_out", 0) + selection.left_out
        numbers["note"] = " ".join(filter(None, (numbers.get("note"), selection.reason)))
    return result, findings


def _rows(job: Job, result: TaskResult, judges: Judges, plan: Plan) -> list[dict[str, Any]]:
    shared = {"run": job.model.name, "data": str(job.cell.data.path), "split": plan.split, **job.model.facts}
    if job.task.judged and judges.names:
        shared |= {"judges": judges.names, "judge_versions": judges.versions, "independent": judges.independent}
    return [
        {"task": job.cell.task, "metric": metric, "relations": job.cell.relations, **numbers, **shared}
        for metric, numbers in result.metrics.items()
    ]


def _affordable_cases(model: EvaluatedModel, jobs: Sequence[Job], plan: Plan, ranks: int) -> int:
    """How many descriptions each of the model's cells of pictures gets. Without --n, a slow sampler gets fewer."""
    cells = [job.cell for job in jobs if job.model is model and job.task.makes_pictures and not job.skip_reason]
    if plan.n is not None or not cells:
        return plan.descriptions
    picture_sets = len({(TASKS[cell.task].ability, cell.relations) for cell in cells})  # Tasks share generated ones.
    seconds = model.seconds_to_sample(max(cells, key=lambda cell: cell.relations or 0).cases[0])
    if seconds * picture_sets * plan.descriptions <= _SAMPLING_SECONDS * ranks:
        return plan.descriptions
    count = max(1, int(_SAMPLING_SECONDS * ranks / seconds / picture_sets))
    _log.info("%s takes %.1f s for a picture, so it gets --n %d. Give --n for more.", model.name, seconds, count)
    return count
