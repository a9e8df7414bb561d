"""The runs that the page offers, each loaded once, and the judges and parsers of their worlds."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from datagen.core.errors import require, require_choice
from datagen.core.geometry import RelationRules
from datagen.core.vocabulary import Vocabulary
from datagen.worlds.catalog import WORLDS, load_config
from relmodel.api.judge_selection import shipped_judges
from relmodel.api.load import choose_run, load_any, usual_run
from relmodel.api.registry import abilities
from relmodel.core.familiarity import unchecked
from relmodel.core.judging import Detections
from relmodel.core.model import TrainedModel
from relmodel.core.run_folder import RunConfig, locate, shipped_runs
from relmodel.judges.detector import Detector
from relmodel.training.spec import Ability

TASKS: dict[Ability, str] = {
    "generate": "generate pictures",
    "edit": "edit pictures",
    "retrieve": "rank descriptions",
    "parse": "find scene graphs",
    "ask": "answer questions",
}


class WorldJudge(NamedTuple):
    name: str
    detector: Detector
    rules: RelationRules
    vocabulary: Vocabulary  # The model's, which may have more relations than the detector's.

    def read(self, pictures: Sequence[np.ndarray]) -> list[Detections]:
        with unchecked():  # The model warns of an unfamiliar picture, and once is enough.
            return self.detector.read(pictures, self.rules, self.vocabulary)


class Models:
    """`runs` has the named ones, then the shipped ones that generate, then the shipped ones that only read."""

    def __init__(self, named: Sequence[str], device: str) -> None:
        self.device = device
        self.config = functools.cache(lambda run: RunConfig.read(locate(run)))
        self.loaded = functools.cache(lambda run: load_any(choose_run(None, run), device))
        self.judge = functools.cache(self._find_judge)
        shipped = [run for run in shipped_runs() if not self.can(run, "judge")]
        self.runs = list(dict.fromkeys([*named, *sorted(shipped, key=lambda run: not self.can(run, "generate"))]))
        self.loaded(self.runs[0])

    def can(self, run: str, ability: Ability) -> bool:
        return ability in abilities(self.config(run))

    def chosen(self, run: str, ability: Ability | None = None) -> TrainedModel:
        """For a name that the browser sent."""
        require_choice("model", str(run), self.runs)
        if ability:
            require(self.can(run, ability), self.lack(run, ability))
        return self.loaded(run)

    def lack(self, run: str, ability: Ability) -> str:
        able = [each for each in self.runs if self.can(each, ability)]
        able.sort(key=lambda each: not self._share_objects(each, run))
        return f"{run} cannot {TASKS[ability]}. Choose another model, such as {able[0]}."

    def reader(self, run: str, ability: Ability) -> str | None:
        """The run itself if it has the ability, or else one that has it and knows the same objects."""
        require_choice("model", str(run), self.runs)
        if self.can(run, ability):
            return run
        candidates = sorted([*self.runs, usual_run(ability)], key=lambda each: each in shipped_runs())
        return next((each for each in candidates if self.can(each, ability) and self._share_objects(each, run)), None)

    def _share_objects(self, run: str, other: str) -> bool:
        return set(self.config(other).vocabulary.shapes) == set(self.config(run).vocabulary.shapes)

    def _find_judge(self, run: str) -> WorldJudge | None:
        data = self.config(run).data
        for name in shipped_judges(data.look) if data.world in WORLDS else ():
            if isinstance(detector := load_any(name, self.device), Detector):
                words = self.loaded(run).vocabulary or detector.vocabulary
                return WorldJudge(name, detector, load_config(data.world).rules, words)
        return None
