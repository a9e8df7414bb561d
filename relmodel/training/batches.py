"""Shuffled scenes in a fixed amount of memory."""

import bisect
import functools
import itertools
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from datagen.core.pictures import decode, read_picture, resize
from datagen.store.dataset import Split
from datagen.store.rows import Labels, Row
from relmodel.core.devices import upload
from relmodel.training.corpus import Corpus

_SHARDS_PER_WINDOW = 16
_SHARDS_KEPT, _SHARDS_KEPT_FOR_A_GPU = 32, 256  # A GPU takes scenes faster than a core reads them.
_HOST = torch.device("cpu")


@dataclass(frozen=True)
class Batch:
    """The scenes of one training step."""

    pictures: Sequence[np.ndarray]  # Each is uint8 (size, size, 3).
    scenes: list[Labels]
    masks: Tensor | None = None  # (batch, size, size): 0 is background and i + 1 is object i
    files: Sequence[bytes] = ()  # Without an image size, the pictures as they are stored, in the place of `pictures`.

    def images(self, device: torch.device, rows: slice = slice(None)) -> Tensor:
        """Floats (batch, 3, size, size) in [0, 1]."""
        return to_images(self.pictures[rows], device)


class _LazyScene:
    """A row whose picture and mask are decoded on first use, since a rank uses only some of a shard."""

    def __init__(self, row: Row, size: tuple[int, int] | None, with_mask: bool) -> None:
        self.labels, self._size, self.file = row.labels, size or (0, 0), b"" if size else row.image
        self._stored = {"image": row.image, "mask": (with_mask and row.mask) or b""}

    @functools.cached_property
    def picture(self) -> np.ndarray:
        return resize(read_picture(self._stored.pop("image")), self._size)

    @functools.cached_property
    def mask(self) -> np.ndarray | None:
        if not (stored := self._stored.pop("mask")):
            return None
        return np.array(Image.fromarray(decode(stored)).resize(self._size, Image.Resampling.NEAREST), np.uint8)


def to_images(pictures: Sequence[np.ndarray], device: torch.device = _HOST) -> Tensor:
    """Floats (batch, 3, height, width) in [0, 1], from uint8 pictures. They are converted on the device."""
    return upload(torch.from_numpy(np.stack(pictures)), device).permute(0, 3, 1, 2) / 255


def to_picture(image: Tensor) -> np.ndarray:
    """uint8 (..., height, width, 3), from floats (..., 3, height, width) in [0, 1]."""
    return (image.clamp(0, 1) * 255).round().byte().movedim(-3, -1).contiguous().cpu().numpy()


class Batches:
    """An endless sequence of scenes, any part of which follows from the seed alone, so resuming needs no state.

    Each epoch shuffles the shards, and then the scenes within each window of shards.
    """

    def __init__(
        self,
        split: Split | Corpus,
        image_size: int | tuple[int, int] | None,
        seed: int,
        masks: bool = False,
        device: torch.device = _HOST,
    ) -> None:
        self._split, self._seed, self._masks = split, seed, masks
        self._size = (image_size, image_size) if isinstance(image_size, int) else image_size
        self._shard = functools.lru_cache(_SHARDS_KEPT_FOR_A_GPU if device.type == "cuda" else _SHARDS_KEPT)(
            self._read_shard
        )
        self._epoch = functools.lru_cache(2)(self._plan_epoch)
        self._window = functools.lru_cache(2)(self._plan_window)

    @property
    def scenes_per_epoch(self) -> int:
        return len(self._split)

    def take(self, first: int, count: int) -> Batch:
        scenes = list(map(self._scene, range(first, first + count)))
        if self._size is None:
            return Batch([], [each.labels for each in scenes], files=[each.file for each in scenes])
        masks = [each.mask for each in scenes if each.mask is not None]
        stacked = torch.from_numpy(np.stack(masks)) if len(masks) == count else None
        return Batch([each.picture for each in scenes], [each.labels for each in scenes], stacked)

    def stream(self, first: int, count: int, stride: int) -> Generator[Batch, None, None]:
        """Batches that start `stride` scenes apart. A thread prefetches the next while one is in use."""
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(self.take, first, count)
            for start in itertools.count(first + stride, stride):
                ready, coming = coming, reader.submit(self.take, start, count)
                yield ready.result()

    def labels(self, first: int, count: int) -> list[Labels]:
        return [self._scene(position).labels for position in range(first, first + count)]

    def of_first_set(self) -> "Batches":
        """The scenes of the first data set alone."""
        if not isinstance(self._split, Corpus) or len(self._split.sets) == 1:
            return self
        return Batches(self._split.sets[0].split(self._split.split), self._size, self._seed, self._masks)

    def all_labels(self) -> Iterator[Labels]:
        """The labels of every scene, once each and unshuffled."""
        return (row.labels for row in self._split.rows())

    def _scene(self, position: int) -> _LazyScene:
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

    def _read_shard(self, shard: int) -> list[_LazyScene]:
        return [_LazyScene(row, self._size, self._masks) for row in self._split.read(self._split.shards[shard])]
