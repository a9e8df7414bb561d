"""The noun phrases of captions, and the unknown predicates between them, before there is a vocabulary to parse with."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from datagen.core.vocabulary import Vocabulary
from datagen.language.grammar.function_words import Role
from datagen.language.grammar.lexicon import Words, lexicon_of, split_words
from datagen.language.grammar.tokens import Cursor, Token, tokenize
from datagen.language.noun_guessing import can_be_noun
from datagen.language.open_words import count_before, has_room_for_noun, is_adjective, is_in_phrase

_LONGEST_PREDICATE = 5  # In words.
_STARTS_PHRASE = (Role.DETERMINER, Role.NUMBER, Role.PRONOUN)
_ENDS_CLAUSE = (Role.CONJUNCTION, Role.PUNCTUATION)
_LINKS = {Role.VERB, Role.RELATIVE, Role.NOT, Role.DEGREE, Role.ADVERB}


class NounPhrase(NamedTuple):
    """A run of attributes and unknown words, without its article."""

    tokens: Sequence[Token]
    end: Cursor
    is_plural: bool
    may_have_noun: bool  # False for the last word of "the cube is red".


def noun_phrases(text: str, known: Vocabulary) -> Iterator[NounPhrase]:
    cursor = Cursor(_within_phrases(tokenize(split_words(text), lexicon_of(known))))
    while not cursor.is_done:
        start = cursor.fork()
        while is_in_phrase(cursor, start):
            cursor.at += 1
        if tokens := cursor.tokens[start.at : cursor.at]:
            yield NounPhrase(tokens, cursor.fork(), count_before(start) > 1, has_room_for_noun(start, tokens))
        else:
            cursor.at += 1


def _within_phrases(tokens: Sequence[Token]) -> list[Token]:
    """Makes "cup of tea" one unknown term, and drops the comma of "a large, red table"."""
    joined: list[Token] = []
    for token in tokens:
        if len(joined) > 1 and joined[-1].words == ("of",) and not joined[-2].roles and not token.roles:
            joined[-2:] = [Token((*joined[-2].words, "of", *token.words), {})]
        elif len(joined) > 1 and joined[-1].words == (",",) and is_adjective(joined[-2]) and is_adjective(token):
            joined[-1] = token
        else:
            joined.append(token)
    return joined


def new_predicates(captions: Collection[str], known: Vocabulary) -> list[str]:
    """The unknown words that stand between a noun and the next article in at least two different captions."""
    phrases = [[phrase for phrase in noun_phrases(text, known) if phrase.may_have_noun] for text in captions]
    last_phrases = (each for own in phrases for each in own if each.end.is_done or each.end.peek(*_ENDS_CLAUSE))
    nouns = {phrase.tokens[-1].words for phrase in last_phrases if _noun_length(phrase) == len(phrase.tokens)}
    counts = Counter(words for own in phrases for words in {_predicate_after(phrase, nouns) for phrase in own})
    return sorted(" ".join(words) for words, count in counts.items() if words and count > 1)


def _noun_length(phrase: NounPhrase) -> int:
    """How many tokens come before the first that cannot continue a noun: 2 in "red cat leaning against"."""
    tokens = phrase.tokens
    adjectives = [at for at, token in enumerate(tokens) if is_adjective(token)]
    for at in range(max(adjectives, default=-1) + 2, len(tokens)):
        words = ("toy", tokens[at].words[-1])  # Any modifier would do.
        if not can_be_noun(words, is_counted=False) and not can_be_noun(words, phrase.is_plural):
            return at
    return len(tokens)


def _predicate_after(phrase: NounPhrase, nouns: Collection[Words]) -> Words:
    """What follows the noun in "red cat is leaning against", or nothing if the grammar reads that already."""
    cursor = phrase.end.fork()
    while not cursor.is_done and not cursor.peek(*_ENDS_CLAUSE):
        is_inner_article = cursor.peek(Role.DETERMINER) == "the" and (
            cursor.peek(Role.OF, skip=2) or cursor.peek(Role.OF, skip=3)
        )
        if cursor.peek(*_STARTS_PHRASE) and not is_inner_article:  # "to the north of"
            break
        cursor.at += 1
    if not cursor.peek(*_STARTS_PHRASE):
        return ()
    rest, length = cursor.tokens[phrase.end.at : cursor.at], _noun_length(phrase)
    if length < len(phrase.tokens) or all(token.words == ("of",) for token in rest):
        # As in "mug heavier than" and "mug north of", the predicate may begin with what could be a noun.
        ends = [
            at + 1
            for at, token in enumerate(phrase.tokens[: min(length, len(phrase.tokens) - 1)])
            if token.words in nouns
        ]
        length = max(ends, default=length)
    tokens = list(itertools.dropwhile(lambda token: _LINKS & token.roles.keys(), (*phrase.tokens[length:], *rest)))
    words = tuple(word for token in tokens for word in token.words)
    is_new = any(not token.roles for token in tokens) and all(word.isalpha() for word in words)
    return words if is_new and len(words) <= _LONGEST_PREDICATE else ()
