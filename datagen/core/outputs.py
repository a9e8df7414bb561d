"""Writing to paths that the user names, without destroying anything that relc did not make.

    with output_file(grid) as scratch:  # Or write_output(grid, content).
        scratch.write_bytes(content)

    with output_folder(out, call=digest_of_all_that_decides_the_pictures) as folder:
        for name in names:
            if not folder.has(name):
                folder.write(name, content)

A hidden ledger in each folder lists the SHA-256 of what relc wrote there. A file that still has its digest is relc's
own and may be replaced. Any other file that is in the way is moved aside first.
"""

import hashlib
import itertools
import json
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from datagen.core.errors import require
from datagen.core.files import replacing, require_room_for_folder, write_bytes

LEDGER_NAME = ".relc-outputs"
NUMBERED_PICTURES = r"\d{5,}\.png"

# For each file name and digest, the call that wrote it.
_Ledger = dict[tuple[str, str], str | None]
_log = logging.getLogger("relc")


@contextmanager
def output_file(path: Path) -> Iterator[Path]:
    """Yields a scratch path that becomes `path`. If the block fails, what was at `path` stays as it is."""
    require(not path.is_dir(), f"{path} is a folder. Give the name of a file.")
    require(not path.exists() or path.is_file(), f"{path} is not an ordinary file. Give the name of a file.")
    with replacing(path) as scratch:
        yield scratch
        if os.path.lexists(path):
            _make_way(path)
        # Recorded before the rename, so that a kill never leaves a file of ours that the ledger does not list.
        _append(path, _digest(scratch), None)


def _make_way(path: Path) -> None:
    if (path.name, _digest(path)) in _read_ledger(path.parent):
        _log.info(f"Replacing {path}, which relc wrote earlier.")
        return
    backup = _new_backup_folder(path.parent) / path.name
    with suppress(FileNotFoundError):  # A concurrent command has moved it.
        path.rename(backup)
        _log.warning(f"{path} was not written by relc, or has changed since. It was moved to {backup}.")


def write_output(path: Path, content: bytes) -> None:
    with output_file(path) as scratch:
        scratch.write_bytes(content)


class OutputFolder:
    """A folder that `output_folder` has cleared of everything in the way."""

    def __init__(self, path: Path, call: str | None, finished: set[str]) -> None:
        self.path, self._call, self._finished = path, call, finished

    def has(self, name: str) -> bool:
        """Whether this call, or an identical earlier one, has already written the file."""
        return name in self._finished

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """Yields a scratch path that becomes the file `name`, which must match the folder's pattern."""
        with replacing(self.path / name) as scratch:
            yield scratch
            _append(self.path / name, _digest(scratch), self._call)
        self._finished.add(name)

    def write(self, name: str, content: bytes) -> None:
        with self.file(name) as scratch:
            scratch.write_bytes(content)


@contextmanager
def output_folder(path: Path, pattern: str = NUMBERED_PICTURES, call: str | None = None) -> Iterator[OutputFolder]:
    """Clears a folder of the files whose whole name matches `pattern`, and holds it against other commands.

    `call` stands for everything that decides which files are written and what they hold. What an earlier call with
    the same value wrote is kept, so that it resumes; with None, nothing is. Files with other names are not touched.
    """
    require_room_for_folder(path)
    path.mkdir(parents=True, exist_ok=True)
    with FileLock(path / f"{LEDGER_NAME}.lock"):
        yield OutputFolder(path, call, _clear(path, re.compile(pattern), call))


def _clear(folder: Path, pattern: re.Pattern[str], call: str | None) -> set[str]:
    """Returns the names of the files that are kept."""
    ledger = _read_ledger(folder)
    kept, outdated, foreign = {}, [], []
    for path in sorted(folder.iterdir()):
        if not pattern.fullmatch(path.name):
            continue
        key = (path.name, _digest(path))
        if key not in ledger:
            foreign.append(path)
        elif call is not None and ledger[key] == call:
            kept[key] = call
        else:
            outdated.append(path)
    if foreign:
        backup = _new_backup_folder(folder)
        for path in foreign:
            path.rename(backup / path.name)
        _log.warning(f"Moved {_count(foreign)} that relc did not write, or that changed since, to {backup}.")
    if outdated:
        _log.info(f"Replacing {_count(outdated)} that relc wrote earlier in {folder}.")
        for path in outdated:
            path.unlink()
    others = {key: value for key, value in ledger.items() if not pattern.fullmatch(key[0])}
    write_bytes(folder / LEDGER_NAME, b"".join(_line(*key, value) for key, value in (others | kept).items()))
    return {name for name, _ in kept}


def _count(paths: Iterable[Path]) -> str:
    first, *others = paths
    return f"{len(others) + 1:,} files ({first.name}, ...)" if others else f"1 file ({first.name})"


def _new_backup_folder(parent: Path) -> Path:
    numbers = itertools.count(1)
    while True:
        folder = parent / f"relc-backup-{next(numbers)}"
        with suppress(FileExistsError):
            folder.mkdir()
            return folder


def _digest(path: Path) -> str:
    """Empty for what relc never writes: a link, a folder, or a file that it cannot read."""
    if path.is_symlink() or not path.is_file():
        return ""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:
        return ""


def _line(name: str, digest: str, call: str | None) -> bytes:
    # The newline comes first, so that a line cut short by a kill does not spoil the next one.
    return b"\n" + json.dumps([name, digest, call]).encode()


def _append(path: Path, digest: str, call: str | None) -> None:
    with path.with_name(LEDGER_NAME).open("ab") as file:
        file.write(_line(path.name, digest, call))


def _read_ledger(folder: Path) -> _Ledger:
    ledger: _Ledger = {}
    with suppress(FileNotFoundError):
        for line in (folder / LEDGER_NAME).read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # The file of a damaged line counts as the user's.
                name, digest, call = json.loads(line)
                ledger[str(name), digest] = call
    return ledger
