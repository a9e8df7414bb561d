"""What may be said of a held-out scene: relations that clearly hold, and predicates that clearly do not."""

import random
from collections import Counter
from collections.abc import Sequence

from datagen.core.geometry import leads
from datagen.core.scene import Relation
from datagen.core.vocabulary import INVERSE
from datagen.language.description import Phrase
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels


class Truth:
    def __init__(self, scene: Labels, manifest: Manifest) -> None:
        self.scene, self.manifest = scene, manifest
        self.predicates = manifest.vocabulary.predicates
        self._margin = manifest.rules.margin if manifest.rules else 0.0
        self._leads = None
        if manifest.rules and scene.directions:
            self._leads = leads(scene.objects, scene.directions, manifest.rules, manifest.vocabulary)

    def pick(self, count: int, attributes: Sequence[str]) -> list[Relation] | None:
        """`count` clear relations on different pairs of objects that `attributes` tell from all others.

        None if the scene has too few. The choice depends on the scene alone.
        """
        objects = self.scene.objects
        phrases = [Phrase.of(thing, attributes) for thing in objects]
        namesakes = Counter(index for index, phrase in enumerate(phrases) for thing in objects if phrase.fits(thing))
        usable = [
            relation
            for relation in self.scene.relations
            if namesakes[relation.subject] == namesakes[relation.object] == 1 and self._is_clear(relation)
        ]
        random.Random(self.scene.id).shuffle(usable)
        by_pair = {frozenset((relation.subject, relation.object)): relation for relation in usable}
        return list(by_pair.values())[:count] if len(by_pair) >= count else None

    def false_predicates(self, subject: int, other: int) -> set[str]:
        """Those that are neither true of the pair nor undecided."""
        if self._leads:
            return {name for name in self.predicates if self._leads[name][subject, other] < -self._margin}
        listed = {name for a, name, b in self.scene.relations if (a, b) == (subject, other)}
        # Without positions, a spatial predicate is known to fail only where its inverse holds.
        return {
            name for name in self.predicates if name not in listed and (name not in INVERSE or INVERSE[name] in listed)
        }

    def _is_clear(self, relation: Relation) -> bool:
        subject, predicate, other = relation
        return not self._leads or self._leads[predicate][subject, other] >= 2 * self._margin
