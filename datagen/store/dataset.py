"""Reading a data set."""

import bisect
import logging
import operator
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require
from datagen.core.vocabulary import Vocabulary
from datagen.store.manifest import Manifest, Shard
from datagen.store.rows import Row, Sample
from datagen.store.shards import ROWS_PER_GROUP, read_rows


class Split(Sequence[Sample]):
    """The scenes of one split. It holds no open file, so it can be sent to a DataLoader's workers."""

    def __init__(self, folder: Path, manifest: Manifest, name: str) -> None:
        self.name = name
        self.shards = manifest.shards_of(name)
        self._folder, self._remedy = folder, manifest.remedy
        self._files: dict[str, Path] = {}
        self._last_group: tuple[int, list[Row]] = (-1, [])

    def __len__(self) -> int:
        return self.shards[-1].start + self.shards[-1].rows

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        index = range(len(self))[operator.index(index)]
        shard = self.shards[bisect.bisect_right(self.shards, index, key=lambda shard: shard.start) - 1]
        group, offset = divmod(index - shard.start, ROWS_PER_GROUP)
        first, rows = self._last_group
        if first != index - offset:
            rows = self.read(shard, group)
            self._last_group = (index - offset, rows)
        return rows[offset].decoded()

    def rows(self) -> Iterator[Row]:
        """Every scene in order, with its pictures still encoded."""
        for shard in self.shards:
            yield from self.read(shard)

    def read(self, shard: Shard, group: int | None = None) -> list[Row]:
        """The rows of a shard, or of one of its row groups."""
        try:
            rows = read_rows(self._file(shard), group)
        except FileNotFoundError:  # The set has been extended since the file was checked.
            self._files.pop(shard.path, None)
            rows = read_rows(self._file(shard), group)
        return rows[: shard.rows - (group or 0) * ROWS_PER_GROUP]

    def require_sound(self, *shards: Shard) -> None:
        for shard in shards:
            self._file(shard)

    def _file(self, shard: Shard) -> Path:
        """The checked file that begins with the shard's rows: its own, or the longer one that has replaced it."""
        if shard.path not in self._files:
            stored = shard
            while fault := stored.fault(self._folder):
                longer = self._successor(stored)
                if longer is None:
                    raise RelcError(f"{fault} {self._remedy}")
                stored = longer
            self._files[shard.path] = self._folder / stored.path
        return self._files[shard.path]

    def _successor(self, shard: Shard) -> Shard | None:
        current = Manifest.read(self._folder).shards_of(shard.split)
        return next((other for other in current if (shard.rows, shard.sha256) in other.earlier), None)


class Dataset(Mapping[str, Split]):
    """Splits by name."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest
        self._splits = {name: Split(path, manifest, name) for name in manifest.counts}

    @property
    def vocabulary(self) -> Vocabulary:
        return self.manifest.vocabulary

    def split(self, name: str) -> Split:
        """Like indexing, with a message for a user who asked for a split that is not there."""
        require(name in self, f"{self.path} has no {name} split, only {', '.join(self) or 'an empty manifest'}.")
        return self[name]

    def __getitem__(self, name: str) -> Split:
        return self._splits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._splits)

    def __len__(self) -> int:
        return len(self._splits)

    def __repr__(self) -> str:
        return f"Dataset({str(self.path)!r}, {self.manifest.counts})"


def open_dataset(path: str | Path | Dataset) -> Dataset:
    """Opens the finished data set in the folder `path`."""
    if isinstance(path, Dataset):
        return path
    manifest = Manifest.read(Path(path))
    require(manifest.finished or manifest.extending, f"The data set {path} is unfinished. {manifest.remedy}")
    if manifest.extending:
        count = sum(manifest.counts.values())
        logging.getLogger("relc").warning(f"An extension of {path} is unfinished. Reading its {count:,} scenes so far.")
    return Dataset(Path(path), manifest)
