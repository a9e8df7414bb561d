"""Questions of one form: does the true description of a picture get the lowest energy?"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from datagen.core.description import Description, Worded
from datagen.core.scene import Relation
from datagen.core.vocabulary import ATTRIBUTES, INVERSE
from datagen.store.dataset import Dataset
from datagen.store.rows import Row
from relmodel.evaluation.statements import Truth
from relmodel.model import Model


@dataclass(frozen=True)
class Question:
    row: Row
    attributes: Sequence[str]
    relations: list[Relation]  # The true description.
    rivals: list[tuple[str, ...]]  # The predicates of each false one.

    @property
    def chance(self) -> float:
        return 1 / (1 + len(self.rivals))

    def is_answered_by(self, model: Model, picture: np.ndarray) -> bool:
        """A tie is a miss."""
        true = self._text(tuple(relation.predicate for relation in self.relations))
        # Sorted, so that a candidate's place in the list gives nothing away.
        candidates = sorted([true, *map(self._text, self.rivals)])
        energies = dict(model.retrieve(picture, candidates))
        return all(energies[true] < energies[text] for text in candidates if text != true)

    def _text(self, predicates: tuple[str, ...]) -> str:
        stated = [relation._replace(predicate=name) for relation, name in zip(self.relations, predicates, strict=True)]
        return Worded.of(Description.of(self.row.labels.objects, stated, self.attributes))


@dataclass(frozen=True)
class Ranking:
    """A task that asks such questions."""

    metric: str
    relations: int  # In a description, unless --relations says otherwise.
    attributes: Sequence[str] = ATTRIBUTES
    objects: int | None = None  # Only scenes with this many are asked about.
    flipped_only: bool = False  # The one rival has the first relation inverted. Otherwise every false one competes.

    def questions(self, data: Dataset, split: str, count: int) -> Iterator[Question]:
        """One for each scene that can supply one, in the order of the scenes."""
        for row in data.split(split).rows():
            truth = Truth(row.labels, data.manifest)
            relations = truth.pick(count, self.attributes) if self.objects in (None, len(row.labels.objects)) else None
            if relations and (rivals := self._rivals(truth, relations, data.vocabulary.predicates)):
                yield Question(row, self.attributes, relations, rivals)

    def _rivals(self, truth: Truth, relations: list[Relation], predicates: tuple[str, ...]) -> list[tuple[str, ...]]:
        false = [truth.false_predicates(relation.subject, relation.object) for relation in relations]
        if self.flipped_only:
            first, *rest = (relation.predicate for relation in relations)
            return [(INVERSE[first], *rest)] if INVERSE.get(first) in false[0] else []
        every = itertools.product(predicates, repeat=len(relations))
        return [names for names in every if any(name in wrong for name, wrong in zip(names, false, strict=True))]
