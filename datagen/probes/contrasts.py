"""Draws a true caption of a picture together with false ones that differ from it in one way."""

import functools
import random
from collections.abc import Callable, Iterator

from datagen.language.description import Clause, Description, Phrase, Statement
from datagen.probes.facts import Facts, can_be_negated
from datagen.probes.inventory import Inventory

Contrast = tuple[Description, ...]
"""A true caption, and then one or more false ones."""

ARGUMENTS_SWAPPED, MULTIPLE_CHOICE, YES_NO = "arguments_swapped", "multiple_choice", "yes_no"
MAX_CHOICES = 4


class ContrastSampler:
    """For one picture. Each private method makes a contrast of its kind from a true clause, if that is possible."""

    def __init__(self, facts: Facts, inventory: Inventory) -> None:
        self._facts, self._inventory, self._vocabulary = facts, inventory, facts.vocabulary
        phrases = {index: inventory.phrase(facts.labels.objects[index]) for index in facts.visible}
        self._named = {index: phrase for index, phrase in phrases.items() if facts.referent(phrase) == index}
        denied = (each for each in facts.false if can_be_negated(self._vocabulary.predicate(each.predicate)))
        self.clauses = [
            Clause(self._named[a], name, self._named[b], negated)
            for relations, negated in ((facts.true, False), (denied, True))
            for a, name, b in sorted(relations)
            if a in self._named and b in self._named
        ]

    def draw(self, kind: str, rng: random.Random) -> Contrast | None:
        """None if the picture allows no contrast of this kind."""
        if kind == YES_NO:
            drawn = (self.draw(each, rng) for each in rng.sample(_YES_NO_KINDS, len(_YES_NO_KINDS)))
        else:
            drawn = (_BUILDERS[kind](self, each, rng) for each in rng.sample(self.clauses, len(self.clauses)))
        return next(filter(None, drawn), None)

    def _relation_flipped(self, true: Clause, rng: random.Random) -> Contrast | None:
        assert true.predicate
        if can_be_negated(self._vocabulary.predicate(true.predicate)):
            return self._against(true, true._replace(negated=not true.negated))
        opposites = self._vocabulary.opposites(true.predicate)
        return self._against(true, true._replace(predicate=rng.choice(opposites))) if opposites else None

    def _arguments_swapped(self, true: Clause, rng: random.Random) -> Contrast | None:
        return self._against(true, swapped(true))

    def _attributes_swapped(self, true: Clause, rng: random.Random) -> Contrast | None:
        a, b = _ends(true)
        names = [name for name in self._inventory.stated if len({getattr(a, name), getattr(b, name)} - {None}) == 2]
        if not names:
            return None
        name = rng.choice(names)
        new_a, new_b = a._replace(**{name: getattr(b, name)}), b._replace(**{name: getattr(a, name)})
        swaps_arguments = new_a == b and not self._inventory.has_one_shape
        if swaps_arguments or not (self._inventory.has(new_a) and self._inventory.has(new_b)):
            return None
        return self._against(true, true._replace(subject=new_a, object=new_b))

    def _object_replaced(self, true: Clause, rng: random.Random) -> Contrast | None:
        """Only the noun changes, where the split has such an object. Otherwise the whole phrase does."""
        old = rng.choice(_ends(true))
        new = self._absent(lambda each: _differences(each, old) == ("shape",), rng)
        new = new or self._absent(lambda each: each.shape != old.shape or self._inventory.has_one_shape, rng)
        return self._against(true, _replaced(true, old, new)) if new else None

    def _attribute_replaced(self, true: Clause, rng: random.Random) -> Contrast | None:
        old = rng.choice(_ends(true))
        wanted = [(name,) for name in self._inventory.stated if getattr(old, name)]
        new = self._absent(lambda each: _differences(each, old) in wanted and each.count(None) == old.count(None), rng)
        return self._against(true, _replaced(true, old, new)) if new else None

    def _attribute_added(self, true: Clause, rng: random.Random) -> Contrast | None:
        """Both captions gain a word, on different objects, since a longer false caption would give itself away."""
        if not self._inventory.unstated:
            return None
        name = rng.choice(self._inventory.unstated)
        a, b = _ends(true)
        (true_a, false_a), (true_b, false_b) = (self._extended(each, name, rng) for each in (a, b))
        if not (false_a and false_b):
            return None
        if rng.random() < 0.5:
            return self._against(true._replace(subject=true_a), true._replace(object=false_b))
        return self._against(true._replace(object=true_b), true._replace(subject=false_a))

    def _object_added(self, true: Clause, rng: random.Random) -> Contrast | None:
        """Both captions gain an object. Without a third one, they name two objects and no relation."""
        absent = self._absent(bool, rng)
        if absent is None:
            return None
        a, b = _ends(true)
        if others := [each for each in self._named.values() if each not in (a, b)]:
            statements = (Statement(0, true.predicate, 1, true.negated), Statement(2))
            return tuple(Description((a, b, c), statements, self._vocabulary) for c in (rng.choice(others), absent))
        return tuple(Description((a, c), (Statement(0), Statement(1)), self._vocabulary) for c in (b, absent))

    def _multiple_choice(self, true: Clause, rng: random.Random) -> Contrast | None:
        """Wrong subjects are objects of the picture that fail the relation, and then ones that it lacks."""
        if true.negated:
            return None
        wrong = [each for each in self._named.values() if self._facts.decide(true._replace(subject=each)) is False]
        wrong = rng.sample(wrong, min(len(wrong), MAX_CHOICES - 1))
        while len(wrong) < MAX_CHOICES - 1 and (absent := self._absent(lambda each: each not in wrong, rng)):
            wrong.append(absent)
        rng.shuffle(wrong)
        return self._against(true, *(true._replace(subject=each) for each in wrong)) if wrong else None

    def _against(self, true: Clause, *false: Clause) -> Contrast | None:
        if any(self._facts.decide(each) is not False for each in false):
            return None
        return tuple(each.described(self._vocabulary) for each in (true, *false))

    def _absent(self, accepts: Callable[[Phrase], bool], rng: random.Random) -> Phrase | None:
        return self._inventory.draw(lambda each: accepts(each) and self._facts.is_absent(each), rng)

    def _extended(self, phrase: Phrase, name: str, rng: random.Random) -> tuple[Phrase, Phrase | None]:
        """The phrase with its object's value of the attribute `name`, and with another value."""
        own = self._inventory.phrase(next(filter(phrase.fits, self._facts.labels.objects)), name)

        def is_other(each: Phrase) -> bool:
            return _differences(each, own) == (name,) and None not in (getattr(each, name), getattr(own, name))

        return own, self._inventory.draw(is_other, rng, name)


def swapped(clause: Clause) -> Clause:
    subject, other = _ends(clause)
    return clause._replace(subject=other, object=subject)


def reversed_clauses(original: Facts, twin: Facts, clauses: list[Clause]) -> Iterator[Clause]:
    """Those that hold in the original only, and with their ends swapped in the twin only."""
    for clause in clauses:
        verdicts = [facts.decide(each) for facts in (original, twin) for each in (clause, swapped(clause))]
        if verdicts == [True, False, False, True]:
            yield clause


def _ends(clause: Clause) -> tuple[Phrase, Phrase]:
    assert clause.object
    return clause.subject, clause.object


def _replaced(clause: Clause, old: Phrase, new: Phrase) -> Clause:
    return clause._replace(subject=new) if old == clause.subject else clause._replace(object=new)


@functools.lru_cache(65536)
def _differences(first: Phrase, second: Phrase) -> tuple[str, ...]:
    """The names of the attributes in which they differ."""
    return tuple(name for name, a, b in zip(Phrase._fields, first, second, strict=True) if a != b)


_BUILDERS = {
    "relation_flipped": ContrastSampler._relation_flipped,
    ARGUMENTS_SWAPPED: ContrastSampler._arguments_swapped,
    "attributes_swapped": ContrastSampler._attributes_swapped,
    "object_replaced": ContrastSampler._object_replaced,
    "attribute_replaced": ContrastSampler._attribute_replaced,
    "attribute_added": ContrastSampler._attribute_added,
    "object_added": ContrastSampler._object_added,
    MULTIPLE_CHOICE: ContrastSampler._multiple_choice,
}
_YES_NO_KINDS = tuple(_BUILDERS)[:4]
KINDS = (*_BUILDERS, YES_NO)
