"""The paper's three relation encoders: from a term to the vector that conditions the network."""

import random
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from datagen.core.errors import require
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Clause, Description, Phrase
from datagen.language.open_words import with_nouns
from datagen.language.parser import parse
from datagen.store.rows import Labels
from relmodel.core.devices import upload
from relmodel.core.text.bank import TextSettings
from relmodel.core.text.readers import PhraseReader, SentenceReader
from relmodel.training.clauses import Dropout, Term, flipped_clause, negative_clauses, true_clause

_FIRST, _SECOND, _ABSENT = range(3)
_SLOT_WIDTH, _PREDICATE_WIDTH = 32, 64  # Beside text features.


class Encoder(nn.Module):
    """Reads descriptions and draws training terms. A subclass's `forward` takes terms, and returns (terms, width)."""

    width: int

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._vocabulary = vocabulary
        self._predicate_codes = {word: code for code, word in enumerate((*vocabulary.predicates, None))}

    def read(self, text: str) -> Description | str:
        return parse(text, self._vocabulary)

    def terms(self, meaning: Any) -> list[Term]:
        """Returns the distinct terms of what `read` gave, each of which has one energy."""
        require(not meaning.denied, "The paper's model cannot negate. Drop 'not', or use a run of --model grounded.")
        return list(dict.fromkeys(meaning.clauses))

    def true_term(self, scene: Labels, dropout: Dropout, rng: random.Random) -> Term:
        return true_clause(scene, dropout, rng)

    def negatives(self, true: Any, others: Sequence[Any], rng: random.Random) -> Sequence[Term]:
        """Returns two negatives for the ranking term. `others` are the terms of other scenes."""
        return negative_clauses(true, others, self._vocabulary, rng)

    def _predicates(self, clauses: Sequence[Clause], table: nn.Embedding) -> Tensor:
        codes = torch.tensor([self._predicate_codes[each.predicate] for each in clauses])
        return table(upload(codes, table.weight.device))


class LearnedEncoder(Encoder):
    """Embeds each object's attributes and slot, and the predicate. Every table has a last row for "not stated"."""

    def __init__(self, vocabulary: Vocabulary, attribute_width: int, part_width: int) -> None:
        super().__init__(vocabulary)
        self.width = 3 * part_width
        self._attribute_codes = [
            {word: code for code, word in enumerate((*vocabulary.values(name), None))} for name in ATTRIBUTES
        ]
        rows = [*map(len, self._attribute_codes), _ABSENT + 1]
        self.tables = nn.ModuleList(nn.Embedding(count, attribute_width) for count in rows)
        self.to_object = nn.Linear(len(rows) * attribute_width, part_width)
        self.predicates = nn.Embedding(len(self._predicate_codes), part_width)

    def forward(self, clauses: Sequence[Clause]) -> Tensor:
        """(clauses, width): the subject, the object and the predicate, side by side."""
        ends = [[self._codes(clause.subject, _FIRST), self._codes(clause.object, _SECOND)] for clause in clauses]
        codes = upload(torch.tensor(ends), self.predicates.weight.device)
        embedded = torch.cat([table(codes[..., column]) for column, table in enumerate(self.tables)], -1)
        return torch.cat([self.to_object(embedded).flatten(1), self._predicates(clauses, self.predicates)], 1)

    def _codes(self, phrase: Phrase | None, slot: int) -> list[int]:
        attributes = [codes[word] for codes, word in zip(self._attribute_codes, phrase or Phrase(), strict=True)]
        return [*attributes, _ABSENT if phrase is None else slot]


class PhraseEncoder(Encoder):
    """Frozen text features of each object's phrase, beside embeddings of the slots and the predicate."""

    def __init__(self, vocabulary: Vocabulary, text: TextSettings) -> None:
        super().__init__(vocabulary)
        self.width = 2 * (text.width + _SLOT_WIDTH) + _PREDICATE_WIDTH
        self.reader, self.slots = PhraseReader(text, vocabulary), nn.Embedding(_ABSENT + 1, _SLOT_WIDTH)
        self.predicates = nn.Embedding(len(self._predicate_codes), _PREDICATE_WIDTH)

    def read(self, text: str) -> Description:
        return parse(text, with_nouns(self._vocabulary, [text]))

    def negatives(self, true: Clause, others: Sequence[Clause], rng: random.Random) -> Sequence[Term]:
        """In a large vocabulary, a changed phrase may have no stored features."""
        wanted = negative_clauses(true, others, self._vocabulary, rng)
        return [
            each if self.reader.has(each.subject) and self.reader.has(each.object) else rng.choice(others)
            for each in wanted
        ]

    def forward(self, clauses: Sequence[Clause]) -> Tensor:
        features = self.reader.of([end or Phrase() for each in clauses for end in (each.subject, each.object)])
        slots = upload(
            torch.tensor([(_FIRST, _SECOND if each.object else _ABSENT) for each in clauses]), features.device
        )
        features = features.unflatten(0, slots.shape) * (slots != _ABSENT)[..., None]
        return torch.cat(
            [features.flatten(1), self.slots(slots).flatten(1), self._predicates(clauses, self.predicates)], 1
        )


class SentenceEncoder(Encoder):
    """Frozen text features of a whole description. It is one term, however many relations it states."""

    def __init__(self, vocabulary: Vocabulary, text: TextSettings, ranks: bool) -> None:
        super().__init__(vocabulary)
        self.width, self.reader = text.width, SentenceReader(text, vocabulary, flipped=ranks)

    def read(self, text: str) -> Description | str:
        return self.reader.read(text)

    def terms(self, meaning: Description | str) -> list[Term]:
        return [str(meaning)]

    def true_term(self, scene: Labels, dropout: Dropout, rng: random.Random) -> Term:
        sentence = rng.choice(self.reader.sentences(scene))
        return sentence if isinstance(sentence, str) else sentence.clauses[0]

    def negatives(self, true: Term, others: Sequence[Term], rng: random.Random) -> Sequence[Term]:
        return [
            rng.choice(others) if isinstance(true, str) else flipped_clause(true, self._vocabulary),
            rng.choice(others),
        ]

    def forward(self, terms: Sequence[Term]) -> Tensor:
        return self.reader(list(map(self.reader.text_of, terms)))
