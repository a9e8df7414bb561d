"""Test descriptions: some true relations of a held-out scene."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from datagen.core.pictures import read_picture
from datagen.core.scene import Relation
from datagen.core.vocabulary import INVERSE
from datagen.language.description import Description
from datagen.store.rows import Labels
from relmodel.evaluation.statements import Truth


@dataclass(frozen=True)
class Case:
    number: int  # Its place among the cases, and so its seed.
    truth: Truth
    image: bytes
    relations: list[Relation]
    attributes: Sequence[str]  # What its phrases state.

    @property
    def scene(self) -> Labels:
        return self.truth.scene

    @property
    def id(self) -> str:
        return f"{len(self.relations)}-{self.scene.id:06d}"

    @property
    def description(self) -> Description:
        return self.stating(self.relations)

    def picture(self) -> np.ndarray:
        return read_picture(self.image)

    def stating(self, relations: Sequence[Relation]) -> Description:
        return Description.of(self.scene.objects, relations, self.attributes)

    def reversing(self, count: int) -> Description:
        """With the first `count` relations turned round. Turning all of them mirrors the scene, so that can hold."""
        turned = [
            Relation(a, INVERSE[name], b) if INVERSE.get(name) in self.truth.predicates else Relation(b, name, a)
            for a, name, b in self.relations[:count]
        ]
        return self.stating([*turned, *self.relations[count:]])
