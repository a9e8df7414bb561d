"""What all exporters share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from datagen.core.outputs import OutputFolder, output_folder
from datagen.core.progress import Progress
from datagen.store.dataset import Dataset, Split
from datagen.store.rows import Row


class Export:
    """The folder of an export. Names are relative to it, with forward slashes."""

    def __init__(self, path: Path, layout: Mapping[str, str], fingerprint: str, stack: ExitStack) -> None:
        self._path, self._layout, self._fingerprint, self._stack = path, layout, fingerprint, stack
        self._folders: dict[str, OutputFolder] = {}

    def file(self, name: str) -> AbstractContextManager[Path]:
        """Yields a scratch path that becomes the file."""
        parent, _, own = name.rpartition("/")
        return self.folder(parent).file(own)

    def add(self, name: str, content: bytes) -> None:
        """Writes the file, unless an earlier export of the same data has."""
        parent, _, own = name.rpartition("/")
        if not self.folder(parent).has(own):
            self.folder(parent).write(own, content)

    def folder(self, name: str) -> OutputFolder:
        if name not in self._folders:
            opened = output_folder(self._path / name, self._layout.get(name, ""), self._fingerprint)
            self._folders[name] = self._stack.enter_context(opened)
        return self._folders[name]


@contextmanager
def export_folder(path: Path, layout: Mapping[str, str], data: Dataset, splits: Sequence[str] = ()) -> Iterator[Export]:
    """Holds a folder against other exports. `layout` has the pattern of the format's file names in each subfolder.

    Such files stay if they are from the same data. Those from other data are removed, and a user's are moved aside.
    A format whose splits share files names the exported `splits`, and then other splits count as other data.
    """
    with ExitStack() as stack:
        export = Export(path, layout, data.manifest.fingerprint(*(splits or data)), stack)
        export.folder("")
        for name in layout:
            if (path / name).exists():
                export.folder(name)
        yield export


class Tally:
    """Reports progress over several splits."""

    def __init__(self, splits: Sequence[Split], progress: Progress) -> None:
        self._done, self._total, self._progress = 0, sum(map(len, splits)), progress

    def rows(self, split: Split) -> Iterator[Row]:
        for row in split.rows():
            yield row
            self._done += 1
            self._progress(self._done, self._total)
