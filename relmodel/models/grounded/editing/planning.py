"""Which objects of a picture move where, so that a description holds.

Each chain of the planner may move some of the named objects. The results come to rest, the best are varied, and all are
ranked by their energy plus the cost of what they do to the picture.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.editing.segmentation import Figure
from relmodel.models.grounded.editing.stacking import Gravity, Settled
from relmodel.models.grounded.editing.staging import Stage
from relmodel.models.grounded.energies import SIGMA_SCORING, relation_energy
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.planner import Anchor, Planner
from relmodel.models.grounded.settings import PlannerSettings
from relmodel.models.grounded.visibility import unseen_shares

HOLDING_ENERGY = 0.5  # Of one statement. Its probability is then above 0.6.
_SLACK, _NEW_SLACK = 1.5, 100.0
_SIGMA_CLEAR = 0.25  # A relation that still holds under this much noise is plain to see.
_VARIED, _VARIANTS, _SPREADS = 4, 12, (0.6, 0.25, 0.5, 0.2)  # The last are in standard units, for each round.
_DISTINCT = 0.5  # Two plans are the same if no object differs by this much, in standard units.
_CRAMPED = 0.2  # The share of an object's box.
# In energy:
_NAMED_COST, _UNNAMED_COST = 0.6, 16.0  # For moving an object.
_FAILING_COST = 30.0  # Where a relation does not hold.
_GUESSING_COST = 5.0  # For a whole object that has to be painted, because it was hidden.
_OVERLAP_COST, _OUTSIDE_COST = 8.0, 40.0  # For a moved object that wholly overlaps another, or is out of view.
_DISTANCE_COST = 0.15  # For each standard unit. Further away, the camera would see it from another side.


class Plan(NamedTuple):
    """One candidate of `Settled`."""

    layout: Layouts
    supports: np.ndarray
    moved: np.ndarray
    columns: np.ndarray


class _Candidates(NamedTuple):
    settled: Settled
    free: np.ndarray  # (candidates, objects)
    costs: np.ndarray


class EditPlanner:
    """`extents` (objects, 2) is half the size of each wanted object in the picture, over that of its frame."""

    def __init__(
        self,
        network: GroundedNetwork,
        settings: PlannerSettings,
        stage: Stage,
        gravity: Gravity,
        figures: Sequence[Figure],
        extents: np.ndarray,
    ) -> None:
        self._network, self._settings, self._stage, self._gravity = network, settings, stage, gravity
        self._space, self._extents, self._unit = network.space, extents, float(network.space.unit)
        gravity.measure(self._space.frames(stage.wanted).half_sizes[0, :, 1].cpu().numpy() * extents[:, 1])
        self._relations = [each for each in dict.fromkeys(stage.description.statements) if each.predicate]
        self._is_named = np.arange(len(stage.sources)) < len(stage.description.phrases)
        hidden = np.array([0.0 if source is None else figures[source].hidden for source in stage.sources])
        overlaps, depths = self._overlaps(stage.wanted)[0][0], self._space.frames(stage.wanted).depths[0].cpu().numpy()
        uncovered = (np.minimum(overlaps, hidden) * (depths[:, None] < depths)).sum(1)
        moving = np.where(self._is_named, _NAMED_COST, _UNNAMED_COST) + _GUESSING_COST * (hidden + uncovered)
        self._moving_costs = moving * ~gravity.is_new

    def plans(self, rng: RandomGenerator, most: int) -> list[Plan]:
        """Different ones, the best first."""
        gravity = self._gravity
        free = gravity.is_new[None]
        settled = gravity.settle(gravity.start[None], free)
        failing = self._relation_energies(self._layouts(settled.places), 2 * SIGMA_SCORING)[0] > HOLDING_ENERGY
        if not free.any() and not failing.any():
            return [self._plan(settled, 0)]
        chains = self._free_objects(failing, rng)
        candidates = _Candidates(settled, free, np.array([np.inf]))
        pairs = [
            (a, b) for (a, _, b, _), fails in zip(self._relations, failing, strict=True) if fails and b is not None
        ]
        candidates = self._with(candidates, *gravity.restacked(pairs))
        for free in filter(len, np.split(chains, [len(chains) // 4])):
            candidates = self._with(candidates, self._sampled(free, rng), free)
            for number, spread in enumerate(_SPREADS):
                candidates = self._with(candidates, *self._variants(candidates, spread, rng))
                if number and self._is_sound(self._plan(candidates.settled, int(candidates.costs.argmin()))):
                    return self._best_plans(candidates, most)
        return self._best_plans(candidates, most)

    def _best_plans(self, candidates: _Candidates, most: int) -> list[Plan]:
        """The last one need not spare unnamed objects, for the case that those which do cannot be drawn well."""
        settled, costs = candidates.settled, candidates.costs
        freest = int((costs - 0.9 * _UNNAMED_COST * (settled.moved & ~self._is_named).sum(1)).argmin())
        chosen = dict.fromkeys([*self._distinct(candidates, costs, most - 1), freest])
        plans = [self._plan(settled, index) for index in chosen]
        # One that breaks a relation must not win later only because it is easier to draw.
        return [plan for plan in plans if self._holds(plan, 2 * SIGMA_SCORING)] or plans

    def _holds(self, plan: Plan, sigma: float) -> bool:
        return bool((self._relation_energies(plan.layout, sigma) < HOLDING_ENERGY).all())

    def _variants(self, candidates: _Candidates, spread: float, rng: RandomGenerator) -> tuple[np.ndarray, np.ndarray]:
        """Places and free objects, for the best candidates and the best that spare all unnamed objects.

        Some of each one's stacks and lone objects are shifted along the floor.
        """
        settled, costs = candidates.settled, candidates.costs
        sparing = costs + _FAILING_COST * (settled.moved & ~self._is_named).any(1)
        best = {index for each in (costs, sparing) for index in self._distinct(candidates, each, _VARIED)}
        parents = np.repeat(sorted(best), _VARIANTS)
        noise = rng.normal((1, len(parents), len(self._is_named), 3))[0].cpu().numpy()
        shifts = spread * self._unit * noise[..., :2] * (noise[..., 2:] > -0.5)
        places = settled.places[parents]
        places[..., :2] += np.take_along_axis(shifts, settled.columns[parents, :, None], 1)
        return places, candidates.free[parents]

    def _with(self, candidates: _Candidates, places: np.ndarray, free: np.ndarray) -> _Candidates:
        settled = self._gravity.settle(places, free)
        return _Candidates(
            Settled(*map(np.concatenate, zip(candidates.settled, settled, strict=True))),
            np.concatenate([candidates.free, free]),
            np.concatenate([candidates.costs, self._costs(settled)]),
        )

    def _is_sound(self, plan: Plan) -> bool:
        """Whether every relation plainly holds, and only named objects move, to where they have room."""
        holds = self._holds(plan, _SIGMA_CLEAR)
        overlaps, outside = (each[0] for each in self._overlaps(plan.layout))
        is_cramped = (self._new_overlaps(overlaps, plan.moved, plan.columns) + outside * plan.moved > _CRAMPED).any()
        return bool(holds and not is_cramped and not (plan.moved & ~self._is_named).any())

    @staticmethod
    def _new_overlaps(overlaps: np.ndarray, moved: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(..., objects): the sum of each one's overlaps outside its stack, where either of the two has moved."""
        is_apart = columns[..., None] != columns[..., None, :]
        return (overlaps * is_apart * (moved[..., None] | moved[..., None, :])).sum(-2)

    def _free_objects(self, failing: np.ndarray, rng: RandomGenerator) -> np.ndarray:
        """(chains, objects). Each failing relation has a free end, and from chain to chain more is free.

        In most chains, what bears an unnamed object stays, if another end can move instead.
        """
        chains, count = self._settings.editing_chains, len(self._is_named)
        uniform = rng.uniform((1, chains, count + len(failing)))[0].cpu().numpy()
        shares = np.linspace(-0.2, 1.2, chains)[:, None]
        is_held = self._gravity.bearing(~self._is_named) & (np.arange(chains) % 3 > 0)[:, None]
        free = (uniform[:, :count] < np.where(self._is_named, shares, (shares - 1) / 2)) & ~is_held
        free |= self._gravity.is_new
        for index in np.flatnonzero(failing):
            a, _, b, _ = self._relations[index]
            is_stuck = ~(free[:, a] | free[:, b])
            takes_first = np.where(is_held[:, a] == is_held[:, b], uniform[:, count + index] < 0.5, is_held[:, b])
            free[:, a] |= is_stuck & takes_first
            free[:, b] |= is_stuck & ~takes_first
        return free

    def _sampled(self, free: np.ndarray, rng: RandomGenerator) -> np.ndarray:
        """(chains, objects, dimensions), by annealed Langevin sampling with a pull toward where objects are now."""
        gravity = self._gravity
        anchors = np.tile(gravity.start, (len(free), 1, 1))
        slack = np.where(gravity.is_new, _NEW_SLACK, _SLACK * free)[..., None] * np.ones_like(anchors)
        if gravity.has_levels:
            stands = free & (gravity.asked.sum(1) == 1)
            anchors[stands] = gravity.on_floor(anchors)[stands]
            slack[stands, 2] = 0
        planner = self._planner(len(free))
        places, slacks = self._tensor(anchors), self._tensor(slack)
        lifted = _SLACK * self._space.relative(places) * self._tensor(~free[..., None])
        *_, planned = planner.trajectory(rng, Anchor(places, slacks.maximum(lifted)))
        return planned.cpu().numpy()

    def _costs(self, settled: Settled) -> np.ndarray:
        gravity, moved, layouts = self._gravity, settled.moved, self._layouts(settled.places)
        excused = unseen_shares(self._stage.wanted, self._space) * self._tensor(~gravity.is_new[:, None])
        energies = self._planner(len(moved)).energies(layouts, excused)[0].cpu().numpy()
        overlaps, outside = self._overlaps(layouts)
        overlaps = self._new_overlaps(overlaps, moved, settled.columns)
        distances = np.linalg.norm(settled.places - gravity.start, axis=-1) / self._unit * ~gravity.is_new
        own = moved * (self._moving_costs + _OUTSIDE_COST * outside + _DISTANCE_COST * distances)
        unclear = self._relation_energies(layouts, _SIGMA_CLEAR).sum(1)
        fails = (self._relation_energies(layouts, 2 * SIGMA_SCORING) > HOLDING_ENERGY).any(1)
        energies += _FAILING_COST * fails
        return energies + self._settings.relation_weight * unclear + (own + _OVERLAP_COST * overlaps).sum(1)

    def _overlaps(self, layouts: Layouts) -> tuple[np.ndarray, np.ndarray]:
        """(scenes, i, j): the share of j's box that i's covers; and (scenes, objects): that beyond the picture."""
        centers, half_sizes, _ = (each.cpu().numpy() for each in self._space.frames(layouts))
        low, high = centers - half_sizes * self._extents, centers + half_sizes * self._extents
        shared = (np.minimum(high[:, :, None], high[:, None]) - np.maximum(low[:, :, None], low[:, None])).clip(min=0)
        areas, others = (high - low).prod(-1), ~np.eye(low.shape[1], dtype=bool)
        return others * shared.prod(-1) / areas[:, None], 1 - (high.clip(0, 1) - low.clip(0, 1)).prod(-1) / areas

    def _relation_energies(self, layouts: Layouts, sigma: float) -> np.ndarray:
        """(scenes, relations)"""
        if not self._relations:
            return np.zeros((len(layouts), 0))
        network, count = self._network, layouts.present.shape[1]
        table = [(a, b, network.predicates[str(name)], negated) for a, name, b, negated in self._relations]
        first, second, predicates, negated = layouts.words.new_tensor(table).repeat(len(layouts), 1).T
        starts = count * torch.arange(len(layouts), device=first.device).repeat_interleave(len(table))
        points, pairs = self._space.standard(layouts.places).flatten(0, 1), torch.stack([first, second]) + starts
        logits = network.relations(
            network.relations.looks(layouts), points, pairs, points.new_full((len(first), 1), sigma)
        )
        energies = relation_energy(logits.gather(1, predicates[:, None])[:, 0], negated.bool())
        return energies.view(len(layouts), -1).cpu().numpy()

    def _distinct(self, candidates: _Candidates, costs: np.ndarray, most: int) -> list[int]:
        """The candidates of the lowest costs, by non-maximum suppression."""
        places, chosen, order = candidates.settled.places, list[int](), costs.argsort(kind="stable")
        while len(order) and len(chosen) < most:
            chosen.append(int(order[0]))
            order = order[np.abs(places[order] - places[order[0]]).max((1, 2)) > _DISTINCT * self._unit]
        return chosen

    def _planner(self, chains: int) -> Planner:
        # Few levels of noise will do, since gravity and the variants put the finish on a layout.
        settings = replace(self._settings, levels=math.ceil(self._settings.levels / 3))
        return Planner(self._network, settings, self._stage.wanted, [self._stage.description], chains)

    def _layouts(self, places: np.ndarray) -> Layouts:
        return self._stage.wanted.repeated(len(places)).at(self._tensor(places))

    def _plan(self, settled: Settled, index: int) -> Plan:
        places, *others = (each[index] for each in settled)
        return Plan(self._layouts(places[None]), *others)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return self._stage.wanted.places.new_tensor(values.astype(np.float32))
