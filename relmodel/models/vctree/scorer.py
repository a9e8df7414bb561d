"""Pair scores: how much two objects have to do with each other."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core import boxes as box
from relmodel.models.vctree.detector import Objects
from relmodel.models.vctree.trees import both_present


class Gate(nn.Module):
    """A logit for each ordered pair of descriptors."""

    def __init__(self, width: int, extras: int = 0) -> None:
        super().__init__()
        self.ends = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU())
        self.weights = nn.Parameter(torch.randn(3, width) / width)
        self.extra_weights, self.bias = nn.Parameter(torch.zeros(extras)), nn.Parameter(torch.zeros(()))

    def forward(self, descriptors: Tensor, extras: Tensor | None = None) -> Tensor:
        """One linear layer on [s * o; s; o; extras], without building those for every pair."""
        (subjects, objects), (joint, first, second) = self.ends(descriptors).chunk(2, -1), self.weights
        logits = (subjects * joint) @ objects.mT + (subjects @ first)[:, :, None] + (objects @ second)[:, None]
        return logits + self.bias + (0 if extras is None else extras @ self.extra_weights)


class Scorer(nn.Module):
    cooccurrence: Tensor  # Of classes in relations, as a multiple of the mean.

    def __init__(self, features: int, labels: int, classes: int, width: int) -> None:
        super().__init__()
        self._classes = classes
        sources = (features, labels, box.CODE_WIDTH, box.STATISTICS_WIDTH)
        self.parts = nn.ModuleList(nn.Linear(source, width // 4) for source in sources)
        self.gate = Gate(width // 4 * 4, 3)
        self.register_buffer("cooccurrence", torch.ones(classes, classes))

    def forward(self, objects: Objects, chances: Tensor) -> tuple[Tensor, Tensor]:
        """The symmetric scores, and the gate's logits."""
        statistics = box.overlap_statistics(objects.boxes, both_present(objects.present))
        sources = (objects.features, chances, 8 * box.code(objects.boxes) - 3, statistics)
        descriptors = torch.cat([part(source) for part, source in zip(self.parts, sources, strict=True)], -1)
        classes, table = chances[..., -self._classes :], self.cooccurrence / self.cooccurrence.sum()
        priors, marginals = classes @ table @ classes.mT, classes @ table.sum(1)
        extras = torch.broadcast_tensors(priors, marginals[:, :, None], marginals[:, None])
        logits = self.gate(descriptors, torch.stack(extras, -1))
        scores = logits.sigmoid() * priors
        return (scores + scores.mT) / 2, logits


def nearest_neighbours(centers: Tensor, present: Tensor) -> Tensor:
    """What the gate learns where every pair is related, so that "related" would teach it nothing."""
    pairs = both_present(present)
    gaps = (centers[:, :, None] - centers[:, None]).norm(dim=-1).masked_fill(~pairs, torch.inf)
    return (gaps == gaps.amin(-1, keepdim=True)) & pairs


def gate_loss(logits: Tensor, linked: Tensor, present: Tensor) -> Tensor:
    pairs = both_present(present)
    errors = functional.binary_cross_entropy_with_logits(logits, (linked | linked.mT).float(), reduction="none")
    return errors[pairs].sum() / pairs.sum().clamp(min=1)


def policy(scores: Tensor, present: Tensor, temperature: float) -> Tensor:
    """The logits of edges. Raw scores lie so close together that their softmax is almost uniform."""
    highest = (scores.detach() * both_present(present)).amax((1, 2), keepdim=True)
    return scores / (temperature * highest.clamp(min=1e-12))


def reinforce_loss(log_chances: Tensor, rewards: Tensor, baselines: Tensor) -> Tensor:
    """Of sampled trees (scenes x samples,), against the rewards of each scene's greedy tree (scenes,)."""
    return -((rewards.view(len(baselines), -1) - baselines[:, None]).flatten() * log_chances).mean()
