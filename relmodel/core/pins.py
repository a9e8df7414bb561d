"""Pins, which hold the centres of a description's objects at places in the picture."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from datagen.core.errors import RelcError, require
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Description
from datagen.language.logic import ordered_pairs, stacks
from datagen.language.numbers import ordinal, read_ordinal
from datagen.language.synonyms import WORDINGS

Point = tuple[float, float]  # x from the left and y from the top, from 0 to 1.
Pins = str | Sequence[str] | Mapping[str, Sequence[float]]
"""Texts such as "the red cube=0.2,0.6", or {"the red cube": (0.2, 0.6)}."""

_EXAMPLE = '"the red cube=0.2,0.6"'
_SAME_PLACE = 0.02
_STACK_WIDTH = 0.15  # A stack leans, and perspective slants it, by less than this.
# For each rule, the axis of the picture that shows it, the direction, and how far a true pair may show reversed:
# a tall object in front has its centre higher than a low one just behind it.
_SHOWN_AS = {"rightward": (0, 1, 0.0), "upward": (1, -1, 0.0), "backward": (1, -1, 0.05)}


class Pin(NamedTuple):
    phrase: str
    point: Point


class PinnedAlternative(NamedTuple):
    description: Description  # Without a choice.
    points: dict[int, Point]  # By the index of the phrase.


def read_pins(pins: Pins) -> tuple[Pin, ...]:
    if isinstance(pins, Mapping):
        return tuple(_checked_pin(phrase, point, f"{phrase}={point}") for phrase, point in pins.items())
    found = []
    for text in [pins] if isinstance(pins, str) else pins:
        phrase, _, numbers = str(text).rpartition("=")
        found.append(_checked_pin(phrase, re.split(r"\s*,\s*|\s+", numbers.strip(" ()[]")), text))
    return tuple(found)


def pin_alternatives(
    alternatives: Sequence[Description], pins: Sequence[Pin], read: Callable[[str], Description]
) -> list[PinnedAlternative]:
    """Those alternatives that have every pinned object and agree with the pins. If there is none, it says why."""
    references = [_Reference.of(pin.phrase, read, alternatives[0].vocabulary) for pin in pins]
    kept, refusals = [], []
    for description in alternatives:
        named = [reference.find(description) for reference in references]
        points = {index: pin.point for index, pin in zip(named, pins, strict=True) if index is not None}
        if None in named:
            lacking, known = pins[named.index(None)].phrase, _listed(description, range(len(description.phrases)))
            refusals.append(f"--pin: {lacking!r} is not in the description, which has {known}.")
        elif len(points) < len(pins):
            twice = next(index for index in points if named.count(index) > 1)
            raise RelcError(f"--pin: {pin_name(description, twice)} is pinned twice. Give it one place.")
        elif conflict := next(_conflicts(description, points), None):
            refusals.insert(0, f"--pin: {conflict}. Move a pin, or change the description. x runs right and y down.")
        else:
            kept.append(PinnedAlternative(description, points))
    if not kept:
        raise RelcError(refusals[0] + (" No other alternative fits the pins either." if len(refusals) > 1 else ""))
    return kept


def _checked_pin(phrase: str, numbers: Sequence[str | float], given: str) -> Pin:
    wrong_form = f"Cannot read the pin {given!r}. Give an object and its x and y, as in {_EXAMPLE}."
    try:
        x, y = map(float, numbers)
    except (TypeError, ValueError):
        raise RelcError(wrong_form) from None
    require(isinstance(phrase, str) and phrase.strip(), wrong_form)
    require(
        0 <= x <= 1 and 0 <= y <= 1,
        f"The pin {given!r} is outside the picture. x and y run from 0 to 1, from the top left corner.",
    )
    return Pin(phrase.strip(), (x, y))


class _Reference(NamedTuple):
    """A pin's phrase, such as "the second cube", "the top cube" or "the cube on the sphere". It names one object."""

    text: str
    meaning: Description
    number: int | None
    side: str | None  # A predicate that no other fitting object bears to it.

    @classmethod
    def of(cls, text: str, read: Callable[[str], Description], vocabulary: Vocabulary | None) -> "_Reference":
        words = text.lower().split()
        if words[0] in ("the", "a", "an"):
            del words[0]
        if number := read_ordinal(words[0]) if words else None:
            del words[0]
        if side := _side(words, vocabulary) if vocabulary and words else None:
            del words[0]
        if words[-1:] == ["one"]:
            words[-1] = "object"
        try:
            meaning = read(" ".join(["a", *words]))
        except RelcError as error:
            raise RelcError(f"--pin: cannot read {text!r}. {error}") from None
        is_one_object = len(meaning.alternatives) == 1 and (
            len(meaning.phrases) == 1 or all(each.predicate and not each.negated for each in meaning.statements)
        )
        require(is_one_object, f"--pin: {text!r} must name one object. Repeat --pin for each.")
        return cls(text, meaning, number, side)

    def find(self, description: Description) -> int | None:
        """The index of the phrase that it names. "The cube" is a plain cube, if there is one, and else any cube."""
        fitting = [index for index in range(len(description.phrases)) if self._extends([index], description)]
        if self.side:
            pairs = _transitive_closure(ordered_pairs(description.relations, self.side, description.vocabulary))
            fitting = [index for index in fitting if not any((other, index) in pairs for other in fitting)]
        exact = [index for index in fitting if description.phrases[index] == self.meaning.phrases[0]]
        found = exact if len(exact) >= (self.number or 1) else fitting
        if self.number:
            return found[self.number - 1] if self.number <= len(found) else None
        require(len(found) < 2, f"--pin: {self.text!r} fits {_listed(description, found)}. Name one of them.")
        return found[0] if found else None

    def _extends(self, chosen: list[int], description: Description) -> bool:
        """Whether its first objects can be the description's `chosen`, and the rest can be found too."""
        last = len(chosen) - 1
        is_sound = self.meaning.phrases[last].fits(description.phrases[chosen[last]]) and all(
            (chosen[a], chosen[b]) in ordered_pairs(description.relations, name, description.vocabulary)
            for a, name, b in self.meaning.relations
            if max(a, b) == last
        )
        if not is_sound or len(chosen) == len(self.meaning.phrases):
            return is_sound
        others = (index for index in range(len(description.phrases)) if index not in chosen)
        return any(self._extends([*chosen, index], description) for index in others)


def _side(words: Sequence[str], vocabulary: Vocabulary) -> str | None:
    """The predicate behind a first word such as "top" or "leftmost", unless that begins a word of the world."""
    own = {word.split()[0] for name in ATTRIBUTES for word in vocabulary.values(name)}
    for record in vocabulary.records:
        sides = (side.split()[-1] for text in record.words if text in WORDINGS for side in WORDINGS[text].sides)
        if words[0] not in own and words[0].removesuffix("most") in sides:
            return record.name
    return None


def _conflicts(description: Description, points: dict[int, Point]) -> Iterator[str]:
    """What no picture with these centres can show."""
    groups = stacks(len(description.phrases), description.relations, description.vocabulary)
    stack_of = {index: group for group in groups for index in group}
    for a, b in itertools.combinations(points, 2):
        both = f"{pin_name(description, a)} and {pin_name(description, b)}"
        if math.dist(points[a], points[b]) < _SAME_PLACE:
            yield f"{both} are pinned to one place"
        if b in stack_of[a] and abs(points[a][0] - points[b][0]) > _STACK_WIDTH:
            yield f"{both} are in one stack, but are pinned side by side"
    for predicate in map(description.predicate, dict.fromkeys(name for _, name, _ in description.relations)):
        if not predicate.rule or predicate.rule.kind not in _SHOWN_AS:
            continue
        axis, direction, slack = _SHOWN_AS[predicate.rule.kind]
        direction = -direction if predicate.rule.converse else direction
        for a, b in _transitive_closure(ordered_pairs(description.relations, predicate.name, description.vocabulary)):
            # The top of a stack in front may show higher than what is behind it.
            may_be_raised = predicate.rule.kind == "backward" and len(stack_of[a] + stack_of[b]) > 2
            if {a, b} <= points.keys() and not may_be_raised:
                lead = direction * (points[a][axis] - points[b][axis])
                if lead <= -slack:
                    stated = f"{pin_name(description, a)} {predicate.text} {pin_name(description, b)}"
                    yield f"the description puts {stated}, and the pins do not"


def _transitive_closure(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    closed = set(pairs)
    while new := {(a, d) for a, b in closed for c, d in pairs if b == c} - closed:
        closed |= new
    return sorted(closed)


def pin_name(description: Description, index: int) -> str:
    """A phrase by which a pin names this object."""
    phrase = description.phrases[index]
    if description.phrases.count(phrase) == 1:
        return f"the {phrase}"
    return f"the {ordinal(description.phrases[: index + 1].count(phrase))} {phrase}"


def _listed(description: Description, indices: Sequence[int]) -> str:
    return ", ".join(repr(pin_name(description, index)) for index in indices)
