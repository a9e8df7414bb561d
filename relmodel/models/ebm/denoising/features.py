"""The three encoders, as the relation energy reads them: fixed features of a term, with no weights of their own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Clause, Description, Phrase
from datagen.language.open_words import with_nouns
from datagen.language.parser import parse
from relmodel.core.devices import upload
from relmodel.core.text.bank import TextSettings
from relmodel.core.text.readers import PhraseReader
from relmodel.training.clauses import Term
from relmodel.training.relation_encoder import Encoder, SentenceEncoder

_TEXT_NORM = 2.0  # Text features are scaled to the length of four one-hot attributes.


class TermFeatures(NamedTuple):
    phrases: Tensor  # (terms, 2, phrase_width): the two ends, which are the subject and the object.
    predicates: Tensor  # (terms, predicate_width)
    has_object: Tensor  # (terms,): false for an object that is named alone.

    def rows(self, rows: slice) -> "TermFeatures":
        return TermFeatures(*(each[rows] for each in self))

    def repeated(self, times: int) -> "TermFeatures":
        """The same terms for each of `times` images."""
        return TermFeatures(*(torch.cat([each] * times) for each in self))


def by_role(features: Tensor) -> Tensor:
    """From (terms, width) to (terms, 2, 2 * width): in the first half for the subject, in the second for the object."""
    return (torch.eye(2, device=features.device)[:, :, None] * features[:, None, None]).flatten(2)


class FeatureEncoder(Encoder):
    phrase_width: int
    predicate_width: int

    def features(self, terms: Sequence[Term], device: torch.device) -> TermFeatures:
        has_object = upload(torch.tensor([self._has_object(each) for each in terms]), device)
        return TermFeatures(self._phrases(terms, device), self._predicate_features(terms, device), has_object)

    def _phrases(self, terms: Sequence, device: torch.device) -> Tensor:
        """(terms, 2, phrase_width)"""
        raise NotImplementedError

    def _predicate_features(self, terms: Sequence, device: torch.device) -> Tensor:
        """(terms, predicate_width): one-hot, or zeros where there is no predicate."""
        codes = upload(torch.tensor([self._predicate_codes[each.predicate] for each in terms]), device)
        return (codes[:, None] == torch.arange(self.predicate_width, device=device)).float()

    def _has_object(self, term: Term) -> bool:
        return isinstance(term, Clause) and term.object is not None


class AttributeFeatures(FeatureEncoder):
    """`learned`: a one for each stated attribute, so that the energy's linear maps are learned embeddings."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        words = [(name, word) for name in ATTRIBUTES for word in vocabulary.values(name)]
        self._columns = {word: column for column, word in enumerate(words)}
        self.phrase_width, self.predicate_width = len(words), len(vocabulary.predicates)

    def _phrases(self, terms: Sequence[Clause], device: torch.device) -> Tensor:
        ones = np.zeros((len(terms), 2, self.phrase_width), np.float32)
        for row, clause in enumerate(terms):
            for end, phrase in enumerate((clause.subject, clause.object or Phrase())):
                for name, word in zip(ATTRIBUTES, phrase, strict=True):
                    if word is not None:
                        ones[row, end, self._columns[name, word]] = 1
        return upload(torch.from_numpy(ones), device)


class PhraseFeatures(FeatureEncoder):
    """`clip`: frozen text features of each object's phrase."""

    def __init__(self, vocabulary: Vocabulary, text: TextSettings) -> None:
        super().__init__(vocabulary)
        self.reader = PhraseReader(text, vocabulary)
        self.phrase_width, self.predicate_width = text.width, len(vocabulary.predicates)

    def read(self, text: str) -> Description:
        return parse(text, with_nouns(self._vocabulary, [text]))

    def _phrases(self, terms: Sequence[Clause], device: torch.device) -> Tensor:
        features = self.reader.of([end or Phrase() for each in terms for end in (each.subject, each.object)])
        return features.unflatten(0, (-1, 2)) * (_TEXT_NORM / self.phrase_width**0.5)


class SentenceFeatures(SentenceEncoder, FeatureEncoder):
    """`clip-sentence`: each end gets the whole sentence as its phrase, and there is no separate predicate."""

    def __init__(self, vocabulary: Vocabulary, text: TextSettings) -> None:
        super().__init__(vocabulary, text, ranks=False)
        self.phrase_width, self.predicate_width = 2 * text.width, 1

    def _phrases(self, terms: Sequence[Term], device: torch.device) -> Tensor:
        return by_role(self(terms)) * (_TEXT_NORM / self.width**0.5)

    def _predicate_features(self, terms: Sequence[Term], device: torch.device) -> Tensor:
        return torch.zeros(len(terms), 1, device=device)

    def _has_object(self, term: Term) -> bool:
        return True
