"""A question about a picture, and its answers."""

import re
from dataclasses import dataclass

from datagen.core.vocabulary import tidy

_CREDIT_PER_VOTE = 0.3  # VQA 2.0's rule, for ten answers from different people.


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[str, ...]  # The exact one, or one for each person who was asked.
    kind: str | None = None

    def credit(self, answer: str) -> float:
        votes = self.answers.count(answer)
        return float(votes) if len(self.answers) == 1 else min(1.0, _CREDIT_PER_VOTE * votes)


def question_words(text: str) -> list[str]:
    """Its words and semicolons. Letter case and other marks mean nothing."""
    return re.findall(r"\w+(?:'\w+)?|;", tidy(text).replace("\u2019", "'"))
