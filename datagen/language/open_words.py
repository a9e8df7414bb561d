"""Descriptions whose phrases have words that the vocabulary lacks, such as "a crimson box"."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from datagen.core.errors import require
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Phrase
from datagen.language.grammar.function_words import FULL_STOP, Role
from datagen.language.grammar.lexicon import Words, lexicon_of, split_words
from datagen.language.grammar.tokens import Cursor, Token, tokenize
from datagen.language.inflection import plural, singular
from datagen.language.noun_guessing import can_be_noun
from datagen.language.parser import require_text

_LONGEST_PHRASE = 3  # In unknown words. More are a sentence with a relation that nobody knows.
_NEARBY = 20  # In tokens.
_BEFORE_NOUN = (Role.DETERMINER, Role.NUMBER, Role.ORDINAL, Role.OTHER, Role.QUANTIFIER, Role.GROUP)


class OpenPhrase(NamedTuple):
    text: str
    known: Phrase  # What its known words state.
    unknown: Words
    noun: str  # All from its first unknown word, or from a known shape before that, on.
    ends_unknown: bool
    is_plural: bool = False  # Then `unknown` and `noun` are in the singular.


def with_nouns(vocabulary: Vocabulary, texts: Iterable[str]) -> Vocabulary:
    """With the open end of each phrase as one more shape, so that the texts can be parsed.

    Words that are no plain noun phrase, such as "dogs playing", raise a `RelcError`, here or in `parse`.
    """
    nouns = (each.noun for text in texts for each in _pieces(text, vocabulary) if isinstance(each, OpenPhrase))
    return replace(vocabulary, shapes=tuple(dict.fromkeys((*vocabulary.shapes, *nouns))))


def reworded(text: str, vocabulary: Vocabulary, reword: Callable[[OpenPhrase], str]) -> str:
    """The text with each open phrase replaced. `reword` gives a singular."""
    pieces = list(_pieces(text, vocabulary))
    if all(isinstance(each, str) for each in pieces):
        return text
    return " ".join(
        each if isinstance(each, str) else plural(reword(each)) if each.is_plural else reword(each) for each in pieces
    )


def _pieces(text: str, vocabulary: Vocabulary) -> Iterator[OpenPhrase | str]:
    require_text(text)
    cursor = Cursor(tokenize(split_words(text), lexicon_of(vocabulary)))
    counted: set[str] = set()  # After "two dogs", "the dogs" is a plural too.
    while not cursor.is_done:
        start = cursor.fork()
        while is_in_phrase(cursor, start):
            cursor.at += 1
        phrase = _open_phrase(start, cursor.tokens[start.at : cursor.at], counted)
        if phrase and phrase.is_plural:
            counted.add(phrase.noun)
        cursor.at = max(cursor.at, start.at + 1)
        yield phrase or " ".join(word for token in cursor.tokens[start.at : cursor.at] for word in token.words)


def is_in_phrase(cursor: Cursor, start: Cursor) -> bool:
    if cursor.is_done:
        return False
    token = cursor.tokens[cursor.at]
    if not token.roles or Role.ATTRIBUTE in token.roles:
        return True
    # Some verbs are also nouns or adjectives: "a TV stand", "a standing lamp".
    if len(token.words) > 1 or start.peek(Role.DETERMINER, skip=-1) is None or start.peek(Role.RELATIVE, skip=-1):
        return False
    has_noun = any(not is_adjective(each) for each in cursor.tokens[start.at : cursor.at])
    if not has_noun:
        roles = (Role.VERB, Role.OPENER, Role.GROUP, Role.COMPARATIVE)
        return bool(cursor.peek(*roles)) and token.words[0] not in ("is", "are")
    last = cursor.tokens[cursor.at - 1].words[-1]
    return token.words[0] in ("stand", "rest", "set") and singular(last) == last and not _follows_and(start)


def _follows_and(start: Cursor) -> bool:
    """Whether the phrase may end a plural subject, as in "a cat and a dog stand"."""
    is_first_clause = not any(start.peek(Role.RELATION, skip=skip) for skip in range(-_NEARBY, 0))
    return is_first_clause and start.peek(Role.CONJUNCTION, skip=-2) == "and"


def _open_phrase(start: Cursor, tokens: Sequence[Token], counted: set[str]) -> OpenPhrase | None:
    """None if all its words are known, or if no noun can stand there."""
    is_known = list(map(_is_known, tokens))
    if all(is_known) or not has_room_for_noun(start, tokens):
        return None
    text = " ".join(word for token in tokens for word in token.words)
    unknown = [word for token, known in zip(tokens, is_known, strict=True) if not known for word in token.words]
    first = next(index for index, token in enumerate(tokens) if not is_known[index] or not is_adjective(token))
    noun = " ".join(word for token in tokens[first:] for word in token.words)
    if not all(word[0].isalnum() for word in unknown):
        return None
    is_plural = count_before(start) > 1 or (singular(noun) in counted and singular(noun) != noun)
    is_noun = len(unknown) <= _LONGEST_PHRASE and can_be_noun(noun.split(), is_plural)
    require(is_noun, f"'{text}' is neither one object nor a known relation.")
    if is_plural:
        noun = singular(noun)
        unknown[-1] = unknown[-1] if is_known[-1] else singular(unknown[-1])
    meanings = (token.roles[Role.ATTRIBUTE] for token, known in zip(tokens, is_known, strict=True) if known)
    stated = Phrase(**dict(next(iter(each.items())) for each in meanings))
    return OpenPhrase(text, stated, tuple(unknown), noun, not is_known[-1], is_plural)


def has_room_for_noun(start: Cursor, tokens: Sequence[Token]) -> bool:
    """Unknown words in "a fluffy one" or "the dog is big and fluffy" are no noun."""
    if start.peek(Role.ONE, Role.SUFFIX, skip=len(tokens)):
        return False
    if not start.at or start.peek(*_BEFORE_NOUN, Role.RELATION, Role.BETWEEN, Role.OPENER, skip=-1):
        return True
    if not start.peek(Role.CONJUNCTION, Role.PUNCTUATION, skip=-1):
        return False
    has_articles = any(start.peek(Role.DETERMINER, skip=skip) for skip in range(-_NEARBY, _NEARBY))
    if start.peek(Role.PUNCTUATION, skip=-1) == FULL_STOP or not has_articles:
        return True
    before = start.tokens[max(0, start.at - 2)]
    return len(tokens) == 1 and start.peek(Role.CONJUNCTION, skip=-1) == "and" and not is_adjective(before)


def count_before(start: Cursor) -> int:
    skip = -2 if start.peek(Role.OTHER, skip=-1) else -1
    return 2 if start.peek(Role.QUANTIFIER, skip=skip) == "both" else start.peek(Role.NUMBER, skip=skip) or 1


def _is_known(token: Token) -> bool:
    return Role.ATTRIBUTE in token.roles and Role.LOOSE not in token.roles


def is_adjective(token: Token) -> bool:
    return "shape" not in token.roles.get(Role.ATTRIBUTE, {"shape": None})
