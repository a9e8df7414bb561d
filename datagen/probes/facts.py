"""What a picture shows beyond doubt: the objects that can be seen, and the relations that also look as they are."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from datagen.core.geometry import leads
from datagen.core.pictures import decode
from datagen.core.predicates import Predicate, Rule
from datagen.core.scene import Relation, SceneObject
from datagen.language.description import Clause, Phrase
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels, Row

_MIN_AREA = 0.002  # Of the square on the picture's shorter side: 100 pixels at 224 px.
_MIN_VISIBLE = 0.5  # Of an amodal mask.
_MIN_GAP = 0.03  # Between two objects on the screen, as a share of the picture's shorter side.
_COVERING_DISTANCE = 0.06  # Without masks, a nearer object whose centre is this close may hide another.
_UNORDERED_RULES = ("distance", "facing")  # That they hold of "a, b" does not make them false of "b, a".

_agree = functools.lru_cache(65536)(Phrase.agrees_with)


class Facts:
    """`true` and `false` are relations between visible objects. A borderline one is in neither."""

    def __init__(self, row: Row, manifest: Manifest) -> None:
        self.labels, self.vocabulary = row.labels, manifest.vocabulary
        self.visible = [index for index in range(len(row.labels.objects)) if _is_visible(row, index)]
        self._phrases = [Phrase.of(thing) for thing in row.labels.objects]
        self._referents: dict[Phrase, int | None] = {}
        self._margin = manifest.rules.margin if manifest.rules else 0.0
        self._leads = {}
        if manifest.rules and row.labels.directions:
            self._leads = leads(row.labels.objects, row.labels.directions, manifest.rules, manifest.vocabulary)
        self.true = set(filter(self._clearly_holds, row.labels.relations))
        self.false = {
            Relation(a, predicate.name, b)
            for a, b in itertools.permutations(self.visible, 2)
            for predicate in self.vocabulary.records
            if self._clearly_fails(a, predicate, b)
        }

    def is_absent(self, phrase: Phrase) -> bool:
        """Whether no object could fit the phrase, hidden ones included. One without a colour might have any."""
        return not self._could_fit(phrase)

    def referent(self, phrase: Phrase) -> int | None:
        """The object that the phrase names, if that can be seen and no other could be meant."""
        if phrase not in self._referents:
            fitting = self._could_fit(phrase)
            is_clear = len(fitting) == 1 and fitting[0] in self.visible and phrase.fits(self._phrases[fitting[0]])
            self._referents[phrase] = fitting[0] if is_clear else None
        return self._referents[phrase]

    def decide(self, clause: Clause) -> bool | None:
        """Whether the clause holds in the picture. None if it is borderline, or if a phrase is ambiguous."""
        assert clause.predicate and clause.object
        a, b = self.referent(clause.subject), self.referent(clause.object)
        if (a is None and not self.is_absent(clause.subject)) or (b is None and not self.is_absent(clause.object)):
            return None
        if a is None or b is None:
            return False
        relation = Relation(a, clause.predicate, b)
        return not clause.negated if relation in self.true else clause.negated if relation in self.false else None

    def _could_fit(self, phrase: Phrase) -> list[int]:
        return [index for index, own in enumerate(self._phrases) if _agree(phrase, own)]

    def _clearly_holds(self, relation: Relation) -> bool:
        a, name, b = relation
        if a not in self.visible or b not in self.visible:
            return False
        rule = self.vocabulary.predicate(name).rule
        if rule is None:
            return True
        is_borderline = name in self._leads and "position" in rule.needs and self._leads[name][a, b] < 2 * self._margin
        subject, other = (self.labels.objects[index] for index in ((b, a) if rule.converse else (a, b)))
        return not is_borderline and _looks_true(rule, subject, other, _MIN_GAP * _side(self.labels))

    def _clearly_fails(self, a: int, predicate: Predicate, b: int) -> bool:
        name, rule = predicate.name, predicate.rule
        if Relation(a, name, b) in self.true:
            return False
        if rule and rule.kind in _UNORDERED_RULES:
            return name in self._leads and self._leads[name][a, b] < 0
        # An object is clearly not left of another only where it is clearly right of it.
        is_reversed = bool(rule or predicate.inverse in predicate.excludes) and Relation(b, name, a) in self.true
        return is_reversed or any(Relation(a, other, b) in self.true for other in predicate.excludes)


def can_be_negated(predicate: Predicate) -> bool:
    """Whether a probe says "not": only of a predicate that neither an opposite nor swapped ends turn false."""
    return bool(predicate.rule and predicate.rule.kind in _UNORDERED_RULES and not predicate.excludes)


def _is_visible(row: Row, index: int) -> bool:
    labels, thing = row.labels, row.labels.objects[index]
    if thing.center is None:
        return False
    x, y, depth = thing.center
    # The box holds only what shows, so it misses the centre of an object that is hidden or cut off beyond it.
    x0, y0, x1, y1 = thing.box or (0, 0, labels.width, labels.height)
    if not (x0 <= x <= x1 and y0 <= y <= y1):
        return False
    if thing.pixels is None:
        nearer = (other.center for other in labels.objects if other.center and other.center[2] < depth)
        return all(math.dist(center[:2], (x, y)) > _COVERING_DISTANCE * _side(labels) for center in nearer)
    whole = np.count_nonzero(decode(row.amodal[index])) if row.amodal else 0
    return thing.pixels >= max(_MIN_AREA * _side(labels) ** 2, _MIN_VISIBLE * whole)


def _looks_true(rule: Rule, subject: SceneObject, other: SceneObject, gap: float) -> bool:
    """Whether the screen agrees with the rule. It ignores `rule.converse`, and `gap` is in pixels."""
    assert subject.center and other.center
    x, y, depth = (own - theirs for own, theirs in zip(subject.center, other.center, strict=True))
    x0, y0, x1, y1 = (own - theirs for own, theirs in zip(_box(subject), _box(other), strict=True))
    match rule.kind:
        case "rightward":
            return x >= gap and min(x0, x1) > 0
        case "backward":  # What is further away stands higher in the picture.
            return depth > 0 and y < 0 and y1 <= -gap
        case "upward":
            return y <= -gap and max(y0, y1) < 0
        case "volume" | "size":
            return (subject.pixels or 0) > (other.pixels or 0) and (x1 - x0) + (y1 - y0) >= gap
        case "height":
            return y1 - y0 >= gap
    return True


def _box(thing: SceneObject) -> Sequence[float]:
    """Without a box, its centre stands for it."""
    assert thing.center
    return thing.box or thing.center[:2] * 2


def _side(labels: Labels) -> int:
    return min(labels.width, labels.height)
