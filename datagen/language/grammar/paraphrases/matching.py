"""What the rules share."""

from typing import Any

from datagen.language.grammar.function_words import Role
from datagen.language.grammar.mentions import is_adjective, is_noun
from datagen.language.grammar.tokens import Cursor, Token
from datagen.language.synonyms import terms

PICTURES = terms("image, picture, pic, photo, scene")
_MOST_TOKENS = 3


def added(role: Role, value: Any = True) -> Token:
    """It has no words, so that a message quotes only what the user wrote."""
    return Token((), {role: value})


def take_words(cursor: Cursor, *texts: str) -> bool:
    """Moves past one of these texts, if it stands here and holds no name of this world."""
    words: tuple[str, ...] = ()
    for count, token in enumerate(cursor.tokens[cursor.at : cursor.at + _MOST_TOKENS], 1):
        if Role.ATTRIBUTE in token.roles:
            break
        if " ".join(words := words + token.words) in texts:
            cursor.at += count
            return True
    return False


def take_adjectives(cursor: Cursor) -> list[Token]:
    start = cursor.at
    while is_adjective(cursor):
        cursor.at += 1
    return list(cursor.tokens[start : cursor.at])


def ends_noun_phrase(cursor: Cursor, skip: int) -> bool:
    return is_noun(cursor, skip) or bool(cursor.peek(Role.ONE, skip=skip))


def starts_statement(cursor: Cursor) -> bool:
    return cursor.at <= 0 or bool(cursor.peek(Role.PUNCTUATION, Role.CONJUNCTION, Role.ADVERB, Role.WITH, skip=-1))
