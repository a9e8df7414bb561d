"""An object's attributes, turn and extents as one vector."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from relmodel.models.grounded.layouts import Layouts

_HARMONICS = 4  # Of a turn. A cube repeats itself four times.


class WordEmbedding(nn.Embedding):
    """The sum of one embedding for each of an object's words: codes (..., words) to (..., width)."""

    starts: Tensor

    def __init__(self, word_counts: Sequence[int], width: int, std: float = 0.4) -> None:
        super().__init__(sum(word_counts), width)
        starts = list(itertools.accumulate(word_counts, initial=0))[:-1]
        self.register_buffer("starts", torch.tensor(starts), persistent=False)
        nn.init.normal_(self.weight, std=std)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input + self.starts).sum(-2)


class AttributeEmbedding(nn.Module):
    def __init__(self, word_counts: Sequence[int], width: int, latent_width: int = 0) -> None:
        super().__init__()
        self.words = WordEmbedding(word_counts, width)
        self.form = nn.Linear(2 * _HARMONICS + 3, width, bias=False)
        self.latent = nn.Linear(latent_width, width, bias=False) if latent_width else None

    def forward(self, layouts: Layouts) -> Tensor:
        """(objects, width), for the objects that are present."""
        words, turns, extents = (each[layouts.present] for each in (layouts.words, layouts.turns, layouts.extents))
        angles = turns[:, None] * torch.arange(1, _HARMONICS + 1, device=turns.device)
        embedded = self.words(words) + self.form(torch.cat([angles.cos(), angles.sin(), 2 * extents.log() + 1], 1))
        if self.latent is None or layouts.latents is None:
            return embedded
        return embedded + self.latent(layouts.latents[layouts.present])
