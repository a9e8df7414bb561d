"""Keeps a model's answers on disk, so that a long evaluation resumes."""

import hashlib
import json
import logging
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError

_CHECKSUM_BYTES = 4
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")  # The last is what an altered schema gives.
_FULL_DISK = ("SQLITE_FULL", "SQLITE_IOERR")  # A quota or a limit on a file's size shows as an I/O error.
_log = logging.getLogger("relc")


class _Miss(Exception):
    pass


class ResultCache:
    """Each answer is stored with a checksum. What is damaged is computed again."""

    def __init__(self, path: Path | None = None) -> None:
        """Without a path it is a temporary file."""
        self._path, self._is_probing, self._has_warned = path, False, False
        self._database: sqlite3.Connection | None = None

    def get(self, key: list[object], compute: Callable[[], bytes]) -> bytes:
        """The answer stored under `key`, which is anything that JSON holds, or else what `compute` gives."""
        digest = hashlib.sha256(json.dumps(key).encode()).digest()
        for (stored,) in self._execute("SELECT CAST(answer AS BLOB) FROM answers WHERE question = ?", [digest]):
            if stored and stored == _with_checksum(digest, stored[_CHECKSUM_BYTES:]):
                return stored[_CHECKSUM_BYTES:]
            self._warn_of_damage()
        if self._is_probing:
            raise _Miss
        answer = compute()
        self.add([(digest, _with_checksum(digest, answer))])
        return answer

    def misses(self, request: Callable[[], object]) -> bool:
        """Whether `request` asks for an answer that is not stored. It is stopped there, and computes nothing."""
        was_probing, self._is_probing = self._is_probing, True
        try:
            request()
        except _Miss:
            return True
        finally:
            self._is_probing = was_probing
        return False

    def entries(self) -> list[tuple[bytes, bytes]]:
        """All that is stored, in the form that `add` takes."""
        return self._execute("SELECT question, answer FROM answers")

    def add(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        for entry in entries:
            self._execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", entry)

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _execute(self, statement: str, values: Sequence[bytes] = (), may_restart: bool = True) -> list[Any]:
        try:
            return self._connection().execute(statement, values).fetchall()
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # SQLite's message may quote damaged bytes.
            code = getattr(error, "sqlite_errorname", _DAMAGE[0])
            if not (self._path and may_restart and code.startswith(_DAMAGE)):
                remedy = "Free some space" if code.startswith(_FULL_DISK) else "Delete it"
                name = self._path or "A temporary file"
                raise RelcError(f"{name}: {error}. {remedy}, and repeat the command.") from None
        self._warn_of_damage()
        self.close()
        self._path.unlink()
        return self._execute(statement, values, may_restart=False)

    def _connection(self) -> sqlite3.Connection:
        if not self._database:
            self._database = sqlite3.connect(self._path or "", isolation_level=None)
            self._database.execute("PRAGMA synchronous = OFF")
            self._database.execute("CREATE TABLE IF NOT EXISTS answers (question BLOB PRIMARY KEY, answer BLOB)")
        return self._database

    def _warn_of_damage(self) -> None:
        if not self._has_warned:
            _log.warning("The cache %s is damaged. The answers that it lost are computed again.", self._path)
        self._has_warned = True


def _with_checksum(key: bytes, answer: bytes) -> bytes:
    return zlib.crc32(key + answer).to_bytes(_CHECKSUM_BYTES) + answer
