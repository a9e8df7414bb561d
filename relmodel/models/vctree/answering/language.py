"""Questions as tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from datagen.core.errors import UnknownWord, require, suggest
from datagen.core.questions import question_words
from relmodel.models.vctree.answering.settings import AnswererSettings

MAX_CHARACTERS, MAX_WORDS = 2000, 100
_UNKNOWN = 1  # And 0 is padding.


class Asked(NamedTuple):
    codes: Tensor  # (questions, words)
    openers: Tensor  # (questions,)

    @property
    def spoken(self) -> Tensor:
        return self.codes > 0


def opener(words: Sequence[str]) -> str:
    return " ".join(words[:2])


class Language:
    def __init__(self, settings: AnswererSettings) -> None:
        self._words = {word: code for code, word in enumerate(settings.words, _UNKNOWN + 1)}
        self._openers = {words: code for code, words in enumerate(settings.openers, 1)}

    def require_readable(self, text: str) -> None:
        too_long = f"A question may have {MAX_WORDS} words and {MAX_CHARACTERS:,} characters at most."
        require(len(text) <= MAX_CHARACTERS and len(words := question_words(text)) <= MAX_WORDS, too_long)
        require(set(words) - {";"}, "The question is empty. Try 'How many cubes are there?'.")
        for word in words:
            if word not in self._words:
                raise UnknownWord(word, suggest(word, self._words))

    def encode(self, texts: Sequence[str], device: torch.device) -> Asked:
        questions = [question_words(text)[:MAX_WORDS] or [""] for text in texts]
        codes = [torch.tensor([self._words.get(word, _UNKNOWN) for word in words]) for words in questions]
        openers = torch.tensor([self._openers.get(opener(words), 0) for words in questions])
        return Asked(pad_sequence(codes, batch_first=True).to(device), openers.to(device))
