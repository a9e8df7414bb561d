"""Annealed Langevin sampling of places, on the scene's energy plus the sum of the relations' energies.

The sum is that of Liu et al. (2021), Algorithm 2, over layouts in place of pixels.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from datagen.language.description import Description
from relmodel.core.pins import Point
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.energies import SIGMA_MIN, SIGMA_SCORING, PackedObjects, relation_energy
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.settings import PlannerSettings
from relmodel.models.grounded.visibility import unseen_shares

_SIGMA_START = 2.5
_LANGEVIN_STEP = 0.4  # Times the noise's variance.
_GUIDANCE_CLIP = 3.0  # The most that the relations move an object in a step, in units of sigma.
_STRICT_GAIN = 2.0
_HIDING_GUIDANCE, _SIGMA_HIDING = 10.0, 0.7  # Its weight, and the level of noise from which it acts.


class Anchor(NamedTuple):
    """A Gaussian prior around where objects are now. Both tensors are (chains, objects, dimensions)."""

    places: Tensor
    slack: Tensor  # In standard units. At 0 an object stays where it is.


class Planner:
    """Plans `chains` layouts for each scene of `layouts`. Its description's phrases are its first objects.

    `pins` has, for each scene, the points of the picture at which some of its objects' centres are held. With
    `strict`, the relations guide the chains more strongly, and so does the penalty for hiding.
    """

    def __init__(
        self,
        network: GroundedNetwork,
        settings: PlannerSettings,
        layouts: Layouts,
        descriptions: Sequence[Description],
        chains: int,
        pins: Sequence[Mapping[int, Point]] = (),
        strict: bool = False,
    ) -> None:
        self._avoids_hiding = strict and settings.hiding_penalty > 0
        self._guidance_weight = settings.relation_weight * (_STRICT_GAIN if strict else 1)
        self._network, self._settings, self._space = network, settings, network.space
        self._scenes, self.chains = len(layouts), layouts.repeated(chains)
        self._packed = PackedObjects.of(self.chains, self._space)
        self._scene_looks, self._relation_looks = network.scene.looks(self.chains), network.relations.looks(self.chains)

        slots = layouts.present.shape[1]
        stated = [
            (row, row * slots + a, row * slots + b, network.predicates[predicate], negated)
            for row in range(len(self.chains))
            for a, predicate, b, negated in dict.fromkeys(descriptions[row // chains].statements)
            if predicate and b is not None
        ]
        table = layouts.words.new_tensor(stated).view(-1, 5)
        self._rows, self._pairs = table[:, 0], table[:, 1:3].T
        self._predicates, self._negated = table[:, 3:4], table[:, 4].bool()

        self._pins: Tensor | None = None  # (chains, objects, 2), and NaN for a free object.
        if any(pins):
            points = [[each.get(slot, (math.nan, math.nan)) for slot in range(slots)] for each in pins]
            self._pins = layouts.places.new_tensor(points).repeat_interleave(chains, 0)

    def trajectory(self, rng: RandomGenerator, anchor: Anchor | None = None) -> Iterator[Tensor]:
        """The denoised places (chains, objects, dimensions) at each sigma, from high to low. The last is the result."""
        settings, shape = self._settings, self.chains.places.shape
        sigmas = torch.logspace(math.log10(_SIGMA_START), math.log10(SIGMA_MIN), settings.levels).tolist()
        # A scene's noise is drawn at once, and so does not depend on the other scenes.
        noises = rng.normal(
            (self._scenes, 1 + len(sigmas) * settings.langevin_steps, *shape[1:], shape[0] // self._scenes)
        )
        noise = iter(noises.permute(1, 0, 4, 2, 3).flatten(1, 3))
        points = math.hypot(_SIGMA_START, 1) * next(noise)
        for sigma, lower in itertools.pairwise([*sigmas, 0.0]):
            for _ in range(settings.langevin_steps):
                points = points.lerp(self._denoised(points, sigma, anchor), _LANGEVIN_STEP)
                points = points + math.sqrt(2 * _LANGEVIN_STEP) * sigma * next(noise)
            denoised = self._denoised(points, sigma, anchor)
            points = denoised.lerp(points, lower / sigma)
            yield self._space.natural(denoised).view(shape)

    def energies(self, ends: Layouts, excused: Tensor | None = None) -> Tensor:
        """The energy of each chain's finished layout, as (scenes, chains).

        It has a penalty for objects that are hidden more than is usual in the data, and more than `excused`.
        """
        points, chains = self._space.standard(ends.places).flatten(0, 1), len(ends)
        sigma = torch.full_like(points[:, :1], SIGMA_SCORING)
        _, own = self._network.scene(self._scene_looks, points, self._packed, sigma)
        stated = self._settings.relation_weight * self._relation_energies(points, 2 * SIGMA_SCORING)
        usual = self._network.prior.usually_unseen
        unseen = unseen_shares(ends, self._space) - (usual if excused is None else usual.maximum(excused))
        totals = own.view(chains, -1).sum(1) + self._settings.hiding_penalty * unseen.relu().sum((1, 2))
        return totals.index_add(0, self._rows, stated).view(self._scenes, -1)

    def excess_energies(self, places: Tensor, allowed: float) -> Tensor:
        """(scenes, chains): the sum, over a layout's relations, of the energy that each has above `allowed`."""
        stated = self._relation_energies(self._space.standard(places).flatten(0, 1), 2 * SIGMA_SCORING)
        return places.new_zeros(len(places)).index_add(0, self._rows, (stated - allowed).relu()).view(self._scenes, -1)

    def _denoised(self, points: Tensor, sigma: float, anchor: Anchor | None) -> Tensor:
        """The points without their noise, by Tweedie's formula: a step of sigma squared down the summed energy."""
        predicted, _ = self._network.scene(
            self._scene_looks, points, self._packed, torch.full_like(points[:, :1], sigma)
        )
        with torch.enable_grad():
            moving = points.detach().requires_grad_()
            energy = self._guidance_weight * self._relation_energies(moving, sigma).sum()
            if self._avoids_hiding and sigma < _SIGMA_HIDING:
                energy = energy + _HIDING_GUIDANCE * self._hidden(moving - sigma * predicted).sum()
            (gradient,) = torch.autograd.grad(energy, moving)
        guidance = (sigma * gradient).renorm(2, 0, _GUIDANCE_CLIP)
        denoised = self._pinned(points - sigma * (predicted + guidance))
        if anchor is None:
            return denoised
        variance = sigma**2 / (1 + sigma**2)
        return denoised.lerp(
            self._space.standard(anchor.places).flatten(0, 1), variance / (variance + anchor.slack.flatten(0, 1) ** 2)
        )

    def _hidden(self, points: Tensor) -> Tensor:
        """(chains, objects): the share of each object that is behind others."""
        places = self._space.natural(points).view_as(self.chains.places)
        return unseen_shares(self.chains.at(places), self._space)[..., 0]

    def _pinned(self, points: Tensor) -> Tensor:
        """Projects pinned objects onto their lines of sight. The energies still choose how far away they are."""
        if self._pins is None:
            return points
        chains = self.chains.at(self._space.natural(points).view_as(self.chains.places))
        held = self._space.standard(self._space.nearest_showing_at(self._pins.nan_to_num(), chains))
        return torch.where(self._pins[..., :1].isnan().flatten(0, 1), points, held.flatten(0, 1))

    def _relation_energies(self, points: Tensor, sigma: float) -> Tensor:
        sigmas = points.new_full((self._pairs.shape[1], 1), sigma)
        logits = self._network.relations(self._relation_looks, points, self._pairs, sigmas)
        return relation_energy(logits.gather(1, self._predicates)[:, 0], self._negated)
