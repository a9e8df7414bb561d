"""What a task is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import torch

from datagen.store.dataset import Dataset
from relmodel.evaluation.cases import Case
from relmodel.evaluation.evaluated_model import EvaluatedModel
from relmodel.evaluation.judges import Judges, Verdict
from relmodel.evaluation.metrics.intervals import Estimate


@dataclass(frozen=True, kw_only=True)
class TaskContext:
    """One model on one task at one number of relations."""

    model: EvaluatedModel
    cases: list[Case]
    data: Dataset
    split: str
    judges: Judges
    device: torch.device
    case_done: Callable[[], None]

    def each_case(self) -> Iterator[Case]:
        """Yields the cases and reports progress. A task goes through this once."""
        for case in self.cases:
            yield case
            self.case_done()


@dataclass(frozen=True)
class Example:
    """A pass or a failure for the report."""

    pictures: list[np.ndarray]  # The judged one is last; an edit's source comes before it.
    verdict: Verdict


@dataclass(frozen=True)
class TaskResult:
    metrics: dict[str, Estimate]
    examples: list[Example] = field(default_factory=list)
