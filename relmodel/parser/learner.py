"""Trains a parser."""

import torch

from datagen.core.vocabulary import Vocabulary
from relmodel.parser.lessons import Lessons
from relmodel.parser.network import ParserNetwork
from relmodel.parser.settings import ParserSettings
from relmodel.training.batches import Batch, Batches
from relmodel.training.descent import DescentLearner


class ParserLearner(DescentLearner):
    def __init__(self, settings: ParserSettings, words: Vocabulary, device: torch.device, context: bool = True) -> None:
        network = ParserNetwork(settings, words, context)
        super().__init__(network, settings, device)
        self._lessons = Lessons(settings, network, device)

    def prepare(self, batches: Batches) -> None:
        self._lessons.prepare(batches)

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        return self.descend(self._lessons.losses(batch, int(self.steps_taken), seed))
