"""VCTree's score matrix S, from which its tree is built, and the losses that train it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core import boxes as box
from relmodel.models.vctree.detector import ObjectFeatures
from relmodel.models.vctree.trees import pair_mask


class PairGate(nn.Module):
    """The learned part of the object correlation f(x_i, x_j)."""

    def __init__(self, width: int, extras: int = 0) -> None:
        super().__init__()
        self.ends = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU())
        self.weights = nn.Parameter(torch.randn(3, width) / width)
        self.extra_weights, self.bias = nn.Parameter(torch.zeros(extras)), nn.Parameter(torch.zeros(()))

    def forward(self, descriptors: Tensor, extras: Tensor | None = None) -> Tensor:
        """Logits (scenes, objects, objects), from `descriptors` (scenes, objects, width).

        It is one linear layer on [s_i * o_j; s_i; o_j; extras_ij], computed without building that for every pair.
        """
        (subjects, objects), (joint, first, second) = self.ends(descriptors).chunk(2, -1), self.weights
        logits = (subjects * joint) @ objects.mT + (subjects @ first)[:, :, None] + (objects @ second)[:, None]
        return logits + self.bias + (0 if extras is None else extras @ self.extra_weights)


class PairScorer(nn.Module):
    """S_ij = f(x_i, x_j): the gate's sigmoid times the prior that the two classes are related."""

    cooccurrence: Tensor  # Of classes in relations, as a multiple of the mean.

    def __init__(self, features: int, labels: int, classes: int, width: int) -> None:
        super().__init__()
        self._classes = classes
        sources = (features, labels, box.CODE_WIDTH, box.STATISTICS_WIDTH)
        self.parts = nn.ModuleList(nn.Linear(source, width // 4) for source in sources)
        self.gate = PairGate(width // 4 * 4, 3)
        self.register_buffer("cooccurrence", torch.ones(classes, classes))

    def forward(self, objects: ObjectFeatures, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """The symmetric scores and the gate's logits, both (scenes, objects, objects)."""
        statistics = box.overlap_statistics(objects.boxes, pair_mask(objects.present))
        sources = (objects.features, probabilities, 8 * box.encode(objects.boxes) - 3, statistics)
        descriptors = torch.cat([part(source) for part, source in zip(self.parts, sources, strict=True)], -1)
        classes, table = probabilities[..., -self._classes :], self.cooccurrence / self.cooccurrence.sum()
        priors, marginals = classes @ table @ classes.mT, classes @ table.sum(1)
        extras = torch.broadcast_tensors(priors, marginals[:, :, None], marginals[:, None])
        logits = self.gate(descriptors, torch.stack(extras, -1))
        scores = logits.sigmoid() * priors
        return (scores + scores.mT) / 2, logits


def nearest_neighbours(centers: Tensor, present: Tensor) -> Tensor:
    """(scenes, objects, objects): the gate's target where every pair is related, so that "related" says nothing."""
    pairs = pair_mask(present)
    gaps = (centers[:, :, None] - centers[:, None]).norm(dim=-1).masked_fill(~pairs, torch.inf)
    return (gaps == gaps.amin(-1, keepdim=True)) & pairs


def gate_loss(logits: Tensor, linked: Tensor, present: Tensor) -> Tensor:
    """Binary cross-entropy over all pairs. A pair's target is 1 if it is `linked` in either direction."""
    pairs = pair_mask(present)
    errors = functional.binary_cross_entropy_with_logits(logits, (linked | linked.mT).float(), reduction="none")
    return errors[pairs].sum() / pairs.sum().clamp(min=1)


def policy(scores: Tensor, present: Tensor, temperature: float) -> Tensor:
    """(scenes, objects, objects): logits for sampling edges. A softmax of the raw scores would be almost uniform."""
    highest = (scores.detach() * pair_mask(present)).amax((1, 2), keepdim=True)
    return scores / (temperature * highest.clamp(min=1e-12))


def reinforce_loss(log_probs: Tensor, rewards: Tensor, baselines: Tensor) -> Tensor:
    """REINFORCE with a self-critic baseline: -mean((r - b) log P(tree)).

    `log_probs` and `rewards` are (scenes x samples,), and `baselines` (scenes,) the rewards of the greedy trees.
    """
    return -((rewards.view(len(baselines), -1) - baselines[:, None]).flatten() * log_probs).mean()
