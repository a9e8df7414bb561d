"""Which objects of a picture move where, so that a description holds."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from datagen.language.description import Description
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.planner import Planner, Pull
from relmodel.models.grounded.settings import PlannerSettings
from relmodel.models.grounded.sighting import Sighting
from relmodel.models.grounded.visibility import unseen_shares

_LEAST_PRESENCE = 0.4
_ADDING_ENERGY = 4.0  # A phrase that fits nothing better than this gets a new object.
_RIVALS, _MOST_CASTINGS = 3, 2000
_SLACK, _NEW_SLACK = 1.5, 100.0
_FREE_NAMED, _FREE_UNNAMED = 0.65, 0.08  # The share of chains in which an object may move.
_NAMED_COST, _UNNAMED_COST = 0.25, 2.5  # In energy, for moving an object.


class Move(NamedTuple):
    """One scene before and after, with the same slots. An added object is not present before."""

    before: Layouts
    after: Layouts
    changed: Tensor  # (objects,)


def plan_move(sighting: Sighting, description: Description, settings: PlannerSettings, rng: RandomGenerator) -> Move:
    before, named = _cast(sighting, description, rng), len(description.phrases)
    is_new = ~before.present[0]
    staged = replace(before, present=torch.ones_like(before.present))
    planner = Planner(sighting.network, settings, staged, description, settings.editing_chains)

    is_named = torch.arange(len(is_new), device=is_new.device) < named
    luck = rng.uniform((1, settings.editing_chains, len(is_new)))[0]
    free = luck < torch.where(is_named, _FREE_NAMED, _FREE_UNNAMED)
    free[0], free[-1] = False, True  # So that changing nothing, and changing everything, are always tried.
    pull = Pull(planner.chains.places, torch.where(is_new, _NEW_SLACK, _SLACK * free))
    *_, places = planner.course(rng, pull)

    costs = ((free & ~is_new) * torch.where(is_named, _NAMED_COST, _UNNAMED_COST)).sum(1)
    excused = unseen_shares(before, sighting.network.repertoire.space) * ~is_new[:, None]
    best = (planner.energies(places, excused)[0] + costs).argmin()
    return Move(before, staged.at(places[best][None]), free[best] | is_new)


def _cast(sighting: Sighting, description: Description, rng: RandomGenerator) -> Layouts:
    """The objects that the phrases name, in their order, and then the picture's other objects."""
    repertoire, seen = sighting.network.repertoire, sighting.layout
    owners = _owners(sighting, description)
    others = (sighting.log_presence.exp() > _LEAST_PRESENCE).nonzero()[:, 0].tolist()
    slots = [*owners, *(index for index in others if index not in owners)]
    found = seen.present.new_tensor([index is not None for index in slots])
    picks = [index or 0 for index in slots]

    words, named = seen.words[0, picks], len(owners)
    stated = words.new_tensor([[*repertoire.codes(phrase), 0] for phrase in description.phrases])
    words[:named] = torch.where(stated > 0, stated, words[:named])
    words, extents = repertoire.nearest(words, seen.extents[0, picks])
    parts = {"words": words, "extents": extents, "turns": seen.turns[0, picks], "places": seen.places[0, picks]}
    fresh = repertoire.cast(description.phrases, 1, rng)
    for name, part in parts.items():
        part[:named][~found[:named]] = getattr(fresh, name)[0, ~found[:named]]
    return replace(seen, present=found[None], centers=None, **{name: part[None] for name, part in parts.items()})


def _owners(sighting: Sighting, description: Description) -> tuple[int | None, ...]:
    """The hypothesis that each phrase names, or None. Among equal fits, the casting that needs the least change."""
    misfits = [(-sighting.fits(phrase)).tolist() for phrase in description.phrases]
    options = [
        [
            *[index for index in sorted(range(len(row)), key=row.__getitem__)[:_RIVALS] if row[index] < _ADDING_ENERGY],
            None,
        ]
        for row in misfits
    ]
    relations = [
        (a, b, sighting.relation_energies(predicate, negated).clamp(max=_NAMED_COST).tolist())
        for a, predicate, b, negated in description.statements
        if predicate and b is not None
    ]

    def energy(owners: tuple[int | None, ...]) -> float:
        own = (_ADDING_ENERGY if index is None else row[index] for row, index in zip(misfits, owners, strict=True))
        ends = ((owners[a], owners[b], table) for a, b, table in relations)
        return sum(own) + sum(_NAMED_COST if i is None or j is None else table[i][j] for i, j, table in ends)

    castings: list[tuple[int | None, ...]] = [()]
    for choices in options:
        grown = ((*so_far, index) for so_far in castings for index in choices if index is None or index not in so_far)
        castings = list(itertools.islice(grown, _MOST_CASTINGS))
    return min(castings, key=energy)
