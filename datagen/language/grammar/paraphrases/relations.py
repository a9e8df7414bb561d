"""Rules for relations and their denial."""

from datagen.language.grammar.connectives import next_lead, read_joint, read_lead, starts_place
from datagen.language.grammar.function_words import COMMA, Role
from datagen.language.grammar.mentions import is_noun, read_mention, starts_mention
from datagen.language.grammar.paraphrases.matching import (
    PICTURES,
    added,
    ends_noun_phrase,
    starts_statement,
    take_adjectives,
    take_words,
)
from datagen.language.grammar.tokens import Cursor, Token
from datagen.language.synonyms import terms

_COMPARING = terms("relative to, with respect to, compared to, compared with")


def _comparative_adjective(cursor: Cursor) -> list[Token] | None:
    """From "behind a bigger cube" to "behind and smaller than a cube"."""
    start = cursor.at
    if not (cursor.take(Role.RELATION) and cursor.take_if(Role.DETERMINER, "a")):
        return None
    converse = cursor.take(Role.COMPARATIVE)
    cursor.take_if(Role.PUNCTUATION, COMMA)
    if not (converse and cursor.peek(Role.ATTRIBUTE)):
        return None
    ahead = cursor.fork()
    read_mention(ahead)
    if read_joint(ahead).strength <= COMMA and read_mention(ahead) and not next_lead(ahead):
        return None  # A list would share the comparison too.
    relation, article = cursor.tokens[start : start + 2]
    return [relation, added(Role.CONJUNCTION, "and"), added(Role.RELATION, converse), article]


def _stranded_relation(cursor: Cursor) -> list[Token] | None:
    """From "the cube that a sphere sits on" to "the cube on which a sphere sits"."""
    start = cursor.at
    if not (ends_noun_phrase(cursor, skip=-1) and cursor.take(Role.RELATIVE)):
        return None
    if not (cursor.peek(Role.DETERMINER, Role.PRONOUN) and read_mention(cursor) and cursor.peek(Role.VERB)):
        return None
    end = cursor.at + 1
    while not cursor.peek(Role.RELATION) and cursor.take(Role.VERB):
        pass
    if not cursor.take(Role.RELATION) or not (cursor.is_done or cursor.peek(Role.PUNCTUATION, Role.VERB)):
        return None
    return [cursor.tokens[cursor.at - 1], added(Role.RELATIVE), *cursor.tokens[start + 1 : end]]


def _side_of_the_picture(cursor: Cursor) -> list[Token] | None:
    """From "on the left of the picture" to "on the left"."""
    token, name, is_middle = cursor.tokens[cursor.at], cursor.peek(Role.RELATION), cursor.peek(Role.BETWEEN)
    if not (name or is_middle) or token.words[0] not in ("on", "at", "in", "to") or token.words[-1] != "of":
        return None
    cursor.at += 1
    if not take_words(cursor, "the") or not take_words(cursor, *PICTURES):
        return None
    return [Token(token.words[:-1], {Role.SIDE: name} if name else {Role.MIDDLE: True})]


def _relative_to(cursor: Cursor) -> list[Token] | None:
    """From "relative to a cube, a sphere is on the left" to "a cube has a sphere on the left"."""
    if not (starts_statement(cursor) and take_words(cursor, *_COMPARING)):
        return None
    start, landmark = cursor.at, read_mention(cursor)
    comma = cursor.at
    if not (landmark and take_words(cursor, ",") and read_mention(cursor)):
        return None
    named = [*cursor.tokens[start:comma], added(Role.WITH), *cursor.tokens[comma + 1 : cursor.at]]
    is_side = not read_lead(cursor).is_negated and cursor.peek(Role.SIDE) and not starts_mention(cursor.fork(1))
    return named if is_side else None


def _one_on_each_side(cursor: Cursor) -> list[Token] | None:
    """From "a ball on each side of a cube" to "two balls flanking a cube"."""
    follows_with = cursor.peek(Role.WITH, Role.HAVE, skip=-1)
    if not (cursor.take_if(Role.DETERMINER, "a") or cursor.take_if(Role.NUMBER, 1)):
        return None
    named = take_adjectives(cursor)
    if not is_noun(cursor) or not (axis := cursor.peek(Role.EACH_SIDE, skip=1)):
        return None
    noun, sides = cursor.tokens[cursor.at : cursor.at + 2]
    cursor.at += 2
    if "either" in sides.words and not follows_with:
        return None  # It may mean one ball, on the left or on the right.
    pair = [added(Role.NUMBER, 2), *named, noun, Token(sides.words, {Role.AROUND: axis})]
    return pair if sides.words[-1] == "of" else [*pair, added(Role.PRONOUN, "it")]


def _in_between(cursor: Cursor) -> list[Token] | None:
    """From "two cubes and a ball in between" to "two cubes and a ball between them"."""
    token, axis = cursor.tokens[cursor.at], cursor.peek(Role.BETWEEN)
    if not (axis and cursor.take(Role.MIDDLE)) or not (cursor.is_done or cursor.peek(Role.PUNCTUATION)):
        return None
    has_sides = any(Role.SIDE in each.roles for each in cursor.tokens)
    return None if has_sides else [Token(token.words, {Role.BETWEEN: axis}), Token(("them",), {Role.PRONOUN: "they"})]


def _forbidding(cursor: Cursor) -> list[Token] | None:
    """From "do not put the cube near a sphere" to "the cube must not be near a sphere"."""
    if not (starts_statement(cursor) and take_words(cursor, "do") and cursor.take(Role.NOT)):
        return None
    if not take_words(cursor, "put", "place", "position", "set", "let"):
        return None
    start, mention = cursor.at, read_mention(cursor)
    ahead = cursor.fork()
    if not mention or mention.kind not in ("the", "it", "they") or read_lead(ahead).is_negated:
        return None  # "Do not put a cube there" rules out an object.
    named = cursor.tokens[start : cursor.at]
    return [*named, added(Role.VERB, "modal"), added(Role.NOT)] if starts_place(ahead) else None


def _rather_than(cursor: Cursor) -> list[Token] | None:
    """From "behind a cube rather than left of it" to "behind a cube but not left of it"."""
    if not take_words(cursor, "rather than", "instead of") or not starts_place(cursor):
        return None
    return [added(Role.CONJUNCTION, "but"), added(Role.NOT)]


def _nor_is_it(cursor: Cursor) -> list[Token] | None:
    """From "nor is it behind a cube" to "and it is not behind a cube"."""
    if not (cursor.take_if(Role.CONJUNCTION, "nor") and cursor.take(Role.VERB)):
        return None
    start = cursor.at
    if not read_mention(cursor):
        return None
    return [
        added(Role.CONJUNCTION, "and"),
        *cursor.tokens[start : cursor.at],
        cursor.tokens[start - 1],
        added(Role.NOT),
    ]


def _neither_of(cursor: Cursor) -> list[Token] | None:
    """From "neither of the cubes is behind a sphere" to "the cubes are not behind a sphere"."""
    if not (starts_statement(cursor) and take_words(cursor, "neither of")):
        return None
    start, mention = cursor.at, read_mention(cursor)
    named = cursor.tokens[start : cursor.at]
    if not (mention and mention.is_plural and cursor.take(Role.VERB)):
        return None
    return [*named, added(Role.VERB, "modal"), added(Role.NOT)]


RULES = (
    _comparative_adjective,
    _stranded_relation,
    _side_of_the_picture,
    _relative_to,
    _one_on_each_side,
    _in_between,
    _forbidding,
    _rather_than,
    _nor_is_it,
    _neither_of,
)
