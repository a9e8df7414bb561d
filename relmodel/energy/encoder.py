"""A clause to the vector that conditions the network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from datagen.core.description import Clause, Phrase
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary

_FIRST, _SECOND, _ABSENT = range(3)


class LearnedEncoder(nn.Module):
    """Embeds each object's attributes and slot, and the predicate. Every table has a last row for "not stated"."""

    def __init__(self, vocabulary: Vocabulary, attribute_width: int, part_width: int) -> None:
        super().__init__()
        self.width = 3 * part_width
        columns = [*map(vocabulary.values, ATTRIBUTES), vocabulary.predicates]
        *self._attribute_codes, self._predicate_codes = [
            {word: code for code, word in enumerate((*words, None))} for words in columns
        ]
        rows = [*map(len, self._attribute_codes), _ABSENT + 1]
        self.tables = nn.ModuleList(nn.Embedding(count, attribute_width) for count in rows)
        self.to_object = nn.Linear(len(rows) * attribute_width, part_width)
        self.predicates = nn.Embedding(len(self._predicate_codes), part_width)

    def forward(self, clauses: Sequence[Clause]) -> Tensor:
        """(clauses, width): the subject, the object and the predicate, side by side."""
        device = self.predicates.weight.device
        ends = [[self._codes(clause.subject, _FIRST), self._codes(clause.object, _SECOND)] for clause in clauses]
        codes = torch.tensor(ends, device=device)
        embedded = torch.cat([table(codes[..., column]) for column, table in enumerate(self.tables)], -1)
        predicates = torch.tensor([self._predicate_codes[clause.predicate] for clause in clauses], device=device)
        return torch.cat([self.to_object(embedded).flatten(1), self.predicates(predicates)], 1)

    def _codes(self, phrase: Phrase | None, slot: int) -> list[int]:
        attributes = [codes[word] for codes, word in zip(self._attribute_codes, phrase or Phrase(), strict=True)]
        return [*attributes, _ABSENT if phrase is None else slot]
