"""Rewrites tokens from forms that the grammar lacks into forms of the same meaning that it has.

A rule takes a cursor. If its form stands there, it moves past that and returns the tokens to put in its place.
Words that only a rule knows have no role, so they can still be nouns or predicates where any are allowed.
"""

from collections.abc import Sequence

from datagen.language.grammar.function_words import Role
from datagen.language.grammar.paraphrases import idle_words, objects, relations
from datagen.language.grammar.tokens import Cursor, Token

_RULES = (*objects.RULES, *relations.RULES, *idle_words.RULES)


def paraphrased(tokens: Sequence[Token]) -> list[Token]:
    cursor, result = Cursor(tokens), list[Token]()
    while not cursor.is_done:
        # Most tokens are names, at which no rule starts but those for a whole text.
        for rule in () if cursor.at and cursor.peek(Role.ATTRIBUTE) else _RULES:
            ahead = cursor.fork()
            if (replacement := rule(ahead)) is not None:
                break
        else:
            ahead, replacement = cursor.fork(1), [tokens[cursor.at]]
        result += replacement
        cursor.at = ahead.at
    return result
