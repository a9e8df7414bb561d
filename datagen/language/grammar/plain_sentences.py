"""Sentences in the plain form, in which "and" joins statements and not objects.

Such a sentence has only statements like "[there is] a cube" and "[there is] a cube [that is] [not] left of a sphere".
Stored prompts and captions have this form, so its reading must not change.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from datagen.language.grammar.function_words import FULL_STOP, SEMICOLON, Role
from datagen.language.grammar.mentions import read_mention
from datagen.language.grammar.tokens import Cursor, Token

_SEPARATORS = (("and",), (",",), (";",))
_OPENERS = (("there", "is"), ("there", "'s"))
_STATEMENT_END = Token((), {Role.PUNCTUATION: SEMICOLON})  # It has no words, so no message quotes it.


class _Statement(NamedTuple):
    end: int
    is_only_object: bool  # It has no opener and no relation, so it could be an item of a list.
    has_verb: bool  # Before its relation.


def separate_statements(tokens: Sequence[Token]) -> tuple[list[Token], bool]:
    """The tokens with a mark between the statements of each plain sentence, and whether all sentences are plain."""
    separated, is_plain = list[Token](), True
    for sentence in _sentences(tokens):
        statements = _statements(Cursor(sentence))
        is_plain = is_plain and statements is not None
        ends = set(_certain_ends(statements or []))
        for index, token in enumerate(sentence):
            separated += [_STATEMENT_END, token] if index in ends else [token]
    return separated, is_plain


def _sentences(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """Each with its full stop. A line break after a colon ends none."""
    start = 0
    for index, token in enumerate(tokens):
        if token.roles.get(Role.PUNCTUATION) == FULL_STOP and tokens[index - 1].words != (":",):
            yield tokens[start : index + 1]
            start = index + 1
    yield tokens[start:]


def _certain_ends(statements: Sequence[_Statement]) -> Iterator[int]:
    """After a verb, objects may form a list: "a cube is left of a sphere and a cylinder"."""
    may_be_list = False
    for statement, following in itertools.pairwise(statements):
        may_be_list = (may_be_list or statement.has_verb) and following.is_only_object
        if not may_be_list:
            yield statement.end


def _statements(cursor: Cursor) -> list[_Statement] | None:
    """None if the sentence is not plain."""
    statements = []
    while not cursor.is_done:
        if _is_at_statement_end(cursor):
            cursor.at += 1
        elif statement := _statement(cursor):
            statements.append(statement)
        else:
            return None
    return statements


def _statement(cursor: Cursor) -> _Statement | None:
    has_opener = _words(cursor) in _OPENERS and bool(cursor.take(Role.OPENER))
    if not _take_object(cursor):
        return None
    if _is_at_statement_end(cursor):
        return _Statement(cursor.at, is_only_object=not has_opener, has_verb=False)
    if _words(cursor.fork(1)) == ("is",):
        cursor.take(Role.RELATIVE)
    has_link = _words(cursor) == ("is",) and bool(cursor.take(Role.VERB))
    cursor.take(Role.NOT)
    verb = cursor.peek(Role.VERB)  # Some relations are verbs: "faces".
    if verb == "plural" or not (cursor.take(Role.RELATION) and _take_object(cursor) and _is_at_statement_end(cursor)):
        return None
    return _Statement(cursor.at, is_only_object=False, has_verb=has_link or verb == "singular")


def _take_object(cursor: Cursor) -> bool:
    """Moves past a noun phrase, and tells whether it names one object by a noun."""
    mention = read_mention(cursor)
    return bool(mention and mention.head == "noun" and not mention.is_plural and not mention.choices)


def _is_at_statement_end(cursor: Cursor) -> bool:
    return cursor.is_done or _words(cursor) in _SEPARATORS or cursor.peek(Role.PUNCTUATION) == FULL_STOP


def _words(cursor: Cursor) -> tuple[str, ...]:
    return () if cursor.is_done else cursor.tokens[cursor.at].words
