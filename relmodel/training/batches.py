"""Shuffled scenes in a fixed amount of memory."""

import bisect
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from datagen.core.pictures import decode, read_picture, resize
from datagen.store.dataset import Split
from datagen.store.rows import Labels
from relmodel.training.corpus import Corpus

_SHARDS_PER_WINDOW = 16
_SHARDS_KEPT = 32


@dataclass(frozen=True)
class Batch:
    pictures: Sequence[np.ndarray]
    scenes: list[Labels]
    masks: Tensor | None = None  # (batch, size, size): 0 is background and i + 1 is object i

    @functools.cached_property
    def images(self) -> Tensor:
        """(batch, 3, height, width) in [0, 1]"""
        return to_images(self.pictures)


class _Scene(NamedTuple):
    picture: np.ndarray
    labels: Labels
    mask: np.ndarray | None


def to_images(pictures: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255


def to_picture(image: Tensor) -> np.ndarray:
    return (image.clamp(0, 1) * 255).round().byte().permute(1, 2, 0).contiguous().cpu().numpy()


class Batches:
    """An endless sequence of scenes, any part of which follows from the seed alone, so resuming needs no state.

    Each epoch shuffles the shards, and then the scenes within each window of shards.
    """

    def __init__(
        self, split: Split | Corpus, image_size: int | tuple[int, int], seed: int, masks: bool = False
    ) -> None:
        self._split, self._seed, self._masks = split, seed, masks
        self._size = (image_size, image_size) if isinstance(image_size, int) else image_size
        self._shard = functools.lru_cache(_SHARDS_KEPT)(self._read_shard)
        self._epoch = functools.lru_cache(2)(self._plan_epoch)
        self._window = functools.lru_cache(2)(self._plan_window)

    def take(self, first: int, count: int) -> Batch:
        pictures, scenes, masks = zip(*map(self._scene, range(first, first + count)), strict=True)
        has_masks = all(mask is not None for mask in masks)
        return Batch(pictures, list(scenes), torch.from_numpy(np.stack(masks)) if has_masks else None)

    def labels(self, first: int, count: int) -> list[Labels]:
        return [self._scene(position).labels for position in range(first, first + count)]

    def all_labels(self) -> Iterator[Labels]:
        """Once each, unshuffled."""
        return (row.labels for row in self._split.rows())

    def _scene(self, position: int) -> _Scene:
        epoch, offset = divmod(position, len(self._split))
        _, starts = self._epoch(epoch)
        window = bisect.bisect_right(starts, offset) - 1
        shard, row = self._window(epoch, window)[offset - starts[window]]
        return self._shard(shard)[row]

    def _plan_epoch(self, epoch: int) -> tuple[list[list[int]], list[int]]:
        """The shards of each window, and the position at which each window starts."""
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._split.shards)).tolist()
        windows = [order[first : first + _SHARDS_PER_WINDOW] for first in range(0, len(order), _SHARDS_PER_WINDOW)]
        sizes = (sum(self._split.shards[shard].rows for shard in window) for window in windows)
        return windows, list(itertools.accumulate(sizes, initial=0))

    def _plan_window(self, epoch: int, window: int) -> list[tuple[int, int]]:
        shards = self._epoch(epoch)[0][window]
        rows = [(shard, row) for shard in shards for row in range(self._split.shards[shard].rows)]
        return [rows[index] for index in np.random.default_rng([self._seed, epoch, window + 1]).permutation(len(rows))]

    def _read_shard(self, shard: int) -> list[_Scene]:
        rows = self._split.read(self._split.shards[shard])
        return [_Scene(resize(read_picture(row.image), self._size), row.labels, self._mask(row.mask)) for row in rows]

    def _mask(self, stored: bytes | None) -> np.ndarray | None:
        if not (self._masks and stored):
            return None
        return np.array(Image.fromarray(decode(stored)).resize(self._size, Image.Resampling.NEAREST), np.uint8)
