"""Putting a probe to a chat model, and reading which choice its reply names."""

import re
import string
from collections.abc import Sequence

from datagen.core.questions import question_words
from datagen.probes.contrasts import YES_NO
from datagen.probes.probe_set import Probe

_LETTERS = string.ascii_uppercase
_ARTICLES = ("a", "an", "the")


def prompt(probe: Probe) -> str:
    if probe.kind == YES_NO:
        return f"{probe.question} Answer yes or no."
    lines = (f"{letter}. {choice}" for letter, choice in zip(_LETTERS, probe.choices, strict=False))
    return "\n".join([probe.question, *lines, "Answer with the letter."])


def read_reply(reply: str, probe: Probe) -> int | None:
    """The place of the choice that the reply names by its letter, or else by its words. None: no choice, or several."""
    words, choices = _words(reply), list(map(_words, probe.choices))
    if probe.kind == YES_NO:  # "Yes, there is no doubt" goes by its first word.
        named = _quoted(words[:1], choices) or _quoted(words, choices)
    else:
        named = _letters(reply, len(choices)) or _quoted(words, choices)
    return named.pop() if len(named) == 1 else None


def _letters(reply: str, count: int) -> set[int]:
    if alone := re.fullmatch(r"\W*(?:answer\W+)?([a-z])\W*", reply, re.IGNORECASE):
        found = [alone[1].upper()]
    else:  # Before a word, "A" is the article, unless that word shows otherwise.
        found = re.findall(r"\b(?:[B-Z]\b|A\b(?! +(?!(?:is|or|and|because|an?)\b)\w))", reply)
    return {_LETTERS.index(letter) for letter in found if letter in _LETTERS[:count]}


def _quoted(words: list[str], choices: Sequence[list[str]]) -> set[int]:
    return {place for place, choice in enumerate(choices) if f" {' '.join(choice)} " in f" {' '.join(words)} "}


def _words(text: str) -> list[str]:
    return [word for word in question_words(text) if word not in (*_ARTICLES, "is", ";")]
