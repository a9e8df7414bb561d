"""What a task is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import torch

from datagen.store.dataset import Dataset, Split
from relmodel.evaluation.cases import Case
from relmodel.evaluation.contestant import Contestant
from relmodel.evaluation.panel import Panel, Verdict
from relmodel.evaluation.rates import Figure


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One contestant on one task at one number of relations."""

    contestant: Contestant
    cases: list[Case]
    data: Dataset
    scenes: Split
    panel: Panel
    device: torch.device
    tick: Callable[[], None]

    def each_case(self) -> Iterator[Case]:
        """The cases, reporting progress. A task goes through this once."""
        for case in self.cases:
            yield case
            self.tick()


@dataclass(frozen=True)
class Example:
    pictures: list[np.ndarray]  # The judged one is last; an edit's source comes before it.
    verdict: Verdict


@dataclass(frozen=True)
class Scores:
    figures: dict[str, Figure]  # By metric.
    examples: list[Example] = field(default_factory=list)
