"""What a model has already answered, so that a long evaluation resumes."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from datagen.core.errors import RelcError


class _Unanswered(Exception):
    pass


class Memo:
    def __init__(self, path: Path | None = None) -> None:
        """Without a path it is a temporary file."""
        self._path, self._only_looking = path, False
        with self._explaining():
            self._database = sqlite3.connect(path or "", isolation_level=None)
            self._database.execute("PRAGMA synchronous = OFF")
            self._database.execute("CREATE TABLE IF NOT EXISTS answers (question BLOB PRIMARY KEY, answer BLOB)")

    def recall(self, question: list[object], work_out: Callable[[], bytes]) -> bytes:
        key = hashlib.sha256(json.dumps(question).encode()).digest()
        with self._explaining():
            if known := self._database.execute("SELECT answer FROM answers WHERE question = ?", (key,)).fetchone():
                return known[0]
        if self._only_looking:
            raise _Unanswered
        self.keep([(key, answer := work_out())])
        return answer

    def lacks(self, asking: Callable[[], object]) -> bool:
        """Whether `asking` puts a new question. It is stopped there."""
        self._only_looking = True
        try:
            asking()
        except _Unanswered:
            return True
        finally:
            self._only_looking = False
        return False

    def answers(self) -> list[tuple[bytes, bytes]]:
        with self._explaining():
            return self._database.execute("SELECT question, answer FROM answers").fetchall()

    def keep(self, answers: Iterable[tuple[bytes, bytes]]) -> None:
        with self._explaining():
            self._database.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", answers)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            # A quota or a limit on a file's size shows as an I/O error. The answers so far are sound then.
            is_full = error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR"))
            remedy = "Free some space" if is_full else "Delete it"
            raise RelcError(f"{self._path or 'A temporary file'}: {error}. {remedy}, and repeat the command.") from None
