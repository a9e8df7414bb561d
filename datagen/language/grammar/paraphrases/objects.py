"""Rules for objects and their attributes."""

from datagen.language.grammar.connectives import starts_attributes
from datagen.language.grammar.function_words import COMMA, SEMICOLON, Role
from datagen.language.grammar.mentions import is_adjective, is_noun, read_mention
from datagen.language.grammar.paraphrases.matching import (
    added,
    starts_statement,
    take_adjectives,
    take_words,
)
from datagen.language.grammar.tokens import Cursor, Token
from datagen.language.synonyms import terms

_PROPERTIES = terms("color, colour, size, material, finish, surface, texture, look, appearance")
_LIST_ROLES = {Role.DETERMINER, Role.NUMBER, Role.ATTRIBUTE, Role.CONJUNCTION, Role.PUNCTUATION}


def _named_property(cursor: Cursor) -> list[Token] | None:
    """From "has a red color" to "is red", and from "with a shiny finish" or "of color red" to "made of"."""
    if cursor.peek(Role.RELATION) and not cursor.peek(Role.MADE_OF):
        return None
    has = cursor.take(Role.HAVE)
    if not (has or cursor.take(Role.WITH, Role.MADE_OF)):
        return None
    cursor.take(Role.DETERMINER)
    is_named = take_words(cursor, *_PROPERTIES)
    adjectives = take_adjectives(cursor)
    if not adjectives or not (is_named or take_words(cursor, *_PROPERTIES)):
        return None
    return [added(Role.VERB, "modal") if has else added(Role.MADE_OF), *adjectives]


def _from_a_material(cursor: Cursor) -> list[Token] | None:
    """From "is from rubber" to "is made of rubber"."""
    if cursor.peek(Role.RELATION) or not take_words(cursor, "from"):
        return None
    return [Token(("from",), {Role.MADE_OF: True})] if starts_attributes(cursor) else None


def _adjectives_in_brackets(cursor: Cursor) -> list[Token] | None:
    """From "a cube (red, metal)" to "a cube made of red metal"."""
    if not is_noun(cursor, skip=-1) or not take_words(cursor, "("):
        return None
    adjectives = take_adjectives(cursor)
    while adjectives and take_words(cursor, ",", "and") and is_adjective(cursor):
        adjectives += take_adjectives(cursor)
    names = [name for token in adjectives for name in token.roles[Role.ATTRIBUTE]]
    if len(set(names)) < len(names):
        return None  # "Two cubes (red and blue)" lists their members.
    return [added(Role.MADE_OF), *adjectives] if adjectives and take_words(cursor, ")") else None


def _each_before_attributes(cursor: Cursor) -> list[Token] | None:
    """From "each made of rubber" to "all made of rubber". Before a relation, "each" may give each its own object."""
    if not take_words(cursor, "each"):
        return None
    return [Token(("each",), {Role.QUANTIFIER: "all"})] if starts_attributes(cursor) else None


def _one_that_is(cursor: Cursor) -> list[Token] | None:
    """From "left of one that is blue" to "left of a blue one"."""
    if not (cursor.peek(Role.RELATION, skip=-1) and cursor.take(Role.ONE)):
        return None
    if cursor.take(Role.RELATIVE) and cursor.take_if(Role.VERB, "singular") and starts_attributes(cursor):
        cursor.take(Role.MADE_OF)
        return [added(Role.DETERMINER, "a"), *take_adjectives(cursor), Token(("one",), {Role.ONE: True})]
    return None


def _member_by_side(cursor: Cursor) -> list[Token] | None:
    """From "the left one" to "one of them on the left". A second "the left one" would become another member."""
    if not (sides := cursor.peek(Role.MEMBER_AT)) or _is_repeated(cursor):
        return None
    token = cursor.tokens[cursor.at]
    cursor.at += 1
    member = [Token(token.words, {Role.NUMBER: 1}), added(Role.OF), added(Role.PRONOUN, "they")]
    return [*member, Token(token.words, sides)] if starts_statement(cursor.fork(-1)) else None


def _of_which(cursor: Cursor) -> list[Token] | None:
    """From "both of which" to "which", and from "one of which" to "one of them"."""
    is_all = cursor.take(Role.QUANTIFIER)
    if not (is_all or cursor.take(Role.NUMBER)) or not take_words(cursor, "of which"):
        return None
    number, of, which = cursor.tokens[cursor.at - 3 : cursor.at]
    return [which] if is_all else [number, of, Token(which.words, {Role.PRONOUN: "they"})]


def _of_the_two(cursor: Cursor) -> list[Token] | None:
    """From "of the two cubes, the red one ..." to "two cubes: the red one ..."."""
    if cursor.at or not (take_words(cursor, "of the") and cursor.peek(Role.NUMBER) and read_mention(cursor)):
        return None
    named = cursor.tokens[2 : cursor.at]
    return [*named, Token((":",), {Role.PUNCTUATION: SEMICOLON})] if take_words(cursor, ",") else None


def _that_as_a_pronoun(cursor: Cursor) -> list[Token] | None:
    """From "on top of that" to "on top of it"."""
    if not (cursor.peek(Role.RELATION, skip=-1) and take_words(cursor, "that")):
        return None
    is_alone = cursor.is_done or cursor.peek(Role.PUNCTUATION, Role.CONJUNCTION, Role.VERB, Role.OPENER)
    return [Token(("that",), {Role.PRONOUN: "it"})] if is_alone else None


def _one_of_each(cursor: Cursor) -> list[Token] | None:
    """From "one red one blue cube" to "a red and a blue cube"."""
    if not (starts_statement(cursor) and take_words(cursor, "one")):
        return None
    first = take_adjectives(cursor)
    if not (first and take_words(cursor, "one") and is_adjective(cursor)):
        return None
    article = added(Role.DETERMINER, "a")
    return [article, *first, added(Role.CONJUNCTION, "and"), article]


def _list_without_commas(cursor: Cursor) -> list[Token] | None:
    """From "a cube a ball and a can" to "a cube, a ball and a can", where the text is nothing but that list."""
    if cursor.at or not all(_LIST_ROLES & token.roles.keys() for token in cursor.tokens):
        return None
    # In "a cube a ball", a relation may be missing.
    has_and = any(token.roles.get(Role.CONJUNCTION) == "and" for token in cursor.tokens)
    listed = list[Token]()
    while not cursor.is_done:
        noun = cursor.fork()
        is_counted = noun.take(Role.NUMBER)
        noun.take(Role.DETERMINER)
        take_adjectives(noun)
        if (has_and or is_counted) and is_noun(cursor, skip=-1) and noun.at > cursor.at and is_noun(noun):
            listed.append(added(Role.PUNCTUATION, COMMA))
        listed.append(cursor.tokens[cursor.at])
        cursor.at += 1
    return listed if len(listed) > len(cursor.tokens) else None


def _is_repeated(cursor: Cursor) -> bool:
    sides = cursor.peek(Role.MEMBER_AT)
    return sum(token.roles.get(Role.MEMBER_AT) == sides for token in cursor.tokens) > 1


RULES = (
    _named_property,
    _from_a_material,
    _adjectives_in_brackets,
    _each_before_attributes,
    _one_that_is,
    _member_by_side,
    _of_which,
    _of_the_two,
    _that_as_a_pronoun,
    _one_of_each,
    _list_without_commas,
)
