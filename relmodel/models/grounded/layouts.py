"""Scenes as tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from datagen.core.vocabulary import ATTRIBUTES, Vocabulary

WORDS = (*ATTRIBUTES, "design")
VIEW_WIDTH = 6


def word_counts(vocabulary: Vocabulary, designs: int) -> list[int]:
    """How many codes each of `WORDS` has. Code 0 is "none"."""
    return [*(len(vocabulary.values(name)) + 1 for name in ATTRIBUTES), designs + 1]


@dataclass(frozen=True)
class Layouts:
    """Scenes, padded to one number of objects."""

    present: Tensor  # (scenes, objects), false for padding
    words: Tensor  # (scenes, objects, 5): codes of `WORDS`
    turns: Tensor  # (scenes, objects): radians about the upright axis, from the camera's right
    extents: Tensor  # (scenes, objects, 3): half sides, before the turn
    places: Tensor  # (scenes, objects, 3 or 4): see `Space`
    views: Tensor  # (scenes, 6): where the camera and the first light stand, standardised; or a latent code of that
    projections: Tensor  # (scenes, 3, 4): from a position to the picture
    centers: Tensor | None = None  # (scenes, objects, 2): where the data says that the picture shows them
    latents: Tensor | None = None  # (scenes, objects, width): in a model from captions, what its words leave open

    @classmethod
    def concatenated(cls, parts: Sequence["Layouts"]) -> "Layouts":
        """The scenes of all parts, which have as many objects."""
        names = [name for name, tensor in vars(parts[0]).items() if tensor is not None]
        return cls(**{name: torch.cat([getattr(part, name) for part in parts]) for name in names})

    def __len__(self) -> int:
        return len(self.present)

    def __getitem__(self, scenes: Any) -> "Layouts":
        return self.map(lambda tensor: tensor[scenes])

    def map(self, change: Callable[[Tensor], Tensor]) -> "Layouts":
        return replace(self, **{name: change(tensor) for name, tensor in vars(self).items() if tensor is not None})

    def repeated(self, times: int) -> "Layouts":
        return self.map(lambda tensor: tensor.repeat_interleave(times, 0))

    def at(self, places: Tensor) -> "Layouts":
        return replace(self, places=places, centers=None)
