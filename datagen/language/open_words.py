"""Descriptions whose phrases have words that the vocabulary lacks, such as "a crimson box"."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from datagen.core.errors import require
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Phrase
from datagen.language.parser import Words, attribute_terms, known_words, segments

_LONGEST_PHRASE = 3  # In unknown words. More are a sentence with a relation that nobody knows.


class OpenPhrase(NamedTuple):
    text: str
    known: Phrase  # What its known words state.
    unknown: Words
    noun: str  # All from its first unknown word, or from a known shape before that, on.
    ends_unknown: bool


def with_nouns(vocabulary: Vocabulary, texts: Iterable[str]) -> Vocabulary:
    """With the open end of each phrase as one more shape, so that the texts can be parsed."""
    nouns = (each.noun for text in texts for each in _pieces(text, vocabulary) if isinstance(each, OpenPhrase))
    return replace(vocabulary, shapes=tuple(dict.fromkeys((*vocabulary.shapes, *nouns))))


def reworded(text: str, vocabulary: Vocabulary, reword: Callable[[OpenPhrase], str]) -> str:
    pieces = list(_pieces(text, vocabulary))
    if all(isinstance(each, str) for each in pieces):
        return text
    return " ".join(each if isinstance(each, str) else reword(each) for each in pieces)


def _pieces(text: str, vocabulary: Vocabulary) -> Iterator[OpenPhrase | str]:
    known = known_words(vocabulary)
    for words, is_phrase in segments(text, vocabulary):
        terms = list(attribute_terms(words, vocabulary)) if is_phrase else []
        unknown = tuple(words[start] for start, name, _ in terms if not name)
        if not set(unknown) - known or not all(word[0].isalnum() for word in unknown):
            yield " ".join(words)
            continue
        require(len(unknown) <= _LONGEST_PHRASE, f"'{' '.join(words)}' is neither one object nor a known relation.")
        start = next(start for start, name, _ in terms if name in (None, "shape"))
        stated = Phrase(**{name: value for _, name, value in terms if name})
        yield OpenPhrase(" ".join(words), stated, unknown, " ".join(words[start:]), not terms[-1][1])
