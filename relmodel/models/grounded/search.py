"""Finds a layout for each description: the best of several chains, and a wider search where that one is poor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from relmodel.core.pins import PinnedAlternative
from relmodel.core.randomness import PerSampleGenerator, RandomGenerator, mixed_seed
from relmodel.models.grounded.attributes import suited_objects
from relmodel.models.grounded.framing import tilted_to_fit
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.planner import Planner
from relmodel.models.grounded.settings import PlannerSettings
from relmodel.models.grounded.stacks import side_by_side, stated_stacks, unasked_stacks

_ACCEPTED_ENERGY = 2.5
# A sum of many energies can be low although one relation barely holds, so what a relation has above this counts more.
_DOUBTFUL_ENERGY, _DOUBT_PENALTY = 0.35, 8.0
_TALL_TOWER = 4
_DRAWS = 2  # Of the unstated attributes, for a scene in each retry.


class Plans(NamedTuple):
    layouts: Layouts  # As they end.
    trajectory: Tensor  # (scenes, levels, objects, dimensions): their places at each level of noise
    energies: Tensor  # (scenes,)

    def select(self, rows: Tensor) -> "Plans":
        return Plans(self.layouts[rows], self.trajectory[rows], self.energies[rows])

    def joined(self, other: "Plans") -> "Plans":
        layouts = Layouts.concatenated([self.layouts, other.layouts])
        return Plans(
            layouts, torch.cat([self.trajectory, other.trajectory]), torch.cat([self.energies, other.energies])
        )


def search_layouts(
    network: GroundedNetwork, settings: PlannerSettings, scenes: Sequence[PinnedAlternative], rng: RandomGenerator
) -> Plans:
    """All scenes have as many objects. A scene's result depends on its own row of `rng` alone."""
    layouts = network.prior.sample([each.description.phrases for each in scenes], rng)
    best = _best_chains(network, settings, layouts, scenes, rng, is_retry=False)
    if not settings.retries:
        return best
    seeds, device = (rng.uniform((len(scenes),)) * 2**24).long().tolist(), best.energies.device
    for retry in range(settings.retries):
        poor = (best.energies > _ACCEPTED_ENERGY).nonzero()[:, 0]
        if not len(poor):
            break
        rows = poor.repeat_interleave(_DRAWS).tolist()
        again = [scenes[row] for row in rows]
        fresh = PerSampleGenerator([mixed_seed(seeds[row], retry, n % _DRAWS) for n, row in enumerate(rows)], device)
        layouts = suited_objects(network, [each.description for each in again], fresh)
        found = _best_chains(network, settings, layouts, again, fresh, is_retry=True)
        best = _improved(best, poor, found.select(_lowest(found.energies.view(-1, _DRAWS))))
    return best


def _best_chains(
    network: GroundedNetwork,
    settings: PlannerSettings,
    layouts: Layouts,
    scenes: Sequence[PinnedAlternative],
    rng: RandomGenerator,
    is_retry: bool,
) -> Plans:
    descriptions, pins = [side_by_side(each.description) for each in scenes], [each.points for each in scenes]
    planner = Planner(network, settings, layouts, descriptions, settings.chains, pins, strict=is_retry)
    trajectory = torch.stack(list(planner.trajectory(rng)), 1)
    ends = planner.chains.at(trajectory[:, -1])
    if settings.tilt:
        limits = trajectory.new_tensor([settings.tilt if _may_tilt(each) else 0 for each in scenes])
        tilted = tilted_to_fit(ends, network.space, limits.repeat_interleave(settings.chains))
        ends = replace(ends, projections=tilted)
    energies = planner.energies(ends)
    if settings.stacking_penalty:
        energies = energies + settings.stacking_penalty * unasked_stacks(network, ends, descriptions)
    if settings.retries:
        energies = energies + _DOUBT_PENALTY * planner.excess_energies(ends.places, _DOUBTFUL_ENERGY)
    return Plans(ends, trajectory, energies.flatten()).select(_lowest(energies))


def _may_tilt(scene: PinnedAlternative) -> bool:
    """A tilt makes sizes harder to read, so only a tall tower gets one. It would also move a pinned object."""
    return not scene.points and max(map(len, stated_stacks(scene.description))) >= _TALL_TOWER


def _lowest(energies: Tensor) -> Tensor:
    """(scenes,): the flat index of each row's minimum, from (scenes, tries)."""
    return energies.argmin(1) + energies.shape[1] * torch.arange(len(energies), device=energies.device)


def _improved(plans: Plans, rows: Tensor, others: Plans) -> Plans:
    """`plans`, with each of `rows` replaced by its row of `others` if that has a lower energy."""
    chosen = torch.arange(len(plans.energies), device=rows.device)
    replacements = len(chosen) + torch.arange(len(rows), device=rows.device)
    chosen[rows] = torch.where(others.energies < plans.energies[rows], replacements, rows)
    return plans.joined(others).select(chosen)
