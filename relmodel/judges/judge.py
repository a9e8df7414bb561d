"""What the two judges have in common in use."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from datagen.core.pictures import resize
from datagen.core.vocabulary import Vocabulary
from relmodel.judges.training import JudgeSettings
from relmodel.training.batches import to_images
from relmodel.training.learner import TrainedModel

_PICTURES_PER_PASS = 64


class Judge(TrainedModel):
    vocabulary: Vocabulary

    def __init__(
        self, network: nn.Module, settings: JudgeSettings, vocabulary: Vocabulary, device: torch.device
    ) -> None:
        self.network, self.vocabulary = network.to(device).eval().requires_grad_(False), vocabulary
        self._side, self._device = settings.image_size, device

    def _passes(self, pictures: Sequence[np.ndarray]) -> Iterator[tuple[slice, Tensor]]:
        """The pictures as the network takes them, a few at a time."""
        for first in range(0, len(pictures), _PICTURES_PER_PASS):
            part = slice(first, first + _PICTURES_PER_PASS)
            yield part, to_images([resize(pixels, (self._side,) * 2) for pixels in pictures[part]], self._device)
