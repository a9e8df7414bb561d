"""A question about a picture, and its answers."""

import functools
import re
from dataclasses import dataclass

from datagen.core.vocabulary import tidy

_CREDIT_PER_VOTE = 0.3  # VQA 2.0's rule, for ten answers from different people.
_PUNCTUATION = ';/[]"{}()=+\\_-><@`,?!'
_ARTICLES = ("a", "an", "the")
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CONTRACTIONS = re.findall(
    r"\S+",
    """ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't mustn't needn't oughtn't
    shan't shouldn't wasn't weren't won't wouldn't could've might've must've should've would've they've we've what've
    where've who've you've he'd how'd it'd there'd they'd where'd who'd you'd how'll it'll they'll what'll who'll why'll
    you'll there're they're what're why're you're he's how's that's there's what's when's where's who's why's somebody's
    someone's ma'am o'clock y'all""",
)
_STANDARD_SPELLINGS = {
    "none": "0",
    **{word: str(number) for number, word in enumerate(_NUMBERS)},
    **{word.replace("'", ""): word for word in _CONTRACTIONS},
}


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[str, ...]  # The exact one, or one for each person who was asked.
    kind: str | None = None

    def credit(self, answer: str) -> float:
        """VQA accuracy, from 0 to 1. Both sides are compared after `normalize_answer`."""
        votes = list(map(normalize_answer, self.answers)).count(normalize_answer(answer))
        return float(votes) if len(self.answers) == 1 else min(1.0, _CREDIT_PER_VOTE * votes)


@functools.lru_cache(maxsize=65536)
def normalize_answer(answer: str) -> str:
    """An answer as VQA's evaluation (Antol et al., 2015) compares it: "The Two cubes." becomes "2 cubes".

    Case, articles and punctuation go, except a decimal point. Numbers up to ten become digits, and contractions get
    their apostrophe. An answer that is only an article, such as the letter "A", stays.
    """
    text = tidy(answer).replace("\u2019", "'")
    has_thousands = re.search(r"\d,\d", text)
    marks = {mark: "" if has_thousands or f"{mark} " in text or f" {mark}" in text else " " for mark in _PUNCTUATION}
    words = re.sub(r"\.(?!\d)", "", text.translate(str.maketrans(marks))).split()
    content = [word for word in words if word not in _ARTICLES] or words
    return " ".join(_STANDARD_SPELLINGS.get(word, word) for word in content)


def question_words(text: str) -> list[str]:
    """Its words and semicolons. Letter case and other marks mean nothing."""
    return re.findall(r"\w+(?:'\w+)?|;", tidy(text).replace("\u2019", "'"))
