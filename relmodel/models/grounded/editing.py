"""Which objects of a picture move where, so that a description holds."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from datagen.language.description import Description
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.detections import Detections
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.planner import Anchor, Planner
from relmodel.models.grounded.settings import PlannerSettings
from relmodel.models.grounded.visibility import unseen_shares

_ADDING_ENERGY = 4.0  # A phrase that fits nothing better than this gets a new object.
_CANDIDATES, _MOST_ASSIGNMENTS = 3, 2000
_SLACK, _NEW_SLACK = 1.5, 100.0
_FREE_NAMED, _FREE_UNNAMED = 0.65, 0.08  # The share of chains in which an object may move.
_MOSTLY_SEEN = 0.1  # The latent code of an object that was hidden more than this is a guess.
_NAMED_COST, _UNNAMED_COST = 0.25, 2.5  # In energy, for moving an object.


class Edit(NamedTuple):
    """One scene before and after, with the same slots. An added object is not present before."""

    before: Layouts
    after: Layouts
    changed: Tensor  # (objects,)


def plan_edit(
    detections: Detections, description: Description, settings: PlannerSettings, rng: RandomGenerator
) -> Edit:
    before, named = _edit_start(detections, description, rng), len(description.phrases)
    is_new, space = ~before.present[0], detections.network.space
    staged = replace(before, present=torch.ones_like(before.present))
    planner = Planner(detections.network, settings, staged, [description], settings.editing_chains)

    is_named = torch.arange(len(is_new), device=is_new.device) < named
    uniform = rng.uniform((1, settings.editing_chains, len(is_new)))[0]
    free = uniform < torch.where(is_named, _FREE_NAMED, _FREE_UNNAMED)
    free[0], free[-1] = False, True  # So that changing nothing, and changing everything, are always tried.
    slack = torch.where(is_new, _NEW_SLACK, _SLACK * free)[..., None]
    anchor = Anchor(planner.chains.places, slack.maximum(_SLACK * space.relative(planner.chains.places)))
    *_, places = planner.trajectory(rng, anchor)

    costs = ((free & ~is_new) * torch.where(is_named, _NAMED_COST, _UNNAMED_COST)).sum(1)
    excused = unseen_shares(before, space) * ~is_new[:, None]
    best = (planner.energies(places, excused)[0] + costs).argmin()
    after, changed = staged.at(places[best][None]), free[best] | is_new
    guessed = changed & (excused[0, :, 0] > _MOSTLY_SEEN)
    return Edit(before, detections.network.prior.with_stored_latents(after, guessed[None], rng), changed)


def _edit_start(detections: Detections, description: Description, rng: RandomGenerator) -> Layouts:
    """The objects that the phrases name, in their order, and then the picture's other objects."""
    prior, seen = detections.network.prior, detections.layout
    assigned = _assignment(detections, description)
    slots = [*assigned, *(index for index in detections.objects if index not in assigned)]
    found = seen.present.new_tensor([index is not None for index in slots])
    picks = [index or 0 for index in slots]

    words, named = seen.words[0, picks], len(assigned)
    stated = words.new_tensor([[*prior.codes(phrase), 0] for phrase in description.phrases])
    words[:named] = torch.where(stated > 0, stated, words[:named])
    extents = seen.extents[0, picks]
    if seen.latents is None:
        words, extents = prior.nearest(words, extents)
    parts = {"words": words, "extents": extents, "turns": seen.turns[0, picks], "places": seen.places[0, picks]}
    if seen.latents is not None:
        parts["latents"] = seen.latents[0, picks]
    fresh = prior.sample([description.phrases], rng)
    for name, part in parts.items():
        part[:named][~found[:named]] = getattr(fresh, name)[0, ~found[:named]]
    return replace(seen, present=found[None], centers=None, **{name: part[None] for name, part in parts.items()})


def _assignment(detections: Detections, description: Description) -> tuple[int | None, ...]:
    """The hypothesis that each phrase names, or None. Among equal fits, the assignment that needs the least change."""
    costs = [(-detections.fits(phrase)).tolist() for phrase in description.phrases]
    options = [
        [
            *[
                index
                for index in sorted(range(len(row)), key=row.__getitem__)[:_CANDIDATES]
                if row[index] < _ADDING_ENERGY
            ],
            None,
        ]
        for row in costs
    ]
    relations = [
        (a, b, detections.relation_energies(predicate, negated).clip(max=_NAMED_COST).tolist())
        for a, predicate, b, negated in description.statements
        if predicate and b is not None
    ]

    def energy(assigned: tuple[int | None, ...]) -> float:
        own = (_ADDING_ENERGY if index is None else row[index] for row, index in zip(costs, assigned, strict=True))
        ends = ((assigned[a], assigned[b], table) for a, b, table in relations)
        return sum(own) + sum(_NAMED_COST if i is None or j is None else table[i][j] for i, j, table in ends)

    assignments: list[tuple[int | None, ...]] = [()]
    for choices in options:
        grown = (
            (*so_far, index) for so_far in assignments for index in choices if index is None or index not in so_far
        )
        assignments = list(itertools.islice(grown, _MOST_ASSIGNMENTS))
    return min(assignments, key=energy)
