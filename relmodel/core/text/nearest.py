"""Puts words from outside a vocabulary into its own, by the cosine similarity of their text features."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import torch

from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.open_words import OpenPhrase, reworded
from datagen.language.parser import SYNONYMS
from datagen.store.rows import Labels
from relmodel.core.text.bank import TextSettings
from relmodel.core.text.readers import Reader

_log = logging.getLogger("relc")


class WordReader(Reader):
    whitens = False  # It would drown a new word's meaning in directions that are weak among the known ones.

    def __init__(self, settings: TextSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self._reported: set[str] = set()

    def needs(self, scenes: Iterable[Labels], previews: Sequence[str]) -> Iterator[str]:
        return (text for is_noun in (False, True) for text in self._known(is_noun))

    def in_known_words(self, text: str) -> str:
        return reworded(text, self.vocabulary, self._phrase)

    def _phrase(self, phrase: OpenPhrase) -> str:
        """The phrase with each unknown word replaced by the nearest known one. Its last word is its noun."""
        nearest = phrase.known
        for place, word in enumerate(reversed(phrase.unknown)):
            is_noun = phrase.ends_unknown and not place and not nearest.shape
            if known := self._known(is_noun):
                features = self([self._in_template(word, is_noun), *known])
                features = features - features[1:].mean(0)
                name, value = list(known.values())[int(torch.cosine_similarity(features[1:], features[0]).argmax())]
                nearest = nearest._replace(**{name: getattr(nearest, name) or value})
        if phrase.text not in self._reported:
            self._reported.add(phrase.text)
            _log.info("Reading '%s' as '%s'.", phrase.text, nearest)
        return str(nearest)

    def _known(self, is_noun: bool) -> dict[str, tuple[str, str]]:
        """Each known spelling in its template, with its attribute and value."""
        return {
            self._in_template(spelling, is_noun): (name, value)
            for name in ATTRIBUTES
            if (name == "shape") == is_noun
            for value in self.vocabulary.values(name)
            for spelling in (value, *SYNONYMS.get(value, ()))
        }

    def _in_template(self, word: str, is_noun: bool) -> str:
        """The word in a prompt template, since a text model reads it better beside another word."""
        return f"a red {word}" if is_noun else f"a {word} {self.vocabulary.shapes[0]}"
