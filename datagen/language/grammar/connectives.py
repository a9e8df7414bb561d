"""The words between the parts of a sentence: conjunctions and punctuation, and the verbs that lead to a relation."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from datagen.core.errors import RelcError
from datagen.language.grammar.formulas import Formula, all_of, any_of
from datagen.language.grammar.function_words import COMMA, Role
from datagen.language.grammar.mentions import is_adjective, read_mention, starts_mention
from datagen.language.grammar.tokens import Cursor

SIDES = (Role.SIDE, Role.ITS_SIDE, Role.THEIR_SIDE, Role.MIDDLE)
PLACES = (Role.RELATION, Role.BETWEEN, Role.AROUND, *SIDES)
ARRANGEMENTS = (Role.MUTUAL, Role.GROUPED, Role.ORDER)


class Joint(NamedTuple):
    """What stands between two parts. It is false if that is nothing."""

    conjunction: str | None = None
    strength: int = 0  # Of its punctuation.
    is_colon: bool = False

    def __bool__(self) -> bool:
        return bool(self.conjunction or self.strength)


@dataclass
class Lead:
    """What leads from a noun to what is said of it, such as "which is not standing"."""

    is_relative: bool = False
    verb: str | None = None  # The first finite one: "singular", "plural" or "modal".
    is_negated: bool = False
    is_either: bool = False
    quantifier: str | None = None


class Part(NamedTuple):
    joint: Joint  # Before it.
    is_either: bool
    formula: Formula


def read_joint(cursor: Cursor) -> Joint:
    """Empty statements, as in "a cube, and; a sphere", mean nothing."""
    joint = Joint()
    while True:
        ahead = cursor.fork()
        while ahead.take(Role.ADVERB):
            pass
        if strength := ahead.take(Role.PUNCTUATION):
            is_colon = joint.is_colon or ahead.tokens[ahead.at - 1].words == (":",)
            joint = Joint(joint.conjunction, max(joint.strength, strength), is_colon)
        elif (conjunction := ahead.take(Role.CONJUNCTION)) and joint.conjunction in (None, conjunction):
            joint = joint._replace(conjunction=conjunction)
        else:
            if ahead.is_done and not conjunction:
                cursor.at = ahead.at
            return joint
        cursor.at = ahead.at


def read_lead(cursor: Cursor) -> Lead:
    lead = Lead()
    while True:
        verb = cursor.peek(Role.VERB, Role.HAVE)
        if verb and verb != "participle":
            lead.verb = lead.verb or verb
        if cursor.peek(Role.RELATION) and starts_mention(cursor.fork(1)):
            return lead
        if starts_fronted_relative(cursor):
            lead.is_relative = True
            return lead
        if cursor.peek(Role.RELATIVE) and cursor.peek(Role.VERB, Role.HAVE, Role.ADVERB, skip=1) and not lead.verb:
            lead.is_relative = True
        elif cursor.peek(Role.NOT, Role.NEITHER) and not lead.is_negated:
            lead.is_negated = True
        elif cursor.peek(Role.EITHER):
            lead.is_either = True
        elif cursor.peek(Role.QUANTIFIER) in ("both", "all") and not lead.is_negated:
            lead.quantifier = cursor.peek(Role.QUANTIFIER)
        elif (
            cursor.fork(2).text_since(cursor.at) == "a little" and cursor.peek(*PLACES, skip=2) and not lead.is_negated
        ):
            cursor.at += 1
        elif cursor.peek(Role.DEGREE):
            # "Not directly left" may be left.
            if lead.is_negated or not cursor.peek(*PLACES, Role.MUTUAL, Role.DEGREE, skip=1):
                return lead
        elif not cursor.peek(Role.VERB, Role.ADVERB) or cursor.peek(Role.RELATION):
            return lead
        cursor.at += 1


def starts_fronted_relative(cursor: Cursor) -> bool:
    """As in "a cube behind which stands a sphere"."""
    return bool(cursor.peek(Role.RELATION) and cursor.peek(Role.RELATIVE, skip=1)) and not starts_mention(
        cursor.fork(1)
    )


def starts_genitive(cursor: Cursor) -> bool:
    """As in "to the cube's left"."""
    ahead = cursor.fork()
    return bool(
        ahead.take(Role.TO) and read_mention(ahead) and ahead.take(Role.GENITIVE) and ahead.peek(Role.SIDE_NOUN)
    )


def starts_place(cursor: Cursor) -> bool:
    return bool(cursor.peek(*PLACES)) or starts_genitive(cursor)


def starts_attributes(cursor: Cursor) -> bool:
    """Whether attributes stand here that have no noun of their own."""
    if cursor.peek(Role.MADE_OF):
        return is_adjective(cursor, 1)
    mention = is_adjective(cursor) and read_mention(cursor.fork())
    return bool(mention and mention.is_adjective)


def starts_complement(cursor: Cursor, lead: Lead) -> bool:
    """Whether something that can be said of an object stands here, after `lead`."""
    is_noun = lead.verb and cursor.peek(Role.DETERMINER) == "a"
    roles = (*ARRANGEMENTS, Role.HAVE, Role.WITH, Role.PRESENT)
    return bool(is_noun or cursor.peek(*roles) or starts_place(cursor) or starts_attributes(cursor))


def next_lead(cursor: Cursor) -> Lead | None:
    """The lead of what is said here of the preceding object, if anything is. The cursor stays."""
    ahead = cursor.fork()
    lead = read_lead(ahead)
    return lead if starts_complement(ahead, lead) else None


def next_relative(cursor: Cursor) -> Lead | None:
    """As `next_lead`, for a relative clause, which may follow a comma."""
    lead = next_lead(cursor.fork(1 if cursor.peek(Role.PUNCTUATION) == COMMA else 0))
    return lead if lead and lead.is_relative else None


def combine(parts: Sequence[Part]) -> Formula:
    """Stronger punctuation separates first, and "either ... or" binds tightest. What is still mixed is refused."""
    if len(parts) == 1:
        return parts[0].formula
    strengths = [
        -1 if before.is_either and part.joint == Joint("or") else part.joint.strength
        for before, part in itertools.pairwise(parts)
    ]
    cuts = [index + 1 for index, strength in enumerate(strengths) if strength == max(strengths)]
    is_choice = {parts[cut].joint.conjunction == "or" for cut in cuts}
    starts_late = any(part.is_either for part in parts[1 : cuts[0]])
    if len(is_choice) > 1 or (True in is_choice and starts_late):
        raise RelcError("It is unclear how far 'or' reaches. Put the choice in a sentence of its own, or use 'either'.")
    formulas = (combine(parts[start:end]) for start, end in itertools.pairwise((0, *cuts, len(parts))))
    return any_of(formulas) if True in is_choice else all_of(formulas)
