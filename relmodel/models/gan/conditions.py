"""The condition vector of a description: nothing, a sentence's text features, or a scene graph."""

import random
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from datagen.core.errors import require
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description
from datagen.language.parser import parse
from datagen.store.rows import Labels
from relmodel.core.text.readers import SentenceReader
from relmodel.models.gan.graph_convolution import GraphEncoder
from relmodel.models.gan.settings import GanSettings, GraphSettings, MultiSettings, SentenceSettings
from relmodel.training.clauses import Dropout, true_clause


class Condition(nn.Module):
    """The unconditional model's, of width 0. `forward` returns (descriptions, width)."""

    width = 0

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._vocabulary = vocabulary

    def read(self, text: str) -> Description | str:
        description = parse(text, self._vocabulary)
        require(not description.denied, "This model cannot negate. Drop 'not', or use a run of --model grounded.")
        return description

    def true_of(self, scene: Labels, rng: random.Random) -> Description | str:
        return true_clause(scene, Dropout(), rng).alone

    def forward(self, meanings: Sequence[Any]) -> Tensor:
        return torch.zeros(len(meanings), 0)


class SentenceCondition(Condition):
    def __init__(self, settings: SentenceSettings, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self.width = settings.text.width
        self.reader = SentenceReader(settings.text, vocabulary, 3 if isinstance(settings, MultiSettings) else 1)

    def read(self, text: str) -> Description | str:
        return self.reader.read(text)

    def true_of(self, scene: Labels, rng: random.Random) -> Description | str:
        return rng.choice(self.reader.sentences(scene))

    def forward(self, meanings: Sequence[Description | str]) -> Tensor:
        return self.reader(list(map(str, meanings)))


class GraphCondition(Condition):
    """With every box set to the whole frame, a graph's layout is the sum of its objects' vectors."""

    def __init__(self, settings: GraphSettings, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self.width, self.graphs = (
            settings.graph_width,
            GraphEncoder(vocabulary, settings.graph_width, settings.graph_layers),
        )

    def forward(self, meanings: Sequence[Description]) -> Tensor:
        return self.graphs(meanings)


def new_condition(settings: GanSettings, vocabulary: Vocabulary) -> Condition:
    if isinstance(settings, SentenceSettings):
        return SentenceCondition(settings, vocabulary)
    return GraphCondition(settings, vocabulary) if isinstance(settings, GraphSettings) else Condition(vocabulary)
