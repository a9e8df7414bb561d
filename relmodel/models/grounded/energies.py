"""The energies of a layout, at every level of noise: one for each relation, and one for the scene as a whole.

They work on points: the standard places of all objects that are present, as (objects, dimensions).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.layers import Readout, mlp
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.embedding import AttributeEmbedding
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.spaces import Space

SIGMA_MIN, SIGMA_MAX = 0.02, 4.0
SIGMA_SCORING = 0.06  # The level at which finished and perceived layouts are scored.
_ROUNDS = 2
_SIGMA_WIDTH = 3


@dataclass(frozen=True)
class PackedObjects:
    """The objects of a batch of layouts without the padding, and what stays the same while they move."""

    scenes: Tensor  # (objects,): the scene of each
    pairs: Tensor  # (2, ordered pairs within a scene)
    half_sizes: Tensor  # (objects, dimensions): extents in standard units, or 0 where a place has its own
    floor: Tensor  # (dimensions,): the standard place of the origin

    @classmethod
    def of(cls, layouts: Layouts, space: Space) -> "PackedObjects":
        scenes, present = layouts.present.nonzero()[:, 0], layouts.present
        numbers = present.flatten().cumsum(0).view_as(present) - 1
        others = ~torch.eye(present.shape[1], dtype=torch.bool, device=present.device)
        scene, first, second = (present[:, :, None] & present[:, None] & others).nonzero(as_tuple=True)
        half_sizes = space.half_sizes(layouts) / space.unit
        pairs = torch.stack([numbers[scene, first], numbers[scene, second]])
        return cls(scenes, pairs, half_sizes[present], -space.origin / space.unit)


def _sigma_features(sigma: Tensor) -> Tensor:
    logarithm = sigma.log() / 2 + 0.6
    return torch.cat([logarithm, (2 * logarithm).sin(), (2 * logarithm).cos()], -1)


def _offset_features(offsets: Tensor, sigma: Tensor) -> Tensor:
    near = offsets * (1 + sigma**2).rsqrt()
    return torch.cat([near, (offsets / (2 * sigma)).tanh(), (near.square().sum(-1, keepdim=True) + 1e-4).sqrt()], -1)


class RelationEnergy(nn.Module):
    """A classifier of each predicate on two noised states. A relation's energy is -log of its probability."""

    def __init__(self, word_counts: Sequence[int], predicates: int, width: int, dimensions: int) -> None:
        super().__init__()
        self.looks = AttributeEmbedding(word_counts, 8)
        self.layers = mlp(16 + 3 * dimensions + 1 + _SIGMA_WIDTH, width, width)
        self.readout = Readout(width, max(1, predicates))

    def forward(self, looks: Tensor, points: Tensor, pairs: Tensor, sigma: Tensor) -> Tensor:
        """Logits (pairs, predicates). `sigma` is (pairs, 1)."""
        first, second = points[pairs]
        middle = (first + second) / 2 * (1 + sigma**2).rsqrt()
        features = [*(0.3 * looks[pairs]), middle, _offset_features(first - second, sigma), _sigma_features(sigma)]
        return 4 * self.readout(self.layers(torch.cat(features, -1)))


def relation_energy(logits: Tensor, negated: Tensor) -> Tensor:
    """-log p, or -log(1 - p) for a relation that is denied."""
    return functional.softplus(torch.where(negated, logits, -logits))


class _MessagePassing(nn.Module):
    """One round, in which each object gets a message from every other one of its scene."""

    def __init__(self, width: int, pair_width: int) -> None:
        super().__init__()
        self.ends, self.between = nn.Linear(width, 2 * width), nn.Linear(pair_width, width, bias=False)
        self.message = mlp(width, width // 2 + 1)
        self.update = nn.Sequential(mlp(width + width // 2 + 1, width), nn.Linear(width, width))

    def forward(self, states: Tensor, pairs: Tensor, between: Tensor) -> Tensor:
        own, other = self.ends(states).chunk(2, -1)
        joined = own.index_select(0, pairs[0]) + other.index_select(0, pairs[1]) + self.between(between)
        messages = self.message(functional.silu(joined))
        aggregated = messages.new_zeros(len(states), messages.shape[1]).index_add_(0, pairs[0], messages)
        return states + self.update(torch.cat([states, aggregated], -1))


class SceneEnergy(nn.Module):
    """What any layout obeys: in view, apart, supported."""

    def __init__(self, word_counts: Sequence[int], width: int, dimensions: int) -> None:
        super().__init__()
        self.looks = AttributeEmbedding(word_counts, 24)
        self.start = nn.Sequential(mlp(24 + 2 * dimensions + _SIGMA_WIDTH, width), nn.Linear(width, width))
        self.rounds = nn.ModuleList(_MessagePassing(width, 3 * dimensions + 1) for _ in range(_ROUNDS))
        self.readout = Readout(width, dimensions + 1)

    def forward(self, looks: Tensor, points: Tensor, packed: PackedObjects, sigma: Tensor) -> tuple[Tensor, Tensor]:
        """The noise in each point, which is the energy's gradient times `sigma` (objects, 1); and each one's energy.

        A gradient cannot compare two finished layouts, so the energy itself is learned too, from corrupted layouts.
        """
        shrink, (first, second) = (1 + sigma**2).rsqrt(), packed.pairs
        clearance = ((points - packed.floor - packed.half_sizes) / (2 * sigma)).tanh()
        states = self.start(torch.cat([looks, points * shrink, clearance, _sigma_features(sigma)], -1))
        offsets, pair_sigma = points[first] - points[second], sigma[first]
        gaps = ((offsets.abs() - packed.half_sizes[first] - packed.half_sizes[second]) / (2 * pair_sigma)).tanh()
        between = 2 * torch.cat([_offset_features(offsets, pair_sigma), gaps], -1)
        for layer in self.rounds:
            states = layer(states, packed.pairs, between)
        output = self.readout(functional.silu(states))
        return shrink * (sigma * shrink * points + output[:, :-1]), functional.softplus(2 * output[:, -1] - 2)


def layout_losses(
    relations: RelationEnergy,
    scene: SceneEnergy,
    space: Space,
    layouts: Layouts,
    true: Tensor,
    copies: int,
    rng: RandomGenerator,
) -> dict[str, Tensor]:
    """Denoising score matching for the scene, cross-entropy for the relations, and noise-contrastive estimation of the
    scene's energy. `true` is (scenes, objects, objects, predicates). A relation is learned from its two objects alone.
    """
    count, noised = len(layouts), layouts.repeated(copies)
    packed = PackedObjects.of(noised, space)
    sigmas = SIGMA_MIN * (rng.uniform((len(noised), 1)) * math.log(SIGMA_MAX / SIGMA_MIN)).exp()
    sigma, clean = sigmas[packed.scenes], space.standard(noised.places[noised.present])
    noise = rng.normal(clean.shape)
    points = clean + sigma * noise
    predicted, _ = scene(scene.looks(noised), points, packed, sigma)
    losses = {"layout": ((predicted - noise).square() * (1 + sigma**2)).mean()}

    if packed.pairs.shape[1] and true.shape[-1]:
        logits = relations(relations.looks(noised), points, packed.pairs, sigma[packed.pairs[0]])
        first, second = noised.present.nonzero()[:, 1][packed.pairs]
        labels = true[packed.scenes[packed.pairs[0]] // copies, first, second]
        losses["relations"] = functional.binary_cross_entropy_with_logits(logits, labels)

    corrupted = torch.arange(count, device=clean.device) % 2 == 1
    packed = PackedObjects.of(layouts, space)
    points = _corrupt(space.standard(layouts.places[layouts.present]), packed, corrupted, rng)
    _, energies = scene(scene.looks(layouts), points, packed, torch.full_like(points[:, :1], SIGMA_SCORING))
    totals = energies.new_full((count,), 1e-6).index_add(0, packed.scenes, energies)
    return losses | {"corrupted": 0.3 * torch.where(corrupted, -(-(-totals).expm1()).log(), totals).mean()}


def _corrupt(points: Tensor, packed: PackedObjects, scenes: Tensor, rng: RandomGenerator) -> Tensor:
    """In each of `scenes`, one object takes some of the numbers of another scene's object, or is pushed."""
    uniform = rng.uniform((len(points),))
    best = uniform.new_zeros(len(scenes)).scatter_reduce(0, packed.scenes, uniform, "amax")
    chosen = ((uniform == best[packed.scenes]) & scenes[packed.scenes])[:, None]
    borrowed = points[rng.uniform((len(points),)).argsort()]
    along_floor = torch.cat([borrowed[:, :2], points[:, 2:]], 1)
    pushed = points + 0.6 * rng.normal(points.shape) * (rng.uniform(points.shape) < 0.6)
    kinds = (3 * rng.uniform((len(points),))).long()
    moved = torch.stack([borrowed, along_floor, pushed])[kinds, torch.arange(len(points))]
    return torch.where(chosen, moved, points) + SIGMA_SCORING * rng.uniform(chosen.shape) * rng.normal(points.shape)
