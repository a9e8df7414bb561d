"""Descriptions as data, and their printed form."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from datagen.core.errors import RelcError, require
from datagen.core.predicates import Predicate, default_predicate
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.numbers import ordinal

MAX_ALTERNATIVES = 64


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

    def agrees_with(self, other: "Phrase") -> bool:
        """Whether one object could fit both."""
        return all(own == theirs or None in (own, theirs) for own, theirs in zip(self, other, strict=True))

    def merged(self, other: "Phrase") -> "Phrase":
        """With what only `other` states."""
        return Phrase(*(own or theirs for own, theirs in zip(self, other, strict=True)))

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
        return self.described()

    def described(self, vocabulary: Vocabulary | None = None) -> "Description":
        """A description of this one statement. It needs `vocabulary` to print a world's own predicate."""
        phrases = (self.subject, self.object) if self.object else (self.subject,)
        statement = Statement(0, self.predicate, 1 if self.object else None, self.negated)
        return Description(phrases, (statement,), vocabulary)

    def __str__(self) -> str:
        return str(self.alone)


@dataclass(frozen=True)
class Description:
    """Statements that all have to hold. Each phrase is a different object.

    Phrases stand in the order in which the statements first mention them. With "or" or "between", a description is a
    `Disjunction`; code that goes through `alternatives` handles both.
    """

    phrases: tuple[Phrase, ...]
    statements: tuple[Statement, ...]
    vocabulary: Vocabulary | None = field(default=None, compare=False, repr=False)  # For the predicates' records.

    @classmethod
    def of(
        cls,
        objects: Sequence[SceneObject],
        relations: Sequence[Relation],
        attributes: Sequence[str] = ATTRIBUTES,
        vocabulary: Vocabulary | None = None,
    ) -> "Description":
        """States `relations` of a scene, naming each object by `attributes`."""
        named = list(dict.fromkeys(end for relation in relations for end in (relation.subject, relation.object)))
        return Description(
            tuple(Phrase.of(objects[index], attributes) for index in named),
            tuple(Statement(named.index(a), predicate, named.index(b)) for a, predicate, b in relations),
            vocabulary,
        )

    @staticmethod
    def any_of(alternatives: Iterable["Description"]) -> "Description":
        """The description that holds when one of these does. Phrases that no statement mentions are left out.

        If all alternatives have the same phrases, they get them in the same order.
        """
        options = [each._with_order(each._mentioned()) for given in alternatives for each in given.alternatives]
        first = options[0]
        if all(Counter(each.phrases) == Counter(first.phrases) for each in options):
            keys = _twin_keys(first.phrases)
            options = [each._with_order(list(map(_twin_keys(each.phrases).index, keys))) for each in options]
        distinct = tuple(dict.fromkeys(options))
        require_few_alternatives(len(distinct))
        return distinct[0] if len(distinct) == 1 else Disjunction(distinct)

    @property
    def alternatives(self) -> tuple["Description", ...]:
        """Descriptions without a choice, at least one of which has to hold."""
        return (self,)

    def predicate(self, name: str) -> Predicate:
        """Its record in the vocabulary, or else the default for that name."""
        return predicate_record(name, self.vocabulary)

    @property
    def relations(self) -> tuple[Relation, ...]:
        """The relations that have to hold."""
        return self._relations(negated=False)

    @property
    def denied(self) -> tuple[Relation, ...]:
        """The relations that have to fail."""
        return self._relations(negated=True)

    @property
    def clauses(self) -> tuple[Clause, ...]:
        return tuple(
            Clause(self.phrases[a], predicate, None if b is None else self.phrases[b], negated)
            for a, predicate, b, negated in self.statements
        )

    def plain(self) -> dict[str, Any]:
        """For JSON: `objects` and `relations` as in a data set's row, and `denied` if any relation has to fail."""
        plain = {
            "objects": [asdict(SceneObject(**phrase._asdict())) for phrase in self.phrases],
            "relations": [relation._asdict() for relation in self.relations],
        }
        if self.denied:
            plain["denied"] = [relation._asdict() for relation in self.denied]
        return plain

    def __str__(self) -> str:
        return self._text(Counter())

    def _text(self, introduced: Counter[Phrase]) -> str:
        """`introduced` counts the objects of each phrase that the text has mentioned so far, and is updated."""
        order = self._mentioned()
        keys = dict(zip(order, _twin_keys([self.phrases[index] for index in order]), strict=True))

        def mention(index: int) -> str:
            phrase, number = keys[index]
            if number <= introduced[phrase]:
                return f"the {ordinal(number)} {phrase}" if introduced[phrase] > 1 else f"the {phrase}"
            introduced[phrase] += 1
            if number > 1:
                return f"another {phrase}"
            return f"an {phrase}" if str(phrase)[0] in "aeiou" else f"a {phrase}"

        texts = []
        for place, (a, predicate, b, negated) in enumerate(self.statements):
            if place:  # The comma shows that a lone object does not share its neighbour's relation.
                is_alike = (predicate is None) == (self.statements[place - 1].predicate is None)
                texts.append(" and " if is_alike else ", and ")
            if predicate is None or b is None:
                texts.append(mention(a))
            else:
                texts.append(f"{mention(a)} {'not ' if negated else ''}{self.predicate(predicate).text} {mention(b)}")
        return "".join(texts)

    def _relations(self, negated: bool) -> tuple[Relation, ...]:
        return tuple(
            Relation(a, predicate, b)
            for a, predicate, b, is_denied in self.statements
            if predicate and b is not None and is_denied == negated
        )

    def _mentioned(self) -> list[int]:
        return list(dict.fromkeys(end for a, _, b, _ in self.statements for end in (a, b) if end is not None))

    def _with_order(self, order: list[int]) -> "Description":
        statements = (
            Statement(order.index(a), predicate, None if b is None else order.index(b), negated)
            for a, predicate, b, negated in self.statements
        )
        return Description(tuple(self.phrases[index] for index in order), tuple(statements), self.vocabulary)


class Disjunction(Description):
    """A description with "or" or "between". What assumes a single list of statements raises a `RelcError`."""

    def __init__(self, alternatives: tuple[Description, ...]) -> None:
        self._alternatives = alternatives
        object.__setattr__(self, "vocabulary", alternatives[0].vocabulary)

    @property
    def alternatives(self) -> tuple[Description, ...]:
        return self._alternatives

    @property
    def phrases(self) -> tuple[Phrase, ...]:
        require(
            self._has_shared_phrases,
            "This description has a choice of objects ('or'), which cannot be used here. Give one alternative.",
        )
        return self.alternatives[0].phrases

    @property
    def statements(self) -> tuple[Statement, ...]:
        raise RelcError(
            "This description has a choice ('or' or 'between'), which cannot be used here. Give one alternative."
        )

    def plain(self) -> dict[str, Any]:
        """`alternatives` has each one in full. The other keys have what all share: nothing, if their objects differ."""
        first, *others = self.alternatives
        shared = Description((), ())
        if self._has_shared_phrases:
            common = (each for each in first.statements if all(each in other.statements for other in others))
            shared = Description(first.phrases, tuple(common))
        return shared.plain() | {"alternatives": [each.plain() for each in self.alternatives]}

    @property
    def _has_shared_phrases(self) -> bool:
        return len({each.phrases for each in self.alternatives}) == 1

    def __str__(self) -> str:
        introduced: Counter[Phrase] = Counter()
        return "either " + "; or ".join(each._text(introduced) for each in self.alternatives)

    def __repr__(self) -> str:
        return f"Disjunction({self.alternatives!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Disjunction) and self.alternatives == other.alternatives

    def __hash__(self) -> int:
        return hash(self.alternatives)


class DescriptionText(str):
    """A description's text that keeps its meaning: any model can read it, and ours need not parse it again."""

    meaning: Description

    @classmethod
    def of(cls, meaning: Description) -> "DescriptionText":
        text = cls(meaning)
        text.meaning = meaning
        return text


def predicate_record(name: str, vocabulary: Vocabulary | None) -> Predicate:
    return vocabulary.predicate(name) if vocabulary and name in vocabulary.predicates else default_predicate(name)


def require_few_alternatives(count: int) -> None:
    require(
        count <= MAX_ALTERNATIVES,
        f"A description may have {MAX_ALTERNATIVES} alternatives at most, and each 'or' or 'between' doubles them. "
        "State the order of some objects instead.",
    )


def _twin_keys(phrases: Sequence[Phrase]) -> list[tuple[Phrase, int]]:
    """Each phrase with its number, from 1, among those that equal it."""
    return [(phrase, phrases[: index + 1].count(phrase)) for index, phrase in enumerate(phrases)]


def one_statement(
    objects: Sequence[SceneObject], relations: Sequence[Relation], choice: int, vocabulary: Vocabulary | None = None
) -> Description:
    """Something true of a scene, which has at least one object. `choice` picks it, and may be any number."""
    if relations:
        return Description.of(objects, [relations[choice % len(relations)]], vocabulary=vocabulary)
    return Description((Phrase.of(objects[choice % len(objects)]),), (Statement(0),), vocabulary)


def caption(
    objects: Sequence[SceneObject], relations: Sequence[Relation], choice: int, vocabulary: Vocabulary | None = None
) -> str:
    """The text of `one_statement`. It needs `vocabulary` to print a world's own predicate."""
    return str(one_statement(objects, relations, choice, vocabulary)) if objects else ""
