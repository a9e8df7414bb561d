"""Which relations a caption would name, and from that, which are true."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from datagen.core.predicates import Predicate
from relmodel.core.layers import Readout, mlp
from relmodel.models.grounded.embedding import WordEmbedding

_WORD_WIDTH = 8
_RATE_DECAY = 0.02
_SHARPNESS = 4.0


class PredicateClassifier(nn.Module):
    """A caption names one of a scene's true relations, so those that it leaves out are unlabelled, not false.

    The classifier gives each relation a score s from 0 to 1, and a caption names it with the probability s over the sum
    of all scores in the scene. As in positive-unlabelled learning (Elkan and Noto, 2008), s is then p(true) times a
    constant of its predicate, which is the mean of s over the relations that were named.
    """

    naming_rates: Tensor  # (predicates,)

    def __init__(self, word_counts: Sequence[int], records: Sequence[Predicate], width: int, dimensions: int) -> None:
        super().__init__()
        self._count, predicates = len(records), max(1, len(records))
        # The codes of the predicates that put objects in one stack, and whether the subject is the lower one.
        self._stacking = [
            (code, each.rule.converse) for code, each in enumerate(records) if each.rule and each.rule.kind == "upward"
        ]
        self.words = WordEmbedding(word_counts, _WORD_WIDTH, std=0.1)
        self.layers = nn.Sequential(mlp(2 * _WORD_WIDTH + 4 * dimensions + 1, width, width), Readout(width, predicates))
        self.register_buffer("naming_rates", torch.full((predicates,), 0.3))

    def forward(self, words: Tensor, points: Tensor) -> Tensor:
        """log s as (pictures, subjects, objects, predicates), from words (pictures, objects, 5) and
        standard places (pictures, objects, dimensions)."""
        first, second = torch.broadcast_tensors(points[:, :, None], points[:, None])
        embedded, offsets = 0.3 * self.words(words), first - second
        features = [
            *torch.broadcast_tensors(embedded[:, :, None], embedded[:, None]),
            0.3 * (first + second),
            offsets,
            offsets.abs(),
            (3 * offsets).tanh(),
            (offsets[..., :2].square().sum(-1, keepdim=True) + 1e-4).sqrt(),
        ]
        return functional.logsigmoid(3 * self.layers(torch.cat(features, -1)) - 1)

    @torch.no_grad()
    def track(self, predicates: Tensor, scores: Tensor, weights: Tensor) -> None:
        """Moves each rate toward the scores of the relations that captions named. All are (pictures,)."""
        counts = torch.zeros_like(self.naming_rates).index_add_(0, predicates, weights)
        totals = torch.zeros_like(self.naming_rates).index_add_(0, predicates, weights * scores)
        self.naming_rates.lerp_(totals / counts.clamp(min=1e-6), 1 - (1 - _RATE_DECAY) ** counts)

    @torch.no_grad()
    def truth(self, words: Tensor, points: Tensor) -> Tensor:
        """Soft labels (pictures, subjects, objects, predicates), which pass 0.5 at half of the naming rate."""
        return (_SHARPNESS * (self(words, points) - (self.naming_rates / 2).log())).sigmoid()[..., : self._count]

    @torch.no_grad()
    def elevations(self, words: Tensor, points: Tensor, present: Tensor) -> Tensor:
        """(pictures, objects): how far up the picture each object is from the lowest one that it is stacked over."""
        if not self._stacking:
            return torch.zeros_like(points[..., 2])
        true = self.truth(words, points)
        over = torch.stack([true[..., code].mT if converse else true[..., code] for code, converse in self._stacking])
        rises = points[:, None, :, 1] - points[:, :, None, 1]
        return (rises * ((over.mean(0) > 0.5) & present[:, None])).amax(2)
