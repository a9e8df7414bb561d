"""The options of an evaluation, and the cells of the table that follow from them."""

import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from datagen.core.errors import RelcError, require, require_choice, require_range
from datagen.probes.probe_set import NEEDS, require_places, scene_of
from datagen.store.dataset import Dataset
from relmodel.core.devices import choose_device
from relmodel.evaluation.cases import Case
from relmodel.evaluation.evaluated_model import MAX_DESCRIPTIONS, EvaluatedModel
from relmodel.evaluation.metrics.quality import feature_network
from relmodel.evaluation.tasks import CONTROLS, PROBES, TASKS, ZERO_SHOT_TASK, ZERO_SHOT_WORLD, ranking

DEFAULT_DESCRIPTIONS, MAX_RELATIONS, MAX_CANDIDATES = 500, 20, 10_000
_NEEDS = {
    "parsing": "objects with boxes or centres",
    "questions": "questions, or the positions to make them from",
    PROBES: NEEDS,
}
_log = logging.getLogger("relc")


@dataclass(frozen=True)
class Cell:
    """A cell of the table of results: one task at one number of relations, with its test cases."""

    task: str
    relations: int | None  # None: whole scenes.
    data: Dataset
    cases: list[Case] = field(default_factory=list)
    skip_reason: str | None = None  # Why it has no cases.

    @property
    def size(self) -> int:
        """As --n counts it. Probes take all views and twins of a scene as one."""
        return len({scene_of(case.scene) for case in self.cases} if self.task == PROBES else self.cases)


@dataclass(frozen=True, kw_only=True)
class Plan:
    tasks: Sequence[str] = ()  # Empty: all that the data allows.
    n: int | None = None  # None: the default number, or fewer for a slow sampler.
    split: str = "test"
    relations: Sequence[int] = ()
    judges: Sequence[str | Path] = ()
    device: str = "auto"

    def __post_init__(self) -> None:
        require_range("--n", self.descriptions, 1, MAX_DESCRIPTIONS)
        for count in self.relations:
            require_range("--relations", count, 1, MAX_RELATIONS)
        for name in self.tasks:
            require_choice("task", name, TASKS)
        most = max(self.relations, default=0)
        require(ZERO_SHOT_TASK not in self.tasks or most <= 3, "zero-shot has 3 relations at most.")

    @property
    def descriptions(self) -> int:
        return DEFAULT_DESCRIPTIONS if self.n is None else self.n

    def cells(self, data: Dataset, models: Sequence[EvaluatedModel] = ()) -> list[Cell]:
        """A cell for each task and number of relations. A task that was asked for by name has to be possible."""
        data.split(self.split)
        names = list(self.tasks or _default_tasks(data, models))
        if any(TASKS[name].judged for name in names):
            names.append(CONTROLS)
        cells = []
        for name in dict.fromkeys(names):
            default = TASKS[name].relations
            counts: Sequence[int | None] = (self.relations or default) if default else [None]
            row = [self._cell(name, count, data) for count in dict.fromkeys(counts)]
            if name in self.tasks and all(cell.skip_reason for cell in row):
                raise RelcError(f"The task {name} cannot run: {row[0].skip_reason}")
            cells += row
        if short := [cell.size for cell in cells if 0 < cell.size < self.descriptions]:
            _log.info("The scenes run out: some tasks have n = %d, not %d.", min(short), self.descriptions)
        return cells

    def _cell(self, name: str, count: int | None, data: Dataset) -> Cell:
        cell = functools.partial(Cell, name, count, data)
        try:
            self._require_suitable(name, count, data)
        except RelcError as error:
            return cell(skip_reason=str(error))
        cases = TASKS[name].cases(data, self.split, count, self.descriptions)
        wanted = _NEEDS.get(name) or ("1 suitable relation" if count == 1 else f"{count} suitable relations")
        return cell(cases, None if cases else f"no {self.split} scene of {data.path} has {wanted}.")

    def _require_suitable(self, name: str, count: int | None, data: Dataset) -> None:
        world = data.manifest.world
        if name == ZERO_SHOT_TASK:
            require(world == ZERO_SHOT_WORLD, f"it needs the {ZERO_SHOT_WORLD} world, and {data.path} holds {world}.")
        if TASKS[name].judged:
            require(world != ZERO_SHOT_WORLD, f"no judge is ever trained on {ZERO_SHOT_WORLD}.")
        if count and TASKS[name].run is ranking.retrieval:
            fits = len(data.vocabulary.predicates) ** count <= MAX_CANDIDATES
            require(fits, f"{count} relations make more than {MAX_CANDIDATES:,} candidates. Lower --relations.")
        if name == PROBES:
            require_places(data, self.split)
        if name == "quality":
            feature_network(choose_device(self.device))


def _default_tasks(data: Dataset, models: Sequence[EvaluatedModel]) -> list[str]:
    """The tasks on whole scenes that a model can do, and those on descriptions unless all models only read pictures."""
    reading = [
        name
        for name, task in TASKS.items()
        if not task.relations and name != PROBES and any(each.can(str(task.ability)) for each in models)
    ]
    if reading and not any(each.can(ability) for each in models for ability in ("generate", "edit", "rank")):
        return reading
    is_zero_shot = data.manifest.world == ZERO_SHOT_WORLD
    return [
        name for name, task in TASKS.items() if task.relations and (name == ZERO_SHOT_TASK) == is_zero_shot
    ] + reading
