"""The words that a vocabulary can read, for `relc words`."""

from collections.abc import Iterator
from typing import Any

from datagen.core.errors import RelcError
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Phrase
from datagen.language.grammar.function_words import Role
from datagen.language.grammar.lexicon import lexicon_of, split_words
from datagen.language.logic import require_possible
from datagen.language.parser import parse
from datagen.language.synonyms import LOOSE_SYNONYMS, SYNONYMS, WORDINGS

_MOST_EXTRA_PHRASINGS = 4


def list_words(vocabulary: Vocabulary) -> dict[str, Any]:
    """For JSON: {"nouns": {noun: synonyms}, "attributes": {attribute: {value: synonyms}},
    "relations": {predicate: phrasings}, "examples": [text]}. Every example can be read, and can hold.
    """
    terms = lexicon_of(vocabulary).terms

    def synonyms(name: str) -> dict[str, list[str]]:
        return {
            value: [
                text
                for text in (*SYNONYMS.get(value, ()), *LOOSE_SYNONYMS.get(value, ()))
                if terms[split_words(text)][Role.ATTRIBUTE].get(name) == value
            ]
            for value in vocabulary.values(name)
        }

    relations = {}
    for record in vocabulary.records:
        extra = (text for each in record.words if each in WORDINGS for text in WORDINGS[each].relations)
        texts = dict.fromkeys((*record.words, *extra))
        own = [text for text in texts if terms.get(split_words(text), {}).get(Role.RELATION) == record.name]
        relations[record.name] = own[: len(record.words) + _MOST_EXTRA_PHRASINGS]
    return {
        "nouns": synonyms("shape"),
        "attributes": {name: synonyms(name) for name in ATTRIBUTES if name != "shape" and vocabulary.values(name)},
        "relations": relations,
        "examples": [text for text in _examples(vocabulary) if _is_readable(text, vocabulary)],
    }


def _examples(vocabulary: Vocabulary) -> Iterator[str]:
    def phrase(index: int) -> Phrase:
        colors, shapes = vocabulary.colors or (None,), vocabulary.shapes or (None,)
        return Phrase(color=colors[index % len(colors)], shape=shapes[index % len(shapes)])

    first, second, third = (f"{'an' if str(each)[0] in 'aeiou' else 'a'} {each}" for each in map(phrase, range(3)))
    yield first
    if vocabulary.records:
        relation, last = vocabulary.records[0].text, vocabulary.records[-1].text
        yield f"{first} {relation} {second}"
        yield f"{first} is {relation} {second}, which is {last} {third}"
        yield f"{first} not {last} {second}"
        yield f"{first} {relation} or {last} {second}"
        yield f"{first} between {second} and {third}"


def _is_readable(text: str, vocabulary: Vocabulary) -> bool:
    try:
        require_possible(parse(text, vocabulary))
    except RelcError:
        return False
    return True
