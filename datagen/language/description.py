"""Descriptions as data, and their printed form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import ATTRIBUTES

PREDICATE_TEXT = {"left": "left of", "right": "right of", "front": "in front of"}


class Phrase(NamedTuple):
    """What a description says about one object. None is "not stated"."""

    size: str | None = None
    color: str | None = None
    material: str | None = None
    shape: str | None = None

    @classmethod
    def of(cls, thing: SceneObject, attributes: Sequence[str] = ATTRIBUTES) -> "Phrase":
        return cls(**{attribute: getattr(thing, attribute) for attribute in attributes})

    def fits(self, thing: "SceneObject | Phrase") -> bool:
        return all(value in (None, getattr(thing, name)) for name, value in zip(ATTRIBUTES, self, strict=True))

    def __str__(self) -> str:
        return " ".join(filter(None, (self.size, self.color, self.material, self.shape or "object")))


class Statement(NamedTuple):
    """One object, or two with a relation. The ends are indices into the description's phrases."""

    subject: int
    predicate: str | None = None
    object: int | None = None
    negated: bool = False  # Both objects are there, and the relation fails.


class Clause(NamedTuple):
    """A statement on its own, with its phrases written out: what one energy term is conditioned on."""

    subject: Phrase
    predicate: str | None = None
    object: Phrase | None = None
    negated: bool = False

    @property
    def alone(self) -> "Description":
        phrases = (self.subject, self.object) if self.object else (self.subject,)
        return Description(phrases, (Statement(0, self.predicate, 1 if self.object else None, self.negated),))

    def __str__(self) -> str:
        return str(self.alone)


@dataclass(frozen=True)
class Description:
    """Each phrase is a different object. Phrases stand in the order of their first mention."""

    phrases: tuple[Phrase, ...]
    statements: tuple[Statement, ...]

    @classmethod
    def of(
        cls, objects: Sequence[SceneObject], relations: Sequence[Relation], attributes: Sequence[str] = ATTRIBUTES
    ) -> "Description":
        """States `relations` of a scene, naming each object by `attributes`."""
        named = list(dict.fromkeys(end for relation in relations for end in (relation.subject, relation.object)))
        return cls(
            tuple(Phrase.of(objects[index], attributes) for index in named),
            tuple(Statement(named.index(a), predicate, named.index(b)) for a, predicate, b in relations),
        )

    @property
    def relations(self) -> tuple[Relation, ...]:
        """Those that have to hold."""
        return self._relations(negated=False)

    @property
    def denied(self) -> tuple[Relation, ...]:
        return self._relations(negated=True)

    def _relations(self, negated: bool) -> tuple[Relation, ...]:
        return tuple(
            Relation(a, predicate, b)
            for a, predicate, b, is_denied in self.statements
            if predicate and b is not None and is_denied == negated
        )

    @property
    def clauses(self) -> tuple[Clause, ...]:
        return tuple(
            Clause(self.phrases[a], predicate, None if b is None else self.phrases[b], negated)
            for a, predicate, b, negated in self.statements
        )

    def __str__(self) -> str:
        mentioned: list[int] = []

        def mention(index: int) -> str:
            phrase = self.phrases[index]
            if index in mentioned:
                return f"the {phrase}"
            has_twin = any(self.phrases[other] == phrase for other in mentioned)
            mentioned.append(index)
            return f"{'another' if has_twin else 'an' if str(phrase)[0] in 'aeiou' else 'a'} {phrase}"

        return " and ".join(
            mention(a)
            if predicate is None or b is None
            else f"{mention(a)} {'not ' * negated}{PREDICATE_TEXT.get(predicate, predicate)} {mention(b)}"
            for a, predicate, b, negated in self.statements
        )


class Worded(str):
    """A description's text that remembers its meaning: any model can read it, and ours need not parse it again."""

    meaning: Description

    @classmethod
    def of(cls, meaning: Description) -> "Worded":
        text = cls(meaning)
        text.meaning = meaning
        return text


def one_statement(objects: Sequence[SceneObject], relations: Sequence[Relation], choice: int) -> Description:
    """Something true of a scene, which has at least one object. `choice` picks it, and may be any number."""
    if relations:
        return Description.of(objects, [relations[choice % len(relations)]])
    return Description((Phrase.of(objects[choice % len(objects)]),), (Statement(0),))


def caption(objects: Sequence[SceneObject], relations: Sequence[Relation], choice: int) -> str:
    return str(one_statement(objects, relations, choice)) if objects else ""
