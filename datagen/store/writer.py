"""Adds shards to a data set so that a kill at any moment leaves it whole."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from datagen.core.files import claim_folder
from datagen.core.settings import require_same
from datagen.core.vocabulary import SPLITS
from datagen.store.manifest import MANIFEST_NAME, Manifest, Shard
from datagen.store.rows import Row
from datagen.store.shards import checksum, write_shard

_OUR_FILE = re.compile(r"\d{8}-\d{8}\.parquet|\..*\.partial")


class Writer:
    """A shard counts once the manifest lists it. Any other is a leftover, and is removed."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self.sound = {(shard.split, shard.start): shard for shard in manifest.shards if not shard.fault(folder)}

    def add(
        self, split: str, rows: Sequence[Row], devices: Iterable[str] = (), rejected: Mapping[str, int] | None = None
    ) -> None:
        """Writes a shard, in place of any that starts at the same row."""
        start = rows[0].labels.id
        path = f"{split}/{start:08d}-{start + len(rows) - 1:08d}.parquet"
        write_shard(self.folder / path, rows)
        counts = dict(sorted((+Counter(rejected)).items()))
        shard = Shard(split, path, start, len(rows), checksum(self.folder / path), tuple(sorted(devices)), counts)
        shards = {(other.split, other.start): other for other in (*self.manifest.shards, shard)}
        ordered = sorted(shards.values(), key=lambda other: (SPLITS.index(other.split), other.start))
        previous = [other for other in self.manifest.shards if (other.split, other.start) == (split, start)]
        self._save(replace(self.manifest, shards=tuple(ordered), finished=False))
        for other in previous:
            if other.path != path:
                (self.folder / split / Path(other.path).name).unlink(missing_ok=True)
        self.sound[split, start] = shard

    def finish(self, skipped: Mapping[str, int] | None = None) -> None:
        self._save(replace(self.manifest, finished=True, skipped=dict(sorted((+Counter(skipped)).items()))))

    def _save(self, manifest: Manifest) -> None:
        if manifest != self.manifest:
            manifest.write(self.folder)
            self.manifest = manifest


@contextmanager
def writing(folder: Path, asked: Manifest) -> Iterator[Writer]:
    """Starts the data set `asked` in `folder`, or continues it if the folder has the same one."""
    with claim_folder(folder, MANIFEST_NAME):
        stored = Manifest.read(folder) if (folder / MANIFEST_NAME).exists() else None
        if stored and stored.shards:
            require_same(folder, {"name": stored.world}, {"name": asked.world})
            require_same(folder, stored.config, asked.config)
        else:  # A first try that failed before its first shard binds nobody to its settings.
            stored = asked
            asked.write(folder)
        for path in unlisted_files(folder, stored):
            if _OUR_FILE.fullmatch(path.name):
                path.unlink()
        yield Writer(folder, stored)


def unlisted_files(folder: Path, manifest: Manifest) -> list[Path]:
    listed = {folder / shard.path for shard in manifest.shards}
    return [path for split in SPLITS for path in sorted((folder / split).glob("*")) if path not in listed]
