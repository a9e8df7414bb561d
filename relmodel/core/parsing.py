"""What an evaluation asks of a parser or an answerer that can do more than `Model.parse` and `Model.ask`."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels

# The protocols of scene graph generation: given the true boxes and labels, the true boxes, or the picture alone.
PROTOCOLS = PREDCLS, SGCLS, SGDET = "predcls", "sgcls", "sgdet"


class ScoredGraph(Protocol):
    """A scene graph with a probability for every triplet."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def objects(self) -> tuple[SceneObject, ...]: ...

    @property
    def confidences(self) -> np.ndarray:
        """(objects,): the probability that each is there, with its label."""

    @property
    def probabilities(self) -> np.ndarray:
        """(subjects, objects, predicates), in the vocabulary's order."""

    def relations(self) -> list[Relation]:
        """Those that the parser takes to be true."""


@runtime_checkable
class TripletScorer(Protocol):
    @property
    def can_parse(self) -> bool:
        """False for an answerer that holds no parser."""

    def scored_graphs(self, pixels: np.ndarray, scene: Labels | None = None) -> Mapping[str, ScoredGraph]:
        """By protocol: SGDet, and given a scene with boxes also SGCls and PredCls."""


@runtime_checkable
class AnswererWithControls(Protocol):
    @property
    def can_parse(self) -> bool:
        """Whether it sees objects' labels, so that `answers_from_labels` applies."""

    def answers(self, pixels: np.ndarray, questions: Sequence[str]) -> list[str]: ...

    def answers_from_labels(self, scene: Labels, questions: Sequence[str]) -> list[str]: ...

    def question_only_answers(self, questions: Sequence[str]) -> list[str]: ...
