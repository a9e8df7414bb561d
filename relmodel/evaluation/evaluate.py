"""An evaluation from start to end."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from datagen.core.errors import require
from datagen.core.files import claim_folder, read_versioned_json, write_bytes, write_json
from datagen.core.progress import Progress, unwatched
from datagen.core.settings import require_same
from datagen.store.dataset import Dataset, open_dataset
from relmodel.api.judge_selection import Workshop, seat
from relmodel.core.ranks import current_ranks
from relmodel.evaluation.contest import Entry, compete, enter, needs_judges
from relmodel.evaluation.contestant import Contestant
from relmodel.evaluation.memo import Memo
from relmodel.evaluation.panel import Panel
from relmodel.evaluation.plan import Cell, Plan
from relmodel.evaluation.sharing import Errand, assist, dismiss
from relmodel.evaluation.tasks import CONTROLS

FORMAT_VERSION = 1
SETTINGS_NAME, RESULTS_NAME, REPORT_NAME = "evaluation.json", "results.json", "report.html"
_MEMO_NAME = "answers.sqlite"


def evaluate(
    model: Any,
    data: str | Path | Dataset,
    tasks: Sequence[str] | None = None,
    *,
    n: int | None = None,
    split: str = "test",
    relations: Sequence[int] | None = None,
    judges: Sequence[str | Path] | None = None,
    out: str | Path | None = None,
    device: str = "auto",
    progress: Progress = unwatched,
) -> list[dict[str, Any]]:
    """The rows that `relc eval --json` prints. Without `tasks`, it runs all that the model and the data allow.

    `model` is any object with some of the methods of `Model`, or None for the task "judge" alone.
    """
    plan = Plan(
        tasks=_listed(tasks), n=n, split=split, relations=_listed(relations), judges=_listed(judges), device=device
    )
    contestants = [] if model is None and list(plan.tasks) == [CONTROLS] else [Contestant(type(model).__name__, model)]
    is_able = all(any(map(each.can, ("generate", "edit", "rank", "parse", "ask"))) for each in contestants)
    require(is_able, f"{model!r} is no model: it has none of generate, edit, energy, retrieve, parse and ask.")
    cells = plan.cells(open_dataset(data), contestants)
    return compare(contestants, cells, plan, Path(out) if out else None, progress=progress)


def compare(
    contestants: Sequence[Contestant],
    cells: Sequence[Cell],
    plan: Plan,
    out: Path | None = None,
    workshop: Workshop = Workshop(),  # noqa: B008
    progress: Progress = unwatched,
) -> list[dict[str, Any]]:
    """Only the writer among the ranks gets the rows."""
    entries, ranks = enter(contestants, cells, plan), current_ranks()
    if not ranks.writes:
        assist(partial(_errand, entries), ranks)
        return []
    panel = Panel()
    if needs_judges(entries):
        data = next(cell.data for cell in cells if cell.task == CONTROLS)
        panel = seat(data, plan.judges, plan.device, workshop)
    settings = {
        "runs": [each.name for each in contestants],
        "weights": [each.weights for each in contestants],
        "the data's fingerprint": sorted({cell.data.manifest.fingerprint(plan.split) for cell in cells}),
        "split": plan.split,
        "tasks": sorted(set(plan.tasks)),
        "relations": sorted(set(plan.relations)),
        "judges": panel.names,
    }
    with ExitStack() as stack:
        scratch = stack.enter_context(closing(Memo()))
        kept = stack.enter_context(_results_folder(out, settings)) if out else scratch
        for contestant in contestants:
            contestant.memo = kept if contestant.weights else scratch
        outcomes = compete(entries, panel, plan, progress, ranks)
        dismiss(ranks)
        rows = [row for outcome in outcomes for row in outcome.rows]
        if out:
            from relmodel.evaluation.report import render_report  # matplotlib takes a while to import.

            write_bytes(out / RESULTS_NAME, json.dumps({"results": rows}, indent=1).encode() + b"\n")
            write_bytes(out / REPORT_NAME, render_report(outcomes).encode())
    return rows


def _errand(entries: Sequence[Entry], number: int, memo: Memo) -> Errand:
    entries[number].contestant.memo = memo
    return entries[number].errand()


@contextmanager
def _results_folder(folder: Path, settings: dict[str, Any]) -> Iterator[Memo]:
    with claim_folder(folder, SETTINGS_NAME):
        if (folder / SETTINGS_NAME).exists():
            require_same(
                folder, read_versioned_json(folder / SETTINGS_NAME, FORMAT_VERSION).get("settings", {}), settings
            )
        write_json(folder / SETTINGS_NAME, {"format_version": FORMAT_VERSION, "settings": settings})
        with closing(Memo(folder / _MEMO_NAME)) as memo:
            yield memo


def _listed(values: Any) -> tuple:
    """One value stands for a list of one."""
    return (values,) if isinstance(values, str | Path | int) else tuple(values or ())
