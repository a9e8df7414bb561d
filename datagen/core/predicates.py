"""What a predicate means, as one record. Grammar, logic, augmentation, judges, tasks and exports all ask it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Rule:
    """How a predicate follows from geometry. `datagen.core.geometry` evaluates it."""

    kind: Literal["rightward", "backward", "upward", "distance", "volume", "height", "size", "facing"]
    converse: bool = False  # The rule is applied with the subject and the object swapped.
    at_most: float | None = None  # For "distance": between centres, along the floor.
    at_least: float | None = None
    ratio: float | None = None  # For "volume" and "height": the subject's over the object's.
    within: float | None = None  # For "facing": in degrees.
    order: tuple[str, ...] = ()  # For "size": the world's sizes, the smallest first.

    @property
    def needs(self) -> tuple[str, ...]:
        """The fields of a `SceneObject` that it reads."""
        others = {"volume": ("extent",), "height": ("extent",), "size": ("size",), "facing": ("position", "rotation")}
        return others.get(self.kind, ("position",))


@dataclass(frozen=True, kw_only=True)
class Predicate:
    name: str
    words: tuple[str, ...]  # Its phrasings. The first one is printed.
    inverse: str | None = None  # "a P b" means "b inverse a". It is the predicate itself when that is symmetric.
    mirrored: str | None = None  # What it becomes in a mirrored picture. None: that is not known.
    excludes: tuple[str, ...] = ()  # Predicates that are false of "a, b" whenever this one is true of them.
    transitive: bool = False
    rule: Rule | None = None

    @property
    def text(self) -> str:
        return self.words[0]

    @property
    def is_symmetric(self) -> bool:
        return self.inverse == self.name


def _direction(name: str, inverse: str, rule: Rule, *words: str) -> Predicate:
    return Predicate(
        name=name,
        words=words,
        inverse=inverse,
        mirrored=inverse if rule.kind == "rightward" else name,
        excludes=(inverse,),
        transitive=True,
        rule=rule,
    )


def _side(side: str) -> tuple[str, ...]:
    return tuple(
        each.format(side)
        for each in ("{} of", "to the {} of", "on the {} of", "on the {} side of", "to the {} side of")
    )


BUILT_IN = {
    each.name: each
    for each in (
        _direction("left", "right", Rule(kind="rightward", converse=True), *_side("left")),
        _direction("right", "left", Rule(kind="rightward"), *_side("right")),
        _direction("front", "behind", Rule(kind="backward", converse=True), "in front of", "front of"),
        _direction("behind", "front", Rule(kind="backward"), "behind", "in back of"),
        _direction("above", "below", Rule(kind="upward"), "above", "on top of", "on", "over", "atop"),
        _direction("below", "above", Rule(kind="upward", converse=True), "below", "under", "beneath", "underneath"),
    )
}


def default_predicate(name: str) -> Predicate:
    """The record of a predicate that is known only by its name, as in format 1 and in imported data."""
    return BUILT_IN.get(name) or Predicate(name=name, words=(name,))
