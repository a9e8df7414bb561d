"""Rules for words and marks that add nothing to the meaning."""

from datagen.language.grammar.connectives import SIDES, starts_place
from datagen.language.grammar.function_words import COMMA, Role
from datagen.language.grammar.mentions import read_mention, starts_mention
from datagen.language.grammar.paraphrases.matching import PICTURES, ends_noun_phrase, starts_statement, take_words
from datagen.language.grammar.tokens import Cursor, Token
from datagen.language.synonyms import terms

_HEADINGS = terms("look, this is, these are, it has, here")
_IMPERATIVES = terms(
    "get, pick, grab, choose, synthesize, simulate, sketch, drop, insert, pile, stick, given, color, colour"
)
_PLACING = terms("nestled, spaced, placing, ends up, end up")
_BEFORE_OPENERS = terms("we, i, you, here, first, second, third, next, just")
_LONGEST_START = 20  # In tokens: how far back the start of a statement is looked for.


def _heading(cursor: Cursor) -> list[Token] | None:
    """Drops what only opens a text, as in "image red cube", "objects: a cube" and "this is a cube"."""
    if cursor.at:
        return None
    if cursor.tokens[0].words == ("objects",) and take_words(cursor.fork(1), ":"):
        cursor.at += 2
        return []
    is_heading = take_words(cursor, "look at") or take_words(cursor, *PICTURES, *_HEADINGS)
    return [] if is_heading and (starts_mention(cursor) or cursor.peek(Role.PUNCTUATION, Role.OPENER)) else None


def _opening_verb(cursor: Cursor) -> list[Token] | None:
    """From "balance a ball on a cube", "is a cube near a ball" and "have a cube" to "put" and "there is"."""
    token, before = cursor.tokens[cursor.at], cursor.fork()
    if cursor.peek(Role.RELATION, Role.OPENER) or not cursor.take(Role.VERB, Role.HAVE):
        return None
    while before.peek(Role.ADVERB, Role.OPENER, skip=-1):
        before.at -= 1
    is_first = not before.at or (before.peek(Role.PUNCTUATION, skip=-1) or 0) > COMMA
    return [Token(token.words, {Role.OPENER: True})] if is_first and starts_mention(cursor) else None


def _imperative(cursor: Cursor) -> list[Token] | None:
    """From "pick a cube" and "color the cube red" to "take a cube" and "make the cube red"."""
    token = cursor.tokens[cursor.at]
    if cursor.peek(Role.RELATION) or not (starts_statement(cursor) and take_words(cursor, *_IMPERATIVES)):
        return None
    has_object = cursor.peek(Role.DETERMINER, Role.NUMBER, Role.PRONOUN, Role.OPENER)
    return [Token(token.words, {Role.OPENER: True})] if has_object else None


def _before_an_opener(cursor: Cursor) -> list[Token] | None:
    """Drops the first word of "we put a cube" and of "next, put a cube"."""
    if not (starts_statement(cursor) and take_words(cursor, *_BEFORE_OPENERS)):
        return None
    take_words(cursor, ",")
    return [] if cursor.peek(Role.OPENER, Role.ADD) and not cursor.peek(Role.RELATION) else None


def _tower_with(cursor: Cursor) -> list[Token] | None:
    """Drops the start of "a tower with a cube at the bottom and a ball on top", whose sides say it all."""
    if not take_words(cursor, "a tower with", "a stack with", "a row with"):
        return None
    ahead = cursor.fork()
    return [] if read_mention(ahead) and ahead.peek(Role.SIDE) and not starts_mention(ahead.fork(1)) else None


def _the_one(cursor: Cursor) -> list[Token] | None:
    """From "the cube is the one that is on the left" to "the cube is on the left"."""
    if not (cursor.peek(Role.VERB, skip=-1) and take_words(cursor, "the") and cursor.take(Role.ONE)):
        return None
    if not (ends_noun_phrase(cursor, skip=-4) or cursor.peek(Role.PRONOUN, skip=-4)):
        return None
    if cursor.peek(Role.RELATIVE) and cursor.peek(Role.VERB, skip=1):
        cursor.at += 2
    return [] if starts_place(cursor) else None


def _idle_it(cursor: Cursor) -> list[Token] | None:
    """Drops the "it" of "the cube it is left of a sphere" and of "behind the cube it is a sphere"."""
    if not (ends_noun_phrase(cursor, skip=-1) and take_words(cursor, "it") and cursor.peek(Role.VERB) == "singular"):
        return None
    before = cursor.fork(-2)
    while not starts_statement(before) and cursor.at - before.at < _LONGEST_START:
        before.at -= 1
    is_indefinite = cursor.peek(Role.DETERMINER, skip=1) == "a" or cursor.peek(Role.NUMBER, skip=1)
    is_inverted = starts_place(before) and is_indefinite
    return [] if is_inverted or (read_mention(before) and before.at == cursor.at - 1) else None


def _idle_degree(cursor: Cursor) -> list[Token] | None:
    """Drops the first word of "just two cubes" and of "exactly three spheres"."""
    if cursor.peek(Role.NOT, skip=-1) or not take_words(cursor, "just", "exactly"):
        return None
    return [] if cursor.peek(Role.NUMBER, Role.DETERMINER) else None


def _idle_down(cursor: Cursor) -> list[Token] | None:
    """Drops the "down" of "set a ball down behind a cube"."""
    if cursor.peek(Role.RELATION) or not take_words(cursor, "down"):
        return None
    return [] if starts_place(cursor) or cursor.peek(Role.CONJUNCTION) else None


def _idle_verb(cursor: Cursor) -> list[Token] | None:
    """Drops the verb of "a ball nestled between two cubes". In a caption it may be part of the user's predicate."""
    if cursor.peek(Role.RELATION) or not take_words(cursor, *_PLACING):
        return None
    return [] if starts_place(cursor) or cursor.peek(Role.MUTUAL) else None


def _very_big(cursor: Cursor) -> list[Token] | None:
    """Drops the degree of "a really big cube"."""
    if not take_words(cursor, "very", "really", "super"):
        return None
    take_words(cursor, "very", "really")
    return [] if "size" in (cursor.peek(Role.ATTRIBUTE) or ()) else None


def _not_very_far(cursor: Cursor) -> list[Token] | None:
    """Drops the degree of "not very far from". That of "not directly behind" changes what is denied."""
    if not (cursor.peek(Role.NOT, skip=-1) and take_words(cursor, "so", "very", "too", "that")):
        return None
    return [] if cursor.peek(Role.RELATION) and cursor.tokens[cursor.at].words[0] in ("far", "close") else None


def _repeated_far(cursor: Cursor) -> list[Token] | None:
    """Drops the first word of "far, far away from"."""
    if not take_words(cursor, "far"):
        return None
    take_words(cursor, ",")
    return [] if not cursor.is_done and cursor.tokens[cursor.at].words[0] == "far" else None


def _relation_between_commas(cursor: Cursor) -> list[Token] | None:
    """Drops the commas of "left of, and behind, a cube"."""
    start = cursor.fork()
    if not (cursor.peek(Role.RELATION, skip=-1) and take_words(cursor, ",")):
        return None
    if not start.peek(*SIDES, skip=-1):
        return [] if cursor.peek(Role.CONJUNCTION) or starts_mention(cursor) else None
    is_second = start.peek(Role.CONJUNCTION, skip=-2) and start.peek(Role.RELATION, skip=-4)
    return [] if is_second and not start.peek(*SIDES, skip=-4) and starts_mention(cursor) else None


RULES = (
    _heading,
    _opening_verb,
    _imperative,
    _before_an_opener,
    _tower_with,
    _the_one,
    _idle_it,
    _idle_degree,
    _idle_down,
    _idle_verb,
    _very_big,
    _not_very_far,
    _repeated_far,
    _relation_between_commas,
)
