"""The base class of the two trained judges."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from datagen.core.pictures import resize
from datagen.core.vocabulary import Vocabulary
from relmodel.core.model import TrainedModel
from relmodel.judges.settings import JudgeSettings
from relmodel.training.batches import to_images

_BATCH_SIZE = 64


class Judge(TrainedModel):
    vocabulary: Vocabulary

    def __init__(
        self, network: nn.Module, settings: JudgeSettings, vocabulary: Vocabulary, device: torch.device
    ) -> None:
        self.network, self.vocabulary = network.to(device).eval().requires_grad_(False), vocabulary
        self._image_size, self._device = settings.image_size, device

    def _batches(self, pictures: Sequence[np.ndarray]) -> Iterator[tuple[slice, Tensor]]:
        """Each batch's slice of `pictures`, and its images (batch, 3, size, size)."""
        for first in range(0, len(pictures), _BATCH_SIZE):
            part = slice(first, first + _BATCH_SIZE)
            yield part, to_images([resize(pixels, (self._image_size,) * 2) for pixels in pictures[part]], self._device)
