"""Questions by picture. Their files are large and in any order, so a scratch database holds them."""

import json
import sqlite3
from collections.abc import Iterator, Sequence

from datagen.core.questions import Question, question_words
from datagen.core.vocabulary import tidy

_YES_OR_NO = {"true": "yes", "false": "no"}


class QuestionTable:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # A temporary file, which goes when it is closed.
        self._database.execute("CREATE TABLE questions (split TEXT, picture TEXT, content BLOB)")
        self._database.execute("CREATE INDEX by_picture ON questions (split, picture)")

    def add(self, split: str, picture: str, text: str, answers: Sequence[str | int], kind: str | None) -> None:
        """Raises one of `MALFORMED` for a question or an answer that says nothing."""
        if not question_words(text) or not answers or not all(isinstance(each, str | int) for each in answers):
            raise ValueError("The question or its answer is empty.")
        words = [tidy(str(each)) for each in answers]
        words = [_YES_OR_NO[word] if type(each) is bool else word for each, word in zip(answers, words, strict=True)]
        # As bytes, so that half of a surrogate pair fails here, and not when its shard is written.
        content = json.dumps([" ".join(text.split()), words, tidy(kind) if kind else None], ensure_ascii=False).encode()
        self._database.execute("INSERT INTO questions VALUES (?, ?, ?)", (split, str(picture), content))

    def of(self, split: str, picture: str) -> tuple[Question, ...]:
        query = "SELECT content FROM questions WHERE split = ? AND picture = ? ORDER BY rowid"
        entries = (json.loads(content) for (content,) in self._database.execute(query, (split, picture)))
        return tuple(Question(text, tuple(answers), kind) for text, answers, kind in entries)

    def pictures(self) -> Iterator[tuple[str, str]]:
        """Each with its split."""
        return self._database.execute("SELECT DISTINCT split, picture FROM questions ORDER BY split, picture")

    def close(self) -> None:
        self._database.close()
