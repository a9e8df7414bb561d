"""The objects and statements that a text has had so far."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from datagen.core.errors import RelcError
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Phrase
from datagen.language.grammar.connectives import Joint
from datagen.language.grammar.formulas import (
    Formula,
    Members,
    all_of,
    require_few_statements,
)
from datagen.language.grammar.function_words import FULL_STOP
from datagen.language.grammar.mentions import Mention


class Referent(NamedTuple):
    members: Members
    formula: Formula  # What the noun phrase itself states of them.


def joined(referents: Sequence[Referent]) -> Referent:
    members = tuple(member for each in referents for member in each.members)
    return Referent(members, all_of(each.formula for each in referents))


@dataclass
class Entity:
    phrase: Phrase  # As it was introduced.
    known: Phrase  # With the attributes that were stated later.
    mention: Mention
    clause: int
    host: Members
    is_singled_out: bool = False  # False for a member of "three cubes" until the text speaks of it alone.


@dataclass
class Clause:
    joint: Joint  # Before it.
    mentioned: list[int] = field(default_factory=list)
    subject: Members = ()
    it: int | None = None
    is_distributive: bool = False  # After "each of", "a sphere" may be one for each.
    has_choice: bool = False  # Of objects: not all that it mentions are there.
    has_complement: bool = True  # Something is said of its subject.
    only_names: bool = False  # It relates its subject to nothing else.


class Discourse:
    def __init__(self, vocabulary: Vocabulary, has_articles: bool) -> None:
        self.has_articles = has_articles  # Anywhere in the text.
        self.entities: list[Entity] = []
        self.groups: list[Members] = []  # Those that a number introduced.
        self.clauses: list[Clause] = []
        self.host: Members = ()  # In "a cube with a sphere behind it", the cube.
        self.only_shape = vocabulary.shapes[0] if len(vocabulary.shapes) == 1 else None
        self.history: list[int] = []
        self.is_adding = False  # Then an indefinite phrase is a new object even if it repeats an earlier one.

    @property
    def clause(self) -> Clause:
        return self.clauses[-1]

    def begin_clause(self, joint: Joint, is_adding: bool) -> None:
        self.clauses.append(Clause(joint))
        self.is_adding = is_adding
        require_few_statements(len(self.clauses))

    def learn(self, members: Members, phrase: Phrase) -> None:
        """Notes attributes that are stated after an object's introduction, so that "the red cube" can find it."""
        for member in members:
            self.entities[member].known = self.entities[member].known.merged(phrase)

    def introduce(self, mention: Mention, phrase: Phrase) -> Members:
        start, count = len(self.entities), mention.count or 1
        require_few_statements((start + count) // 2)
        self.entities += [Entity(phrase, phrase, mention, len(self.clauses) - 1, self.host) for _ in range(count)]
        members = tuple(range(start, start + count))
        if count > 1:
            self.groups.append(members)
        return members

    def recent(self) -> list[int]:
        """The objects of the previous statement. Lone objects count together with what precedes them."""
        recent: list[int] = []
        for clause in reversed(self.clauses[:-1]):
            recent = clause.mentioned + recent
            if not clause.only_names or clause.joint.strength == FULL_STOP:
                break
        return recent

    def is_earlier(self, members: Members) -> bool:
        """Whether they were introduced before this statement."""
        return self.entities[members[0]].clause < len(self.clauses) - 1

    def fitting(self, phrase: Phrase) -> list[int]:
        return [index for index, entity in enumerate(self.entities) if phrase.fits(entity.known)]

    def only(self, mention: Mention, options: Iterable[int]) -> int:
        distinct = unique(options)
        if len(distinct) != 1:
            raise self.ambiguous(mention, distinct)
        return distinct[0]

    def ambiguous(
        self, mention: Mention, options: Iterable[int], remedy: str = "Name the one that is meant"
    ) -> RelcError:
        names = [str(self.entities[index].known) for index in unique(options)]
        if len(names) < 2:
            return refusal(mention, "Name the object that is meant")
        if len(set(names)) == 1:
            return RelcError(f"'{mention.text}' is ambiguous. Say 'the first {names[0]}' or 'another {names[0]}'.")
        return RelcError(f"'{mention.text}' is ambiguous: it could be the {' or the '.join(names[:6])}. {remedy}.")


def refusal(mention: Mention, remedy: str) -> RelcError:
    return RelcError(f"It is unclear what '{mention.text}' refers to. {remedy}.")


def unique(indices: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(indices))
