"""VCTree's model for questions: an attention branch, a branch through the tree, and a gate between them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from relmodel.core import boxes as box
from relmodel.core.layers import Readout, mlp
from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree import trees
from relmodel.models.vctree.answering.grounding import Grounding
from relmodel.models.vctree.answering.regions import Regions
from relmodel.models.vctree.answering.settings import AnswererSettings
from relmodel.models.vctree.answering.tokenizer import QuestionBatch
from relmodel.models.vctree.network import ParserNetwork
from relmodel.models.vctree.scorer import PairGate
from relmodel.models.vctree.tree_lstm import BiTreeLSTM, Levels

_GLIMPSES = 2


class Fusion(nn.Module):
    """ReLU(x + y) - (x - y)^2, once both are mapped to one width."""

    def __init__(self, first: int, second: int, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(first, width), nn.Linear(second, width)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        x, y = self.first(first), self.second(second)
        return (x + y).relu() - (x - y).square()


class AttentionBranch(nn.Module):
    """Attends to the objects with two glimpses, and fuses those with the question."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.looking, self.attention = Fusion(width, width, width // 2), nn.Linear(width // 2, _GLIMPSES)
        self.fusion, self.norm = Fusion(_GLIMPSES * width, width, width), nn.LayerNorm(width)

    def forward(self, objects: Tensor, present: Tensor, question: Tensor) -> tuple[Tensor, Tensor]:
        """The fused features (questions, width), and the first glimpse's logits (questions, objects)."""
        logits = self.attention(self.looking(objects, question[:, None])).masked_fill(~present[..., None], -1e4)
        glimpses = (logits.softmax(1) * present[..., None]).mT @ objects
        return self.norm(self.fusion(glimpses.flatten(1), question)), logits[..., 0]


class AttentionOutputs(NamedTuple):
    """All that is computed before the tree is built."""

    question: Tensor  # (questions, width)
    visual: Tensor  # (questions, width): the attention branch's output.
    types: Tensor  # (questions,)
    mentions: Tensor | None  # Logits (questions, words, objects).
    kept: Tensor  # (questions, nodes): the objects with the highest attention.
    present: Tensor  # (questions, nodes)
    objects: Tensor  # (questions, nodes, width)
    gate: Tensor  # (questions, nodes, nodes): the logits of the object correlation f.
    scores: Tensor  # The same shape: S = f * g, where g is the product of the two objects' attention.


class Answerer(nn.Module):
    def __init__(self, settings: AnswererSettings, features: int) -> None:
        super().__init__()
        self._settings, width = settings, settings.width
        self.words = nn.Embedding(len(settings.words) + 2, width)
        self.objects = nn.Sequential(mlp(features + 3, width), nn.Linear(width, width), nn.LayerNorm(width))
        self.grounding = Grounding(width, settings.hops) if settings.hops else None
        self.reader = nn.GRU(width, width, batch_first=True)
        self.visual, self.contextual = AttentionBranch(width), AttentionBranch(width)
        self.gate, self.tree = PairGate(width), BiTreeLSTM(width, width, is_binary=True, highway=False)
        self.openers = nn.Embedding(len(settings.openers) + 1, width // 2)
        self.guiding = Fusion(width, width // 2, width // 2)
        self.guide = nn.Sequential(nn.LayerNorm(width // 2), nn.Linear(width // 2, 2 * width), nn.Sigmoid())
        self.readout = Readout(2 * width, len(settings.answers))

    def attend(self, tokens: QuestionBatch, regions: Regions) -> AttentionOutputs:
        words, mentions = self.words(tokens.codes).tanh(), None
        objects = self.objects(torch.cat([regions.features, regions.places / 4], -1))
        bare = objects.detach()
        if self.grounding:
            words, objects, mentions = self.grounding(words, tokens.word_mask, objects, regions)
        question = _final_states(self.reader(words)[0], tokens)
        visual, attention = self.visual(objects, regions.present, question)

        logits, kept = attention.detach().topk(min(self._settings.tree_objects, attention.shape[1]))
        rows = torch.arange(len(kept), device=kept.device)[:, None]
        gate, relevance = self.gate(bare[rows, kept]), logits.sigmoid()
        scores = gate.sigmoid() * relevance[:, :, None] * relevance[:, None]
        chosen = (kept, regions.present[rows, kept], objects[rows, kept], gate, scores + scores.mT)
        return AttentionOutputs(question, visual, tokens.types, mentions, *chosen)

    def forward(self, attended: AttentionOutputs, forest: trees.Forest, rng: RandomGenerator | None = None) -> Tensor:
        """Answer logits (questions, answers), from both branches under the question-guided gate."""
        contexts = torch.zeros_like(attended.objects)
        contexts[attended.present] = self.tree(attended.objects[attended.present], Levels.of(forest, contexts.device))
        both = torch.cat([attended.visual, self.contextual(contexts, attended.present, attended.question)[0]], 1)
        both = both * self.guide(self.guiding(attended.question, self.openers(attended.types)))
        return 3 * self.readout(both * rng.dropout(both.shape, self._settings.dropout) if rng else both)


class QuestionOnlyBaseline(nn.Module):
    """It sees no picture. It trains on the same questions as the answerer, and shares no weight with it."""

    def __init__(self, settings: AnswererSettings) -> None:
        super().__init__()
        width = settings.width // 2
        self.words = nn.Embedding(len(settings.words) + 2, width)
        self.reader, self.readout = nn.LSTM(width, width, batch_first=True), Readout(2 * width, len(settings.answers))

    def forward(self, tokens: QuestionBatch) -> Tensor:
        states = self.reader(self.words(tokens.codes))[0]
        strongest = states.masked_fill(~tokens.word_mask[..., None], -1).amax(1)
        return 3 * self.readout(torch.cat([_final_states(states, tokens), strongest], 1))


class AnswerNetwork(nn.Module):
    def __init__(self, settings: AnswererSettings) -> None:
        super().__init__()
        self.parser = ParserNetwork(settings.parser, settings.seen) if settings.seen else None
        features = self.parser.codec.width if self.parser else settings.parser.detector.channels + box.CODE_WIDTH
        self.answerer, self.blind = Answerer(settings, features), QuestionOnlyBaseline(settings)


def greedy_forest(attended: AttentionOutputs) -> trees.Forest:
    return trees.left_child_right_sibling(trees.prim(attended.scores.detach(), attended.present), attended.present)


def _final_states(states: Tensor, tokens: QuestionBatch) -> Tensor:
    return states[torch.arange(len(states), device=states.device), tokens.word_mask.sum(1) - 1]
