"""`relc reproduce` as a function."""

import logging
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from datagen.core.errors import require, require_choice
from datagen.core.files import claim_folder, read_versioned_json, write_json
from datagen.core.progress import Progress, unwatched
from datagen.core.settings import require_same
from datagen.store.dataset import Dataset, open_dataset
from relmodel.api.reproduction.comparison import Comparison, write_report
from relmodel.api.reproduction.recipe import Recipe, Row
from relmodel.api.reproduction.rows import FORMAT_VERSION, RowRunner, finished_row
from relmodel.api.scenes import PASS_A_RENDERER, Renderer, stored_manifest
from relmodel.api.stages import stage
from relmodel.core.calls import public_call
from relmodel.core.devices import choose_device
from relmodel.core.text import models as text_models
from relmodel.evaluation.metrics.quality import feature_network
from relmodel.evaluation.results_folder import REPORT_NAME
from relmodel.training.checkpoint import has_checkpoint

_WORLDS = ("clevr", "igibson")
_SETTINGS_NAME = "reproduction.json"
_log = logging.getLogger("relc")


class Reproduction(NamedTuple):
    results: list[dict[str, Any]]  # What `relc reproduce --json` prints.
    tables: dict[str, tuple[list[str], list[list[str]]]]  # By world: the headers and lines that it prints otherwise.
    report: Path


class _Job(NamedTuple):
    world: str
    row: Row
    folder: Path


@public_call
def reproduce(
    preset: str | None = None,
    out: str | Path | None = None,
    *,
    worlds: Sequence[str] = (),
    rows: Sequence[str] = (),
    text_model: str | None = None,
    device: str = "auto",
    renderer: Renderer | None = None,
    progress: Progress = unwatched,
) -> Reproduction:
    """Trains and scores the rows that are not finished, and gathers all. The arguments are `relc reproduce`'s options.

    `renderer` is a `datagen.SceneRenderer`. It is needed until the worlds' data sets are rendered.
    """
    recipe, text_model = Recipe.read(), str(text_model or text_models.CLIP)
    preset = preset or ("gpu" if choose_device(device).type == "cuda" else "cpu")
    require_choice("preset", preset, recipe.presets)
    folder = Path(out or Path("reproduction") / preset)
    runner = RowRunner(
        preset=preset, budget=recipe.presets[preset], text_model=text_model, device=device, progress=progress
    )
    # Only a text model that has also seen pictures can rank them.
    known = {name: row for name, row in recipe.rows.items() if row.model or text_models.is_clip(text_model)}
    jobs = _open_jobs(folder, known, worlds, rows)
    _log.info(_plan_text(folder, jobs, runner))
    _fail_early(jobs, runner, renderer)
    with claim_folder(folder, _SETTINGS_NAME):
        asked = {"format_version": FORMAT_VERSION, "preset": preset, "text_model": text_model}
        if (folder / _SETTINGS_NAME).exists():
            require_same(folder, read_versioned_json(folder / _SETTINGS_NAME, FORMAT_VERSION), asked)
        write_json(folder / _SETTINGS_NAME, asked)
    for job in jobs:
        _log.info("\n%s, %s", job.world, job.folder.name)
        runner.run(job.row, _data(job, runner, renderer), job.folder)
        if job is not jobs[-1]:
            _gather(folder, known, runner)
    return _gather(folder, known, runner)


def _open_jobs(folder: Path, known: Mapping[str, Row], worlds: Sequence[str], rows: Sequence[str]) -> list[_Job]:
    worlds = _choices("world", worlds, _WORLDS)
    rows = _choices("row", rows, list(known))
    jobs = (_Job(world, known[name], folder / world / name) for world in worlds for name in rows)
    return [job for job in jobs if not finished_row(job.folder)]


def _choices(what: str, asked: Sequence[str], known: Sequence[str]) -> list[str]:
    """All of `known` if nothing is asked for."""
    names = [name.lower() for name in ([asked] if isinstance(asked, str) else asked or known)]
    for name in names:
        require_choice(what, name, known)
    return list(dict.fromkeys(names))


def _plan_text(folder: Path, jobs: Sequence[_Job], runner: RowRunner) -> str:
    budget, lines = runner.budget, [f"The {runner.preset} preset, into {folder}:"]
    length = f"{budget.minutes:,g} minutes" if budget.minutes else f"{budget.steps} steps"
    scenes = f"{budget.scenes:,}" if budget.scenes else "the paper's number of"
    for world in dict.fromkeys(job.world for job in jobs if not _is_rendered(job)):
        lines.append(f"  {world}: render {scenes} train scenes at {budget.size} px")
    for job in jobs:
        training = f"train for {length}, " if job.row.model else ""
        lines.append(f"  {job.world}, {job.folder.name}: {training}score {budget.n:,} descriptions a cell")
    minutes = sum(budget.minutes or 0 for job in jobs if job.row.model)
    total = f"Training takes {timedelta(minutes=minutes)} at most. Rendering and scoring come on top."
    return "\n".join([*lines, total if jobs else "  Every row is finished."])


def _fail_early(jobs: Sequence[_Job], runner: RowRunner, renderer: Renderer | None) -> None:
    """What has to be downloaded or rendered fails now, and not hours in."""
    require(renderer or all(map(_is_rendered, jobs)), f"The data sets are not rendered yet. {PASS_A_RENDERER}")
    device = choose_device(runner.device)
    if any(job.row.reads_text and not has_checkpoint(job.folder / "run") for job in jobs):
        text_models.text_model(runner.text_model, device)
    if jobs and "quality" in runner.budget.tasks:
        feature_network(device)


def _gather(folder: Path, rows: Mapping[str, Row], runner: RowRunner) -> Reproduction:
    comparisons = [
        Comparison(world, folder / world, rows, runner.budget, runner.text_model)
        for world in _WORLDS
        if (folder / world).is_dir()
    ]
    results = write_report(comparisons, runner.preset, folder)
    return Reproduction(results, {each.world: each.table() for each in comparisons}, folder / REPORT_NAME)


def _is_rendered(job: _Job) -> bool:
    manifest = stored_manifest(job.folder.with_name("data"))
    return bool(manifest and manifest.finished)


def _data(job: _Job, runner: RowRunner, renderer: Renderer | None) -> Dataset:
    folder, budget = job.folder.with_name("data"), runner.budget
    if not renderer or _is_rendered(job):  # Perhaps on another machine: a GPU host often cannot render.
        return open_dataset(folder)
    with stage(runner.progress, f"Rendering {job.world}") as report:
        return renderer.build(job.world, budget.scenes, folder, budget.test_scenes, budget.size, report)
