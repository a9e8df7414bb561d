"""Text as a list of terms, and a cursor over them whose errors point at the words."""

import difflib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from datagen.core.errors import RelcError, UnknownWord
from datagen.language.grammar.function_words import Role
from datagen.language.grammar.lexicon import Lexicon, Roles, Words
from datagen.language.numbers import NUMBER_WORDS, read_cardinal, read_ordinal

_ADVICE = {
    **dict.fromkeys(
        ("no", "none", "nothing", "without", "only"),
        "A description cannot rule out objects. It can deny a relation, with 'not'.",
    ),
    **dict.fromkeys(("some", "several", "many", "few"), "Give a number."),
}


class Token(NamedTuple):
    words: Words
    roles: Roles  # Empty for a word that is not known.


def tokenize(words: Words, lexicon: Lexicon) -> list[Token]:
    """Takes the longest term at each place, but cuts no name in two: not "on the bottom" from "bottom cabinet"."""

    def ends(start: int) -> list[int]:
        last = min(len(words), start + lexicon.longest)
        return [end for end in range(last, start, -1) if words[start:end] in lexicon.terms]

    def is_name(start: int, end: int) -> bool:
        return Role.ATTRIBUTE in lexicon.terms[words[start:end]]

    def cuts_name(start: int, end: int) -> bool:
        return any(far > end and is_name(inner, far) for inner in range(start + 1, end) for far in ends(inner))

    def is_link(start: int, end: int) -> bool:
        """Where "is on" is a predicate, "is" still stands alone in "that is on" and "is on top of"."""
        if words[start] != "is" or Role.RELATION not in lexicon.terms.get(words[start:end], {}):
            return False
        return words[start - 1 : start] in (("that",), ("which",)) or any(far > end for far in ends(start + 1))

    tokens, start = [], 0
    while start < len(words):
        end = next((end for end in ends(start) if is_name(start, end) or not cuts_name(start, end)), start + 1)
        if is_link(start, end):
            end = start + 1
        roles = lexicon.terms.get(words[start:end], {})
        if end == start + 1 and Role.ATTRIBUTE not in roles:
            numbers = {Role.NUMBER: read_cardinal(words[start]), Role.ORDINAL: read_ordinal(words[start])}
            roles = roles | {role: number for role, number in numbers.items() if number}
        if len(opener := lexicon.opener_at(words, start)) > end - start:
            end, roles = start + len(opener), {Role.OPENER: True}
        tokens.append(Token(words[start:end], roles))
        start = end
    return tokens


def require_known_words(tokens: Sequence[Token], lexicon: Lexicon) -> None:
    for index, token in enumerate(tokens):
        if not token.roles and (word := token.words[0]) not in lexicon.words:
            context = _text(tokens[max(0, index - 2) : index + 3])
            raise UnknownWord(word, _ADVICE.get(word) or _hint(word, lexicon) or f'It stands in "{context}".')


def _hint(word: str, lexicon: Lexicon) -> str | None:
    """Only for what looks like a slip of the fingers. Short function words resemble too much."""
    names = {each for term, roles in lexicon.terms.items() if Role.ATTRIBUTE in roles for each in term}
    names |= {each for record in lexicon.vocabulary.records for each in record.text.split() if len(each) > 2}
    known = names | {each for each in (*lexicon.words, *NUMBER_WORDS) if len(each) > 4}
    options = sorted(each for each in known if each[0] == word[0])
    close = [each for each in options if sorted(each) == sorted(word)]
    if len(word) < 4:  # One letter changes too many short words into others.
        options = [each for each in options if each.startswith(word)]
    close += difflib.get_close_matches(word, options, n=1, cutoff=0.75 if len(word) < 6 else 0.8)
    return f"Did you mean {close[0]!r}?" if close else None


class Cursor:
    """A place in a list of tokens. To look ahead, read from a `fork`."""

    def __init__(self, tokens: Sequence[Token], at: int = 0) -> None:
        self.tokens, self.at = tokens, at

    @property
    def is_done(self) -> bool:
        return self.at >= len(self.tokens)

    def fork(self, skip: int = 0) -> "Cursor":
        return Cursor(self.tokens, self.at + skip)

    def peek(self, *roles: Role, skip: int = 0) -> Any:
        """The value of the first of these roles that the next token has, or None."""
        if 0 <= self.at + skip < len(self.tokens):
            own = self.tokens[self.at + skip].roles
            for role in roles:
                if role in own:
                    return own[role]
        return None

    def take(self, *roles: Role) -> Any:
        """As `peek`, and moves past the token if it has one of the roles."""
        value = self.peek(*roles)
        if value:
            self.at += 1
        return value

    def take_if(self, role: Role, value: Any) -> bool:
        """Moves past the next token if it has this role with this value."""
        return self.peek(role) == value and bool(self.take(role))

    def text_since(self, start: int) -> str:
        return _text(self.tokens[start : self.at])

    def error(self, reason: str) -> RelcError:
        """Points at the words from here on."""
        before, after = _text(self.tokens[max(0, self.at - 4) : self.at]), _text(self.tokens[self.at : self.at + 5])
        if not after:
            return RelcError(f'The description ends too early, after "{before}". {reason}')
        place = f'after "{before}"' if before else "at the start"
        return RelcError(f'Cannot read "{after}" {place}. {reason}')


def _text(tokens: Sequence[Token]) -> str:
    words = " ".join(word for token in tokens for word in token.words if word != "\n")
    return re.sub(r" (?=[,.;:!?'])", "", words)
