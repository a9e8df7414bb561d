"""VCTree's model for questions: an attention branch, a branch through the tree, and a gate between them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from relmodel.core import boxes as box
from relmodel.core.layers import Readout, mlp
from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree import trees
from relmodel.models.vctree.answering.grounding import Grounding
from relmodel.models.vctree.answering.language import Asked
from relmodel.models.vctree.answering.regions import Regions
from relmodel.models.vctree.answering.settings import AnswererSettings
from relmodel.models.vctree.network import ParserNetwork
from relmodel.models.vctree.scorer import Gate
from relmodel.models.vctree.tree_lstm import Bidirectional, Levels

_GLIMPSES = 2


class Fusion(nn.Module):
    """ReLU(x + y) - (x - y)^2, once both are mapped to one width."""

    def __init__(self, first: int, second: int, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(first, width), nn.Linear(second, width)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        x, y = self.first(first), self.second(second)
        return (x + y).relu() - (x - y).square()


class Branch(nn.Module):
    """Two glimpses of the objects, fused with the question."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.looking, self.attention = Fusion(width, width, width // 2), nn.Linear(width // 2, _GLIMPSES)
        self.fusion, self.norm = Fusion(_GLIMPSES * width, width, width), nn.LayerNorm(width)

    def forward(self, objects: Tensor, present: Tensor, question: Tensor) -> tuple[Tensor, Tensor]:
        """And the first glimpse's logits."""
        logits = self.attention(self.looking(objects, question[:, None])).masked_fill(~present[..., None], -1e4)
        glimpses = (logits.softmax(1) * present[..., None]).mT @ objects
        return self.norm(self.fusion(glimpses.flatten(1), question)), logits[..., 0]


class Attended(NamedTuple):
    """All that comes before the tree. From `kept` on, tensors cover only the objects that the tree takes."""

    question: Tensor
    visual: Tensor
    openers: Tensor
    mentions: Tensor | None  # Logits (questions, words, objects).
    kept: Tensor
    present: Tensor
    objects: Tensor
    gate: Tensor  # The logits of f.
    scores: Tensor


class Answerer(nn.Module):
    def __init__(self, settings: AnswererSettings, features: int) -> None:
        super().__init__()
        self._settings, width = settings, settings.width
        self.words = nn.Embedding(len(settings.words) + 2, width)
        self.objects = nn.Sequential(mlp(features + 3, width), nn.Linear(width, width), nn.LayerNorm(width))
        self.grounding = Grounding(width, settings.hops) if settings.hops else None
        self.reader = nn.GRU(width, width, batch_first=True)
        self.visual, self.contextual = Branch(width), Branch(width)
        self.gate, self.tree = Gate(width), Bidirectional(width, width, is_binary=True, highway=False)
        self.openers = nn.Embedding(len(settings.openers) + 1, width // 2)
        self.guiding = Fusion(width, width // 2, width // 2)
        self.guide = nn.Sequential(nn.LayerNorm(width // 2), nn.Linear(width // 2, 2 * width), nn.Sigmoid())
        self.readout = Readout(2 * width, len(settings.answers))

    def attend(self, asked: Asked, regions: Regions) -> Attended:
        words, mentions = self.words(asked.codes).tanh(), None
        objects = self.objects(torch.cat([regions.features, regions.places / 4], -1))
        bare = objects.detach()
        if self.grounding:
            words, objects, mentions = self.grounding(words, asked.spoken, objects, regions)
        question = _last(self.reader(words)[0], asked)
        visual, attention = self.visual(objects, regions.present, question)

        logits, kept = attention.detach().topk(min(self._settings.tree_objects, attention.shape[1]))
        rows = torch.arange(len(kept), device=kept.device)[:, None]
        gate, matters = self.gate(bare[rows, kept]), logits.sigmoid()
        scores = gate.sigmoid() * matters[:, :, None] * matters[:, None]
        chosen = (kept, regions.present[rows, kept], objects[rows, kept], gate, scores + scores.mT)
        return Attended(question, visual, asked.openers, mentions, *chosen)

    def forward(self, seen: Attended, forest: trees.Forest, rng: RandomGenerator | None = None) -> Tensor:
        """The logits of the answers."""
        contexts = torch.zeros_like(seen.objects)
        contexts[seen.present] = self.tree(seen.objects[seen.present], Levels.of(forest, contexts.device))
        both = torch.cat([seen.visual, self.contextual(contexts, seen.present, seen.question)[0]], 1)
        both = both * self.guide(self.guiding(seen.question, self.openers(seen.openers)))
        return 3 * self.readout(both * rng.dropout(both.shape, self._settings.dropout) if rng else both)


class Blind(nn.Module):
    """The baseline that reads the question alone. It learns from the same questions, and shares no weight."""

    def __init__(self, settings: AnswererSettings) -> None:
        super().__init__()
        width = settings.width // 2
        self.words = nn.Embedding(len(settings.words) + 2, width)
        self.reader, self.readout = nn.LSTM(width, width, batch_first=True), Readout(2 * width, len(settings.answers))

    def forward(self, asked: Asked) -> Tensor:
        states = self.reader(self.words(asked.codes))[0]
        strongest = states.masked_fill(~asked.spoken[..., None], -1).amax(1)
        return 3 * self.readout(torch.cat([_last(states, asked), strongest], 1))


class AnswerNetwork(nn.Module):
    def __init__(self, settings: AnswererSettings) -> None:
        super().__init__()
        self.parser = ParserNetwork(settings.parser, settings.seen) if settings.seen else None
        features = self.parser.codes.width if self.parser else settings.parser.detector.channels + box.CODE_WIDTH
        self.answerer, self.blind = Answerer(settings, features), Blind(settings)


def greedy_forest(seen: Attended) -> trees.Forest:
    return trees.binary(trees.grow(seen.scores.detach(), seen.present), seen.present)


def _last(states: Tensor, asked: Asked) -> Tensor:
    return states[torch.arange(len(states), device=states.device), asked.spoken.sum(1) - 1]
