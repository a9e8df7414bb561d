"""What an evaluation asks of a judge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from datagen.core.errors import require
from datagen.core.geometry import RelationRules
from datagen.core.scene import Relation, SceneObject, Vector
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description
from datagen.language.logic import holds

Extents = Mapping[tuple[str | None, str | None], Vector]
"""The half-sizes of an object's bounding box, by its shape and size."""


@dataclass(frozen=True)
class Detections:
    """The objects in a picture, and the relations that follow from them.

    A `position` is rightward, backward and upward in the world's units. A `center` is x and y from 0 to 1, and the
    height above the floor.
    """

    objects: tuple[SceneObject, ...]
    relations: tuple[Relation, ...]
    predicates: frozenset[str]  # Those whose relations were derived. Of the others, nothing is known.
    # A `position` by the camera that was estimated for this picture, from an object's `center` and that of the lowest
    # object of its stack. None if the camera is known.
    locate: Callable[[Vector, Vector], Vector] | None = field(default=None, compare=False, repr=False)

    def relocated(self, objects: Sequence[SceneObject], stacks: Sequence[Sequence[int]]) -> list[SceneObject]:
        """The objects where the detector would put their centres, so that a wrong camera does not look like a move."""
        moved = list(objects)
        for stack in stacks:
            centers = {index: center for index in stack if (center := objects[index].center)}
            if self.locate and centers:
                base = min(centers.values(), key=lambda center: center[2])
                for index, center in centers.items():
                    moved[index] = replace(objects[index], position=self.locate(center, base))
        return moved

    def satisfies(self, description: Description) -> bool:
        unknown = stated_predicates(description) - self.predicates
        require(not unknown, f"The detector cannot judge {', '.join(map(repr, sorted(unknown)))}.")
        return holds(description, self.objects, self.relations)


class ObjectDetector(Protocol):
    def read(
        self,
        pictures: Sequence[np.ndarray],
        rules: RelationRules,
        vocabulary: Vocabulary | None = None,
        extents: Extents | None = None,
    ) -> list[Detections]:
        """For each picture. Relations are derived for the predicates of `vocabulary`, by default the detector's."""


class RelationClassifier(Protocol):
    vocabulary: Vocabulary

    def passes(self, pictures: Sequence[np.ndarray], descriptions: Sequence[Description]) -> list[bool]:
        """Whether each picture passes every statement of its description."""


def stated_predicates(description: Description) -> set[str]:
    return {each.predicate for option in description.alternatives for each in option.statements if each.predicate}


def derivable_predicates(vocabulary: Vocabulary, extents: Extents | None) -> frozenset[str]:
    """Those whose rule needs only what a detector knows: positions, sizes, and extents if they are given."""
    known = {"position", "size", "extent"} if extents else {"position", "size"}
    return frozenset(each.name for each in vocabulary.records if each.rule and set(each.rule.needs) <= known)
