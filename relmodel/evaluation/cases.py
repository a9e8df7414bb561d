"""Test cases: a held-out scene, and some of its true relations."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from datagen.core.pictures import read_picture
from datagen.core.scene import Relation
from datagen.language.description import Description
from datagen.store.rows import Labels
from relmodel.evaluation.ground_truth import GroundTruth


@dataclass(frozen=True)
class Case:
    number: int  # Its index among the cases, which is also its seed.
    truth: GroundTruth
    image: bytes
    relations: list[Relation]
    attributes: Sequence[str]  # What its phrases state.

    @property
    def scene(self) -> Labels:
        return self.truth.scene

    @property
    def id(self) -> str:
        return f"{len(self.relations)}-{self.scene.id:06d}"

    @cached_property
    def digest(self) -> str:
        """Changes with the scene's picture, its labels, and the data's words and rules."""
        labels = repr((self.scene, self.truth.vocabulary, self.truth.manifest.rules))
        return hashlib.sha256(self.image + labels.encode()).hexdigest()

    @property
    def description(self) -> Description:
        return self.describe(self.relations)

    def picture(self) -> np.ndarray:
        return read_picture(self.image)

    def describe(self, relations: Sequence[Relation]) -> Description:
        return Description.of(self.scene.objects, relations, self.attributes, self.truth.vocabulary)

    def flipped(self, count: int | None = None) -> Description:
        """The description with its first `count` relations, by default all, made false of the scene."""
        flips = [self._flip(relation) for relation in self.relations[:count]]
        flips += [(relation, False) for relation in self.relations[len(flips) :]]
        description = self.describe([relation for relation, _ in flips])
        statements = zip(description.statements, flips, strict=True)
        return replace(
            description, statements=tuple(each._replace(negated=negated) for each, (_, negated) in statements)
        )

    def _flip(self, relation: Relation) -> tuple[Relation, bool]:
        """The opposite predicate, or else the ends swapped, or else the relation negated; and whether it is negated."""
        subject, name, other = relation
        vocabulary = self.truth.vocabulary
        if opposites := vocabulary.opposites(name):
            return Relation(subject, opposites[0], other), False
        swapped = Relation(other, name, subject)
        if not vocabulary.predicate(name).is_symmetric and self.truth.is_false(swapped):
            return swapped, False
        return relation, True
