"""The base class of the two trained judges."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from datagen.core.pictures import resize
from datagen.core.vocabulary import Vocabulary
from relmodel.core.model import TrainedModel
from relmodel.judges.settings import JudgeSettings
from relmodel.training.batches import to_images

_CPU_BATCH_SIZE, _GPU_BATCH_SIZE = 8, 64  # On the CPU, a larger one would not fit in the cache.


class Judge(TrainedModel):
    vocabulary: Vocabulary

    def __init__(
        self, network: nn.Module, settings: JudgeSettings, vocabulary: Vocabulary, device: torch.device
    ) -> None:
        self.network, self.vocabulary = network.to(device).eval().requires_grad_(False), vocabulary
        self._image_size, self._device = settings.image_size, device

    def _reading_size(self, picture: np.ndarray) -> tuple[int, int]:
        """The width and height at which the network gets the picture."""
        return self._image_size, self._image_size

    def _batches(self, pictures: Sequence[np.ndarray]) -> Iterator[tuple[slice, Tensor]]:
        """Each batch's slice of `pictures`, and its images (batch, 3, height, width)."""
        first, most = 0, _CPU_BATCH_SIZE if self._device.type == "cpu" else _GPU_BATCH_SIZE
        for size, alike in itertools.groupby(pictures, self._reading_size):
            while batch := [resize(pixels, size) for pixels in itertools.islice(alike, most)]:
                yield slice(first, first + len(batch)), to_images(batch, self._device)
                first += len(batch)
