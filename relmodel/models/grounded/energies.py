"""The energies of a layout, at every level of noise: one for each relation, and one for the scene as a whole.

They work on points: the standard places of all objects that are present, as (objects, dimensions).
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from datagen.core.vocabulary import Vocabulary
from relmodel.core.layers import Readout, mlp
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.looks import Looks
from relmodel.models.grounded.spaces import PositionSpace, Space

LEAST_NOISE, MOST_NOISE = 0.02, 4.0
SEEING_NOISE = 0.06  # The level at which finished and perceived layouts are scored.
_ROUNDS = 2
_LEVEL_WIDTH = 3


@dataclass(frozen=True)
class Company:
    """The objects of some layouts, in one row, and what stays the same while they move."""

    scenes: Tensor  # (objects,): the scene of each
    pairs: Tensor  # (2, ordered pairs within a scene)
    halves: Tensor  # (objects, dimensions): extents in standard units, or 0 where a place has its own
    floor: Tensor  # (dimensions,): the standard place of the origin

    @classmethod
    def of(cls, layouts: Layouts, space: Space) -> "Company":
        scenes, present = layouts.present.nonzero()[:, 0], layouts.present
        numbers = present.flatten().cumsum(0).view_as(present) - 1
        others = ~torch.eye(present.shape[1], dtype=torch.bool, device=present.device)
        scene, first, second = (present[:, :, None] & present[:, None] & others).nonzero(as_tuple=True)
        is_solid = isinstance(space, PositionSpace)
        halves = layouts.extents / space.unit if is_solid else torch.zeros_like(layouts.places)
        pairs = torch.stack([numbers[scene, first], numbers[scene, second]])
        return cls(scenes, pairs, halves[present], -space.origin / space.unit)


def _level_features(noise: Tensor) -> Tensor:
    logarithm = noise.log() / 2 + 0.6
    return torch.cat([logarithm, (2 * logarithm).sin(), (2 * logarithm).cos()], -1)


def _offset_features(offsets: Tensor, noise: Tensor) -> Tensor:
    near = offsets * (1 + noise**2).rsqrt()
    return torch.cat([near, (offsets / (2 * noise)).tanh(), (near.square().sum(-1, keepdim=True) + 1e-4).sqrt()], -1)


class RelationEnergy(nn.Module):
    """A classifier of each predicate on two noised states. A relation's energy is -log of its chance."""

    def __init__(self, vocabulary: Vocabulary, width: int, dimensions: int) -> None:
        super().__init__()
        self.looks = Looks(vocabulary, 8)
        self.layers = mlp(16 + 3 * dimensions + 1 + _LEVEL_WIDTH, width, width)
        self.readout = Readout(width, max(1, len(vocabulary.predicates)))

    def forward(self, looks: Tensor, points: Tensor, pairs: Tensor, noise: Tensor) -> Tensor:
        """Logits (pairs, predicates). `noise` is (pairs, 1)."""
        first, second = points[pairs]
        middle = (first + second) / 2 * (1 + noise**2).rsqrt()
        features = [*(0.3 * looks[pairs]), middle, _offset_features(first - second, noise), _level_features(noise)]
        return 4 * self.readout(self.layers(torch.cat(features, -1)))


def relation_energy(logits: Tensor, negated: Tensor) -> Tensor:
    """-log p, or -log(1 - p) for a relation that is denied."""
    return functional.softplus(torch.where(negated, logits, -logits))


class _Round(nn.Module):
    """Each object hears from every other one."""

    def __init__(self, width: int, pair_width: int) -> None:
        super().__init__()
        self.ends, self.between = nn.Linear(width, 2 * width), nn.Linear(pair_width, width, bias=False)
        self.message = mlp(width, width // 2 + 1)
        self.update = nn.Sequential(mlp(width + width // 2 + 1, width), nn.Linear(width, width))

    def forward(self, states: Tensor, pairs: Tensor, between: Tensor) -> Tensor:
        own, other = self.ends(states).chunk(2, -1)
        joined = own.index_select(0, pairs[0]) + other.index_select(0, pairs[1]) + self.between(between)
        messages = self.message(functional.silu(joined))
        heard = messages.new_zeros(len(states), messages.shape[1]).index_add_(0, pairs[0], messages)
        return states + self.update(torch.cat([states, heard], -1))


class SceneEnergy(nn.Module):
    """What any layout obeys: in view, apart, supported."""

    def __init__(self, vocabulary: Vocabulary, width: int, dimensions: int) -> None:
        super().__init__()
        self.looks = Looks(vocabulary, 24)
        self.start = nn.Sequential(mlp(24 + 2 * dimensions + _LEVEL_WIDTH, width), nn.Linear(width, width))
        self.rounds = nn.ModuleList(_Round(width, 3 * dimensions + 1) for _ in range(_ROUNDS))
        self.readout = Readout(width, dimensions + 1)

    def forward(self, looks: Tensor, points: Tensor, company: Company, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The noise in each point, which is the energy's gradient times `noise` (objects, 1); and each one's energy.

        A gradient cannot compare two finished layouts, so the energy itself is learned too, from spoiled layouts.
        """
        shrink, (first, second) = (1 + noise**2).rsqrt(), company.pairs
        clearance = ((points - company.floor - company.halves) / (2 * noise)).tanh()
        states = self.start(torch.cat([looks, points * shrink, clearance, _level_features(noise)], -1))
        offsets, pair_noise = points[first] - points[second], noise[first]
        gaps = ((offsets.abs() - company.halves[first] - company.halves[second]) / (2 * pair_noise)).tanh()
        between = 2 * torch.cat([_offset_features(offsets, pair_noise), gaps], -1)
        for layer in self.rounds:
            states = layer(states, company.pairs, between)
        said = self.readout(functional.silu(states))
        return shrink * (noise * shrink * points + said[:, :-1]), functional.softplus(2 * said[:, -1] - 2)


def layout_losses(
    relations: RelationEnergy,
    scene: SceneEnergy,
    space: Space,
    layouts: Layouts,
    true: Tensor,
    copies: int,
    rng: RandomGenerator,
) -> dict[str, Tensor]:
    """`true` is (scenes, objects, objects, predicates). A relation is learned from its own two objects alone."""
    count, noised = len(layouts), layouts.repeated(copies)
    company = Company.of(noised, space)
    levels = LEAST_NOISE * (rng.uniform((len(noised), 1)) * math.log(MOST_NOISE / LEAST_NOISE)).exp()
    noise, clean = levels[company.scenes], space.standard(noised.places[noised.present])
    added = rng.normal(clean.shape)
    points = clean + noise * added
    guessed, _ = scene(scene.looks(noised), points, company, noise)
    losses = {"layout": ((guessed - added).square() * (1 + noise**2)).mean()}

    if company.pairs.shape[1] and true.shape[-1]:
        logits = relations(relations.looks(noised), points, company.pairs, noise[company.pairs[0]])
        first, second = noised.present.nonzero()[:, 1][company.pairs]
        labels = true[company.scenes[company.pairs[0]] // copies, first, second]
        losses["relations"] = functional.binary_cross_entropy_with_logits(logits, labels)

    spoiled = torch.arange(count, device=clean.device) % 2 == 1
    company = Company.of(layouts, space)
    points = _spoiled(space.standard(layouts.places[layouts.present]), company, spoiled, rng)
    _, energies = scene(scene.looks(layouts), points, company, torch.full_like(points[:, :1], SEEING_NOISE))
    totals = energies.new_full((count,), 1e-6).index_add(0, company.scenes, energies)
    return losses | {"spoiled": 0.3 * torch.where(spoiled, -(-(-totals).expm1()).log(), totals).mean()}


def _spoiled(points: Tensor, company: Company, scenes: Tensor, rng: RandomGenerator) -> Tensor:
    """In each of `scenes`, one object takes some of the numbers of another scene's object, or is pushed."""
    luck = rng.uniform((len(points),))
    best = luck.new_zeros(len(scenes)).scatter_reduce(0, company.scenes, luck, "amax")
    chosen = ((luck == best[company.scenes]) & scenes[company.scenes])[:, None]
    borrowed = points[rng.uniform((len(points),)).argsort()]
    along_floor = torch.cat([borrowed[:, :2], points[:, 2:]], 1)
    pushed = points + 0.6 * rng.normal(points.shape) * (rng.uniform(points.shape) < 0.6)
    kinds = (3 * rng.uniform((len(points),))).long()
    moved = torch.stack([borrowed, along_floor, pushed])[kinds, torch.arange(len(points))]
    return torch.where(chosen, moved, points) + SEEING_NOISE * rng.uniform(chosen.shape) * rng.normal(points.shape)
