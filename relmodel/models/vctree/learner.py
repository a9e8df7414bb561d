"""Trains a parser."""

import torch

from datagen.core.vocabulary import Vocabulary
from relmodel.models.vctree.losses import ParserLosses
from relmodel.models.vctree.network import ParserNetwork
from relmodel.models.vctree.settings import ParserSettings
from relmodel.training.batches import Batch, Batches
from relmodel.training.optimizer import OptimizingLearner


class ParserLearner(OptimizingLearner):
    def __init__(self, settings: ParserSettings, words: Vocabulary, device: torch.device, context: bool = True) -> None:
        network = ParserNetwork(settings, words, context)
        super().__init__(network, settings, device)
        self._losses = ParserLosses(settings, network, device)

    def prepare(self, batches: Batches) -> None:
        self._losses.prepare(batches)

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        return self.optimize(self._losses.losses(batch, int(self.steps_taken), seed))
