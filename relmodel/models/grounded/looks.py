"""An object's look as a vector."""

import itertools

import torch
from torch import Tensor, nn

from datagen.core.vocabulary import Vocabulary
from relmodel.models.grounded.layouts import Layouts, word_counts

_HARMONICS = 4  # Of a turn. A cube repeats itself four times.


class Looks(nn.Module):
    """The look of each object that is present, as (objects, width)."""

    starts: Tensor

    def __init__(self, vocabulary: Vocabulary, width: int) -> None:
        super().__init__()
        starts = list(itertools.accumulate(word_counts(vocabulary), initial=0))
        self.register_buffer("starts", torch.tensor(starts[:-1]), persistent=False)
        self.words = nn.Embedding(starts[-1], width)
        nn.init.normal_(self.words.weight, std=0.4)
        self.form = nn.Linear(2 * _HARMONICS + 3, width, bias=False)

    def forward(self, layouts: Layouts) -> Tensor:
        words, turns, extents = (each[layouts.present] for each in (layouts.words, layouts.turns, layouts.extents))
        angles = turns[:, None] * torch.arange(1, _HARMONICS + 1, device=turns.device)
        form = torch.cat([angles.cos(), angles.sin(), 2 * extents.log() + 1], 1)
        return self.words(words + self.starts).sum(1) + self.form(form)
