"""Which relations clearly hold in a held-out scene, and which clearly do not."""

import random
from collections import Counter
from collections.abc import Collection, Sequence

from datagen.core.geometry import leads
from datagen.core.scene import Relation
from datagen.language.description import Phrase
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels


class GroundTruth:
    def __init__(self, scene: Labels, manifest: Manifest) -> None:
        self.scene, self.manifest, self.vocabulary = scene, manifest, manifest.vocabulary
        self._margin = manifest.rules.margin if manifest.rules else 0.0
        self._leads = {}
        if manifest.rules and scene.directions:
            self._leads = leads(scene.objects, scene.directions, manifest.rules, manifest.vocabulary)

    def pick(self, count: int, attributes: Sequence[str], predicates: Collection[str]) -> list[Relation] | None:
        """`count` clear relations with `predicates`, on different pairs of objects that `attributes` identify.

        None if the scene has too few. The choice depends on the scene alone.
        """
        objects = self.scene.objects
        phrases = [Phrase.of(thing, attributes) for thing in objects]
        matches = Counter(index for index, phrase in enumerate(phrases) for thing in objects if phrase.fits(thing))
        usable = [
            relation
            for relation in self.scene.relations
            if relation.predicate in predicates
            and matches[relation.subject] == matches[relation.object] == 1
            and self._is_clear(relation)
        ]
        random.Random(self.scene.id).shuffle(usable)
        by_pair = {frozenset((relation.subject, relation.object)): relation for relation in usable}
        return list(by_pair.values())[:count] if len(by_pair) >= count else None

    def is_derived(self, predicate: str) -> bool:
        """Whether the scene's geometry decides the predicate, so that its labels are complete."""
        return predicate in self._leads

    def false_predicates(self, subject: int, other: int) -> set[str]:
        """Those that are neither true of the ordered pair nor borderline."""
        return {name for name in self.vocabulary.predicates if self.is_false(Relation(subject, name, other))}

    def is_false(self, relation: Relation) -> bool:
        subject, name, other = relation
        if self.is_derived(name):
            return self._leads[name][subject, other] < self._margin - 2 * self._clearance(name)
        listed, record = self._listed(subject, other), self.vocabulary.predicate(name)
        if name in listed:
            return False
        # Labels may leave a geometric relation out, so it is false only where one that excludes it is listed.
        return not record.rule or bool(listed & set(record.excludes))

    def _listed(self, subject: int, other: int) -> set[str | None]:
        """The predicates that the labels give the ordered pair, directly or by their inverses."""
        relations = self.scene.relations
        direct = {name for a, name, b in relations if (a, b) == (subject, other)}
        return {
            self.vocabulary.predicate(name).inverse for a, name, b in relations if (b, a) == (subject, other)
        } | direct

    def _is_clear(self, relation: Relation) -> bool:
        subject, name, other = relation
        return not self.is_derived(name) or self._leads[name][subject, other] >= self._margin + self._clearance(name)

    def _clearance(self, name: str) -> float:
        """How far from its threshold a relation has to be. Sizes are not measured from a picture, and need none."""
        rule = self.vocabulary.predicate(name).rule
        return self._margin if rule and "position" in rule.needs else 0.0
