"""What all exporters share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from datagen.core.files import claim_folder, read_versioned_json, write_json
from datagen.core.progress import Progress
from datagen.core.settings import require_same
from datagen.store.dataset import Dataset, Split
from datagen.store.rows import Row

_MARKER, _MARKER_VERSION = "export.json", 1


@contextmanager
def export_folder(folder: Path, kind: str, data: Dataset) -> Iterator[None]:
    """Holds a folder that is new, empty, or has an export of the same data in the same format."""
    asked = {"format_version": _MARKER_VERSION, "format": kind, "data": data.manifest.fingerprint(*data)}
    with claim_folder(folder, _MARKER):
        if (folder / _MARKER).exists():
            require_same(folder, read_versioned_json(folder / _MARKER, _MARKER_VERSION), asked)
        write_json(folder / _MARKER, asked)
        yield


class Tally:
    """Reports progress over several splits."""

    def __init__(self, splits: Sequence[Split], progress: Progress) -> None:
        self._done, self._total, self._progress = 0, sum(map(len, splits)), progress

    def rows(self, split: Split) -> Iterator[Row]:
        for row in split.rows():
            yield row
            self._done += 1
            self._progress(self._done, self._total)
