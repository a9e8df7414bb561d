"""Runs the cells of a plan for each contestant."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from datagen.core.errors import RelcError
from datagen.core.progress import Progress
from relmodel.core.devices import choose_device
from relmodel.core.ranks import Ranks
from relmodel.evaluation.cases import Case
from relmodel.evaluation.contestant import Contestant
from relmodel.evaluation.panel import Panel
from relmodel.evaluation.plan import Cell, Plan
from relmodel.evaluation.rates import figure
from relmodel.evaluation.sharing import Errand, share_out
from relmodel.evaluation.tasks import CONTROLS, TASKS
from relmodel.evaluation.trial import Example, Scores, Trial

REAL = "real scenes"  # Stands in the table where a run would, beside the controls.
_SAMPLING_SECONDS = 900  # For one model, unless --n is given.
_VERBS = {"generate": "generate pictures", "edit": "edit pictures", "rank": "score pictures"}
_VERBS |= {"parse": "parse pictures", "ask": "answer questions"}
_log = logging.getLogger("relc")


@dataclass(frozen=True)
class Entry:
    """One contestant in one cell."""

    contestant: Contestant
    cell: Cell
    obstacle: str | None

    def errand(self) -> Errand:
        ask = TASKS[self.cell.task].ask
        assert ask
        return Errand(self.cell.cases, partial(ask, self.contestant))


@dataclass(frozen=True)
class Outcome:
    rows: list[dict[str, Any]]
    examples: list[Example]


def enter(contestants: Sequence[Contestant], cells: Sequence[Cell], plan: Plan) -> list[Entry]:
    """Who meets which cell. The controls come last, for the cells in which someone is judged."""
    entries = []
    for contestant, cell in itertools.product(contestants, cells):
        task = TASKS[cell.task]
        if task.ability:
            unreadable = task.unreadable(contestant.vocabulary, cell.data.vocabulary)
            if unreadable and len(contestants) == 1:
                raise RelcError(f"The task {cell.task} cannot run: {unreadable}")
            unable = None if contestant.can(task.ability) else f"the model cannot {_VERBS[task.ability]}."
            entries.append(Entry(contestant, cell, unable or unreadable or cell.obstacle))
    if CONTROLS in plan.tasks or needs_judges(entries):
        entries += [Entry(Contestant(REAL, None), cell, cell.obstacle) for cell in cells if cell.task == CONTROLS]
    return entries


def needs_judges(entries: Sequence[Entry]) -> bool:
    return any(TASKS[entry.cell.task].judged and not entry.obstacle for entry in entries)


def compete(entries: Sequence[Entry], panel: Panel, plan: Plan, progress: Progress, ranks: Ranks) -> list[Outcome]:
    limits = {
        who: _affordable(who, entries, plan, ranks.count)
        for who in dict.fromkeys(entry.contestant for entry in entries)
    }

    def cases(entry: Entry) -> list[Case]:
        limit = limits[entry.contestant] if TASKS[entry.cell.task].samples else None
        return [] if _obstacle(entry, panel) else entry.cell.cases[:limit]

    done, total, outcomes = itertools.count(1), sum(len(cases(entry)) for entry in entries), []

    def tick() -> None:
        progress(next(done), total)

    for number, entry in enumerate(entries):
        cell, task = entry.cell, TASKS[entry.cell.task]
        scores = Scores({task.metric: figure(None, 0) | {"reason": _obstacle(entry, panel)}})
        if cases(entry):
            if is_shared := ranks.count > 1 and task.ask is not None:
                share_out(number, entry.errand()._replace(cases=cases(entry)), entry.contestant.memo, ranks, tick)
            trial = Trial(
                contestant=entry.contestant,
                cases=cases(entry),
                data=cell.data,
                scenes=cell.data[plan.split],
                panel=panel,
                device=choose_device(plan.device),
                tick=(lambda: None) if is_shared else tick,
            )
            scores = task.run(trial)
        context: dict[str, Any] = {"run": entry.contestant.name, "data": str(cell.data.path), "split": plan.split}
        context |= {"text_model": name} if (name := entry.contestant.text_model) else {}
        if task.judged and panel.names:
            context |= {"judges": panel.names, "independent": panel.independent}
        rows = [
            {"task": cell.task, "metric": metric, "relations": cell.relations, **numbers, **context}
            for metric, numbers in scores.figures.items()
        ]
        outcomes.append(Outcome(rows, scores.examples))
    return outcomes


def _obstacle(entry: Entry, panel: Panel) -> str | None:
    is_blind = entry.cell.task == "similarity" and not panel.detector
    return entry.obstacle or ("it needs the detector judge." if is_blind else None)


def _affordable(contestant: Contestant, entries: Sequence[Entry], plan: Plan, ranks: int) -> int:
    """How many descriptions a cell of pictures gets."""
    cells = [e.cell for e in entries if e.contestant is contestant and TASKS[e.cell.task].samples and not e.obstacle]
    if plan.n is not None or not cells:
        return plan.descriptions
    # Tasks that generate share their pictures.
    sets = {(TASKS[cell.task].ability, cell.relations) for cell in cells}
    seconds = contestant.seconds_to_sample(max(cells, key=lambda cell: cell.relations or 0).cases[0])
    if seconds * len(sets) * plan.descriptions <= _SAMPLING_SECONDS * ranks:
        return plan.descriptions
    count = max(1, int(_SAMPLING_SECONDS * ranks / seconds / len(sets)))
    _log.info("%s takes %.1f s for a picture, so it gets --n %d. Give --n for more.", contestant.name, seconds, count)
    return count
