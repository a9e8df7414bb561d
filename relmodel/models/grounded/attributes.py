"""Chooses what a description leaves unstated so that it can hold: sizes for "larger", and small objects for a crowd."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from datagen.language.description import Description
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.energies import SIGMA_MAX, relation_energy
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.network import GroundedNetwork

_CANDIDATES, _SWEEPS = 10, 3
_CROWD = 4  # From this many objects on, small ones are preferred.
_SIZE_WEIGHT = 1.0  # The energy of an object's log volume, in a crowd.


def suited_objects(network: GroundedNetwork, descriptions: Sequence[Description], rng: RandomGenerator) -> Layouts:
    """As `AttributePrior.sample`, but each object is the best of several draws under the relations' energies.

    At the highest level of noise a place says next to nothing, so those energies depend on the attributes alone.
    """
    count = len(descriptions[0].phrases)
    drawn = network.prior.sample([tuple(each.phrases) * _CANDIDATES for each in descriptions], rng)
    looks = network.relations.looks(drawn).view(len(drawn), _CANDIDATES, count, -1)
    log_volumes = drawn.extents.log().sum(-1).view(len(drawn), _CANDIDATES, count)
    costs = _SIZE_WEIGHT * log_volumes if count >= _CROWD else torch.zeros_like(log_volumes)
    picks = [_choose(network, *each) for each in zip(descriptions, looks, costs, strict=True)]
    slots = drawn.words.new_tensor(picks) * count + torch.arange(count, device=looks.device)
    rows = torch.arange(len(drawn), device=looks.device)[:, None]
    fields = ("present", "places", *network.prior.object_fields)
    return replace(drawn, **{name: getattr(drawn, name)[rows, slots] for name in fields})


def _choose(network: GroundedNetwork, description: Description, looks: Tensor, costs: Tensor) -> list[int]:
    """A candidate for each object, by min-sum belief propagation and then one greedy pass.

    `looks` is (candidates, objects, width), and `costs` is (candidates, objects).
    """
    edges = []
    for a, predicate, b, negated in dict.fromkeys(description.statements):
        if predicate and b is not None:
            table = _pair_energies(network, looks[:, a], looks[:, b], predicate, negated)
            edges += [(a, b, table), (b, a, table.T)]  # So edge `e ^ 1` is the reverse of edge `e`.
    messages = costs.new_zeros(len(edges), _CANDIDATES)

    def belief(slot: int) -> Tensor:
        return costs[:, slot] + messages[[e for e, (_, target, _) in enumerate(edges) if target == slot]].sum(0)

    for _ in range(_SWEEPS):
        for e, (source, _, table) in enumerate(edges):
            message = (table + (belief(source) - messages[e ^ 1])[:, None]).amin(0)
            messages[e] = message - message.min()
    picks: list[int] = []
    for slot in range(costs.shape[1]):
        picks.append(int(belief(slot).argmin()))
        for e, (source, _, table) in enumerate(edges):
            if source == slot:
                messages[e] = table[picks[slot]]
    return picks


def _pair_energies(network: GroundedNetwork, subjects: Tensor, others: Tensor, predicate: str, negated: bool) -> Tensor:
    """(subjects, others), from the looks (candidates, width) of each."""
    every = torch.arange(_CANDIDATES, device=subjects.device)
    pairs = torch.cartesian_prod(every, every + _CANDIDATES).T
    points = subjects.new_zeros(2 * _CANDIDATES, network.space.dimensions)
    sigma = subjects.new_full((pairs.shape[1], 1), SIGMA_MAX)
    logits = network.relations(torch.cat([subjects, others]), points, pairs, sigma)[:, network.predicates[predicate]]
    return relation_energy(logits, torch.tensor(negated, device=logits.device)).view(_CANDIDATES, _CANDIDATES)
