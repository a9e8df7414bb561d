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
from datagen.store.manifest import FORMAT_VERSION, MANIFEST_NAME, Manifest, Shard, append_to_journal
from datagen.store.rows import Row
from datagen.store.shards import checksum, write_shard

_OUR_FILE = re.compile(r"\d{8}-\d{8}\.parquet|\..*\.partial")
# The manifest is rewritten each time that it has grown by this share, so the cost for a shard does not grow with it.
_JOURNAL_SHARE = 0.1


class Writer:
    """A shard counts once the manifest or its journal lists it. Any other is a leftover, and is removed."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.sound = {(shard.split, shard.start): shard for shard in manifest.shards if not shard.fault(folder)}
        self._listed = {(shard.split, shard.start): shard for shard in manifest.shards}
        self._saved = manifest
        self._journal: list[Shard] = []
        self._has_saved = False  # The first save also clears away the journal of a writer that was killed.

    @property
    def manifest(self) -> Manifest:
        return self._saved.with_shards(self._journal) if self._journal else self._saved

    def add(
        self, split: str, rows: Sequence[Row], devices: Iterable[str] = (), rejected: Mapping[str, int] | None = None
    ) -> None:
        """Writes a shard, in place of any that starts at the same row."""
        start = rows[0].labels.id
        path = Shard.path_for(split, start, len(rows))
        write_shard(self.folder / path, rows)
        counts = dict(sorted((+Counter(rejected)).items()))
        shard = Shard(split, path, start, len(rows), checksum(self.folder / path), tuple(sorted(devices)), counts)
        previous = self._listed.get((split, start))
        # A rendered scene follows from its index, so the longer shard begins with the scenes of the shorter.
        if previous and self._saved.seed is not None:
            shorter = (version for version in previous.versions if version.rows < shard.rows)
            shard = replace(shard, earlier=tuple((version.rows, version.sha256) for version in shorter))
        self._list(shard)
        if previous and previous.path != path:
            (self.folder / split / Path(previous.path).name).unlink(missing_ok=True)
        self.sound[split, start] = self._listed[split, start] = shard

    def finish(self, skipped: Mapping[str, int] | None = None) -> None:
        counts = dict(sorted((+Counter(skipped)).items()))
        finished = replace(self.manifest, finished=True, extending=False, skipped=counts)
        if finished != self._saved:
            self._save(finished)

    def _list(self, shard: Shard) -> None:
        saved = self._saved
        if self._has_saved and len(self._journal) < len(saved.shards) * _JOURNAL_SHARE - 1:
            append_to_journal(self.folder, shard)
            self._journal.append(shard)
        else:
            extending = saved.extending or (saved.finished and saved.seed is not None)
            self._save(replace(self.manifest.with_shards([shard]), finished=False, extending=extending))

    def _save(self, manifest: Manifest) -> None:
        manifest = replace(manifest, format_version=FORMAT_VERSION)
        manifest.write(self.folder)
        self._saved, self._journal, self._has_saved = manifest, [], not manifest.finished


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
