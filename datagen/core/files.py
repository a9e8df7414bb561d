"""Writing that survives a kill, a full disk and a second command."""

import itertools
import json
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

from filelock import FileLock, Timeout

from datagen.core.errors import RelcError, require

PARTIAL_SUFFIX = ".partial"
LOCK_NAME = ".lock"
MAX_WHOLE_BYTES = 500_000_000  # Of a text file that is read at once.


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that takes the place of `path` once it is whole and on disk.

    Concurrent writers of one path each get their own scratch file, and the last to finish wins.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _scratch_file(path) as partial:
            try:
                yield partial
                with partial.open("rb+") as file:
                    os.fsync(file.fileno())
                partial.replace(path)
            except BaseException:
                partial.unlink(missing_ok=True)
                raise
    except OSError as error:
        if not error.filename or str(error.filename).endswith(PARTIAL_SUFFIX):
            error.filename = str(path)
        raise


@contextmanager
def _scratch_file(path: Path) -> Iterator[Path]:
    """Holds the first scratch name that no live writer has, so that the leftover of a killed one is reused."""
    stem = f".{path.name[:50]}"  # The leading dot hides a leftover from pyarrow, pandas and `datasets`.
    if sys.platform == "win32":  # There, a file that is held open cannot be renamed.
        yield path.with_name(f"{stem}.{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
        return
    import fcntl

    for slot in itertools.count():
        partial = path.with_name(f"{stem}.{slot}{PARTIAL_SUFFIX}")
        with partial.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_ours = os.path.samestat(os.fstat(file.fileno()), partial.stat())
            except (BlockingIOError, FileNotFoundError):  # Another writer holds it, or has just renamed it.
                is_ours = False
            if is_ours:
                file.truncate(0)
                yield partial
                return


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, content: Any) -> None:
    write_bytes(path, json.dumps(content, indent=1).encode() + b"\n")


def require_size(path: Path, most_bytes: int, remedy: str = "Check that it is the right file.") -> None:
    require(path.stat().st_size <= most_bytes, f"{path} is larger than {most_bytes // 10**6:,} MB. {remedy}")


def read_versioned_json(path: Path, newest_version: int) -> dict[str, Any]:
    require_size(path, MAX_WHOLE_BYTES)
    try:
        content = json.loads(path.read_bytes())
        too_new = content["format_version"] > newest_version
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise RelcError(f"{path} is damaged or was not written by relc. Restore it from a copy.") from error
    require(not too_new, f"{path} has format {content['format_version']}, newer than this relc knows. Upgrade relc.")
    return content


def require_room_for_folder(folder: Path) -> None:
    # In this order, a folder that another command makes between the two checks is not taken for a file.
    require(not folder.exists() or folder.is_dir(), f"{folder} is a file. Choose a folder for --out.")


@contextmanager
def claim_folder(folder: Path, marker: str) -> Iterator[None]:
    """Locks `folder` against other commands. It has to be new, empty, or relc's own, which the file `marker` shows."""
    require_room_for_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    require(not names or marker in names, f"{folder} holds other files. Choose a new or empty folder for --out.")
    lock = FileLock(folder / LOCK_NAME)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise RelcError(f"Another command is writing to {folder}. Wait for it, or choose another --out.") from None
    try:
        yield
    finally:
        lock.release()


def is_file(path: Path) -> bool:
    """For a name that came from a file: `Path.is_file` raises if it is too long."""
    return os.path.isfile(path)  # noqa: PTH113


def inside(folder: Path, relative: str) -> Path:
    """`folder / relative`, for a name that came from a file and so may not lead elsewhere."""
    parts = PureWindowsPath(relative)  # Splits at both kinds of slash.
    require(not parts.anchor and ".." not in parts.parts, f"The path {relative!r} leads outside {folder}.")
    return folder / relative
