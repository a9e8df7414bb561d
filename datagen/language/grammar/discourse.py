"""The objects that a text has mentioned so far, and which of them a noun phrase refers to."""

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
    attribute_facts,
    require_few_statements,
    stating,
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
    only_names: bool = False  # It relates its subject to nothing else.


class Discourse:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.entities: list[Entity] = []
        self.groups: list[Members] = []  # Those that a number introduced.
        self.clauses: list[Clause] = []
        self.host: Members = ()  # In "a cube with a sphere behind it", the cube.
        self._only_shape = vocabulary.shapes[0] if len(vocabulary.shapes) == 1 else None
        self._history: list[int] = []
        self._is_adding = False

    @property
    def clause(self) -> Clause:
        return self.clauses[-1]

    def begin_clause(self, joint: Joint, is_adding: bool) -> None:
        """After "add", an indefinite phrase is a new object even if it repeats an earlier one."""
        self.clauses.append(Clause(joint))
        self._is_adding = is_adding
        require_few_statements(len(self.clauses))

    def resolve(self, mention: Mention, is_subject: bool, sibling: Members = ()) -> Referent:
        """`sibling` is what the previous noun phrase of the same list refers to."""
        if mention.parts:
            return joined([self.resolve(part, is_subject, sibling) for part in mention.parts])
        count = len(self.entities)
        members = self._members(mention, is_subject, sibling)
        self.clause.mentioned += members
        self.clause.is_distributive |= mention.is_each
        if len(members) == 1:
            self.entities[members[0]].is_singled_out = True
            self._history += members
        # In "one red and the other blue", the adjectives are news.
        is_news = not mention.head and members[0] < count
        news = mention.phrase if is_news else Phrase()
        self.learn(members, news)
        if mention.choices and members[0] < count:
            raise _refusal(mention, "Say 'a' for a new object")
        return Referent(members, stating(attribute_facts(members, news)))

    def learn(self, members: Members, phrase: Phrase) -> None:
        """Notes attributes that are stated after an object's introduction, so that "the red cube" can find it."""
        for member in members:
            self.entities[member].known = self.entities[member].known.merged(phrase)

    def _members(self, mention: Mention, is_subject: bool, sibling: Members) -> Members:
        if mention.kind == "it":
            self.clause.it = self._it(mention, is_subject)
            return (self.clause.it,)
        if mention.kind in ("they", "both", "all") or (
            mention.kind == "the" and mention.is_plural and not mention.head and not any(mention.phrase)
        ):
            return self._they(mention, is_subject)
        if mention.kind == "the other":
            return self._the_other(mention)
        if mention.kind == "the" and (found := self._ordinal(mention) if mention.ordinal else self._the(mention)):
            return found
        if self.clause.is_distributive and mention.kind != "the":
            raise _refusal(mention, "State the relation of each object")
        if member := self._group_member(mention):
            return member
        if mention.count is None:
            raise _refusal(mention, "Say how many there are")
        phrase = self._completed(mention, sibling)
        if mention.kind in ("a", "bare") and not (mention.choices or self._is_adding):
            # A repeated phrase is the same object, except within one statement: "a cube on a cube".
            same = [
                index
                for index, entity in enumerate(self.entities)
                if entity.known == phrase and not entity.mention.choices and index not in self.clause.mentioned
            ]
            if same:
                return (self._only(mention, same),)
        return self._introduce(mention, phrase)

    def _introduce(self, mention: Mention, phrase: Phrase) -> Members:
        start, count = len(self.entities), mention.count or 1
        require_few_statements((start + count) // 2)
        self.entities += [Entity(phrase, phrase, mention, len(self.clauses) - 1, self.host) for _ in range(count)]
        members = tuple(range(start, start + count))
        if count > 1:
            self.groups.append(members)
        return members

    def _completed(self, mention: Mention, sibling: Members) -> Phrase:
        """With the noun that "one" stands for, or that was left out."""
        if mention.head == "noun":
            return mention.phrase
        is_copy = not any(mention.phrase) and not mention.choices
        if not is_copy and (shape := self._only_shape or mention.later_shape):
            return mention.phrase._replace(shape=shape)
        earlier = sibling or self._antecedents(mention)
        is_elliptic = (
            mention.head or mention.kind in ("another", "counted", "the other") or mention.ordinal or self.groups
        )
        if not (earlier and is_elliptic):
            raise _refusal(mention, "Add a noun, or 'object'")
        # "Another one" is like the first in every way; "a blue one" shares only its noun.
        models = {
            self.entities[index].known if is_copy else Phrase(shape=self.entities[index].known.shape)
            for index in earlier
        }
        if len(models) > 1:
            raise self._ambiguous(mention, earlier, "Add a noun")
        return mention.phrase.merged(models.pop())

    def _antecedents(self, mention: Mention) -> Sequence[int]:
        """The objects whose noun "one" may stand for. Where the wording is parallel, those in the same position."""
        clause = self.clause
        if clause.mentioned:  # "A cube left of a red sphere and behind a blue one".
            objects = [index for index in clause.mentioned if index not in clause.subject]
            return objects if objects and clause.mentioned[0] in clause.subject else clause.mentioned
        subject = self.clauses[-2].subject if len(self.clauses) > 1 else ()
        if mention.kind == "another" and len(subject) == 1 and self.entities[subject[0]].mention.kind == "counted":
            return subject  # "One cube is left of a sphere, and another is behind the sphere".
        return self._recent()

    def _the(self, mention: Mention) -> Members:
        """Nothing if no earlier object fits: then it is a new one."""
        phrase = mention.phrase._replace(shape=mention.phrase.shape or mention.later_shape)
        fitting = self._fitting(phrase)
        if not fitting or not mention.is_plural:
            same = [index for index in fitting if self.entities[index].known == phrase and mention.head == "noun"]
            return (self._only(mention, same or fitting),) if fitting else ()
        if len(fitting) < 2 or mention.count not in (None, len(fitting)):
            raise _refusal(mention, f"The description has named {len(fitting)} of them")
        return tuple(fitting)

    def _ordinal(self, mention: Mention) -> Members:
        if mention.head == "noun":
            twins = [index for index, entity in enumerate(self.entities) if entity.phrase == mention.phrase]
            pool = twins if len(twins) > 1 else self._fitting(mention.phrase)
        else:
            pool = list(self.groups[-1]) if self.groups else self._enumerated()
        number = mention.ordinal or 1
        if mention.is_plural or number > len(pool) + (1 if mention.head == "noun" or pool else 0):
            raise _refusal(mention, f"The description has named {len(pool)} of them")
        return tuple(pool[number - 1 : number])

    def _the_other(self, mention: Mention) -> Members:
        if mention.head == "noun" or (mention.head and any(mention.phrase)):
            pool = self._fitting(mention.phrase)
        else:
            pool = list(self.groups[-1]) if self.groups else _unique([*self._recent(), *self.clause.mentioned])
        last = next((index for index in reversed(self._history) if index in pool), None)
        rest = [index for index in pool if not self.entities[index].is_singled_out]
        rest = rest or [index for index in pool if index != last]
        if len(pool) == 1 and mention.count:  # "One cube on top of the other".
            return self._introduce(mention, self._completed(mention, tuple(pool)))
        if last is None or not rest or mention.count not in (None, len(rest)):
            raise self._ambiguous(mention, rest)
        return tuple(rest)

    def _group_member(self, mention: Mention) -> Members:
        """The member of an earlier "two cubes" that "one", "one of them" or "another" picks out, if it does."""
        if mention.is_plural or mention.kind not in ("one of", "counted", "another"):
            return ()
        groups = [group for group in self.groups if self._can_be_member(mention, group)]
        free = [index for index in groups[-1] if not self.entities[index].is_singled_out] if groups else []
        if mention.kind == "another":
            return tuple(free[:1]) if free and len(free) < len(groups[-1]) else ()
        can_be_new = mention.head or (any(mention.phrase) and (self.groups or len(_unique(self._recent())) < 2))
        if not groups and mention.kind == "counted" and can_be_new:
            return ()
        if not free or len(groups) > 1:
            raise _refusal(mention, "Name the object that is meant")
        # After "two cubes left of a sphere", "one behind it" may be a third cube.
        clause = self.clauses[self.entities[free[0]].clause]
        is_clear = mention.kind == "one of" or clause.only_names or len(free) < len(groups[-1])
        if not is_clear and self.clause.joint.conjunction:
            raise _refusal(mention, "Say 'one of them' or 'another'")
        return (free[0],)

    def _can_be_member(self, mention: Mention, group: Members) -> bool:
        first = self.entities[group[0]]
        if mention.kind == "one of":
            return mention.phrase.fits(first.phrase)
        if first.clause == len(self.clauses) - 1:
            return False
        if mention.head == "noun":
            return mention.phrase == first.phrase
        return mention.phrase.agrees_with(first.phrase) and not (mention.head and any(mention.phrase))

    def _it(self, mention: Mention, is_subject: bool) -> int:
        """As a subject, the previous subject. As an object, the only object that it can be."""
        if self.host and not is_subject:
            return self._only(mention, self.host)
        previous = self.clauses[-2] if len(self.clauses) > 1 else Clause(Joint())
        if is_subject:
            subjects = self._recent() if previous.only_names else previous.subject
            inner = [index for index in previous.mentioned if self.entities[index].host]
            return self._only(mention, [*subjects, *inner, *([] if previous.it is None else [previous.it])])
        earlier = self._recent() if previous.it is None else [previous.it]
        options = [index for index in (*earlier, *self.clause.mentioned) if index not in self.clause.subject]
        return self._only(mention, [index for index in options if self.entities[index].is_singled_out])

    def _they(self, mention: Mention, is_subject: bool) -> Members:
        subject = self.clauses[-2].subject if len(self.clauses) > 1 else ()
        recent = [index for index in _unique(self._recent()) if index not in self.clause.subject]
        here = [index for index in _unique(self.clause.mentioned) if index not in self.clause.subject]
        if self.host and not is_subject:
            members = self.host
        elif len(here) > 1:  # "Two cubes near a sphere that is behind them".
            members = tuple(here)
        elif mention.kind == "all" and not self.clause.subject:
            members = tuple(range(len(self.entities)))
            if 1 < len(subject) < len(members) and mention.count is None:
                raise self._ambiguous(mention, members)
        elif len(subject) > 1 and not self.clauses[-2].only_names and (is_subject or mention.count == len(subject)):
            members = subject
        elif len(subject) > 1 and not self.clauses[-2].only_names and len(recent) > len(subject):
            raise self._ambiguous(mention, recent)
        else:
            members = tuple(recent)
            if any(set(group) < set(members) for group in self.groups) and not self.clauses[-2].only_names:
                raise self._ambiguous(mention, recent)
        if len(members) < 2 or mention.count not in (None, len(members)):
            raise _refusal(mention, "Name the objects that are meant")
        return members

    def _recent(self) -> list[int]:
        """The objects of the previous statement. Lone objects count together with what precedes them."""
        recent: list[int] = []
        for clause in reversed(self.clauses[:-1]):
            recent = clause.mentioned + recent
            if not clause.only_names or clause.joint.strength == FULL_STOP:
                break
        return recent

    def _enumerated(self) -> list[int]:
        """What "the first" and "the latter" count: all objects, or nothing if the previous statement lacks some."""
        everything = list(range(len(self.entities)))
        return everything if {*self._recent(), *self.clause.mentioned} == set(everything) else []

    def _fitting(self, phrase: Phrase) -> list[int]:
        return [index for index, entity in enumerate(self.entities) if phrase.fits(entity.known)]

    def _only(self, mention: Mention, options: Iterable[int]) -> int:
        distinct = _unique(options)
        if len(distinct) != 1:
            raise self._ambiguous(mention, distinct)
        return distinct[0]

    def _ambiguous(
        self, mention: Mention, options: Iterable[int], remedy: str = "Name the one that is meant"
    ) -> RelcError:
        names = [str(self.entities[index].known) for index in _unique(options)]
        if len(names) < 2:
            return _refusal(mention, "Name the object that is meant")
        if len(set(names)) == 1:
            return RelcError(f"'{mention.text}' is ambiguous. Say 'the first {names[0]}' or 'another {names[0]}'.")
        return RelcError(f"'{mention.text}' is ambiguous: it could be the {' or the '.join(names[:6])}. {remedy}.")


def _refusal(mention: Mention, remedy: str) -> RelcError:
    return RelcError(f"It is unclear what '{mention.text}' refers to. {remedy}.")


def _unique(indices: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(indices))
