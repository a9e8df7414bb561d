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


class QuestionBatch(NamedTuple):
    codes: Tensor  # (questions, words), padded with 0.
    types: Tensor  # (questions,)

    @property
    def word_mask(self) -> Tensor:
        return self.codes > 0


def question_type(words: Sequence[str]) -> str:
    """A question's first two words. They stand in for VQA's 65 question types."""
    return " ".join(words[:2])


class Tokenizer:
    def __init__(self, settings: AnswererSettings) -> None:
        self._words = {word: code for code, word in enumerate(settings.words, _UNKNOWN + 1)}
        self._types = {words: code for code, words in enumerate(settings.openers, 1)}

    def require_readable(self, text: str) -> None:
        too_long = f"A question may have {MAX_WORDS} words and {MAX_CHARACTERS:,} characters at most."
        require(len(text) <= MAX_CHARACTERS and len(words := question_words(text)) <= MAX_WORDS, too_long)
        require(set(words) - {";"}, "The question is empty. Try 'How many cubes are there?'.")
        for word in words:
            if word not in self._words:
                raise UnknownWord(word, suggest(word, self._words))

    def encode(self, texts: Sequence[str], device: torch.device) -> QuestionBatch:
        questions = [question_words(text)[:MAX_WORDS] or [""] for text in texts]
        codes = [torch.tensor([self._words.get(word, _UNKNOWN) for word in words]) for words in questions]
        types = torch.tensor([self._types.get(question_type(words), 0) for words in questions])
        return QuestionBatch(pad_sequence(codes, batch_first=True).to(device), types.to(device))
