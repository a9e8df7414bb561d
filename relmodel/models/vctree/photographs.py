"""From photographs to the input of a `ProposalDetector`: the best proposals of a frozen open-vocabulary detector."""

import logging
import time
import weakref
from collections.abc import Sequence

import numpy as np
import torch

from datagen.core.pictures import read_picture
from datagen.store.rows import Labels
from relmodel.core.open_vocabulary import Proposals
from relmodel.models.vctree.feature_cache import FeatureCache
from relmodel.training.batches import Batch, Batches

_PROPOSALS = 128  # Of each photograph, by their best noun's score.
_MOST_READ_AHEAD = 2000  # A short run would never come to all of a larger set.
_SECONDS_BETWEEN_NOTES = 30
_log = logging.getLogger("relc")


class PhotographReader:
    """Its results are `Proposals` on the device, whose tensors start with (scenes, proposals)."""

    def __init__(self, model: str, nouns: Sequence[str], device: torch.device) -> None:
        self._cache, self._device = FeatureCache(model, nouns), device
        self._in_memory: weakref.WeakKeyDictionary[Labels, Proposals] = weakref.WeakKeyDictionary()

    def of_picture(self, pixels: np.ndarray) -> Proposals:
        return self._stacked([self._best(pixels)])

    def of_batch(self, batch: Batch) -> Proposals:
        for file, scene in zip(batch.files, batch.scenes, strict=True):
            if scene not in self._in_memory:
                self._in_memory[scene] = self._best(read_picture(file))
        return self._stacked([self._in_memory[scene] for scene in batch.scenes])

    def read_ahead(self, batches: Batches) -> None:
        """Fills the cache with the photographs that training starts with, so that its minutes go to learning."""
        count, noted = min(batches.scenes_per_epoch, _MOST_READ_AHEAD), time.monotonic()
        _log.info("Reading %s photographs. Their features are kept in %s.", f"{count:,}", self._cache.folder.parent)
        for position in range(count):
            self.of_batch(batches.take(position, 1))
            if time.monotonic() - noted > _SECONDS_BETWEEN_NOTES:
                _log.info("Read %s of %s photographs. None will be computed again.", f"{position + 1:,}", f"{count:,}")
                noted = time.monotonic()

    def _best(self, pixels: np.ndarray) -> Proposals:
        proposals = self._cache.proposals(pixels, self._device)
        best = proposals.logits.amax(1).argsort(descending=True, stable=True)[:_PROPOSALS]
        return Proposals(*(each[best] for each in proposals))

    def _stacked(self, scenes: Sequence[Proposals]) -> Proposals:
        return Proposals(*(torch.stack(column).to(self._device).float() for column in zip(*scenes, strict=True)))
