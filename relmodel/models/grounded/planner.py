"""Annealed Langevin sampling of places, on the scene's energy plus the sum of the relations' energies."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from datagen.language.description import Description
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.energies import LEAST_NOISE, SEEING_NOISE, Company, relation_energy
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.settings import PlannerSettings
from relmodel.models.grounded.visibility import unseen_shares

_FIRST_NOISE = 2.5
_LANGEVIN_STEP = 0.4  # Times the noise's variance.
_MOST_PUSH = 3.0  # That the relations give an object, in deviations of the noise.
_UNSEEN_ENERGY = 15.0  # For a whole object.


class Pull(NamedTuple):
    """Toward where objects are now. Both are (chains, objects, ...)."""

    places: Tensor
    slack: Tensor  # In standard units. At 0 an object stays where it is.


class Planner:
    """Plans `chains` layouts for each scene of `cast`. The description's phrases are the first of its objects."""

    def __init__(
        self, network: GroundedNetwork, settings: PlannerSettings, cast: Layouts, description: Description, chains: int
    ) -> None:
        self._network, self._settings, self._space = network, settings, network.repertoire.space
        self._scenes, self.chains = len(cast), cast.repeated(chains)
        self._company = Company.of(self.chains, self._space)
        self._scene_looks, self._relation_looks = network.scene.looks(self.chains), network.relations.looks(self.chains)

        stated = [
            (each.subject, each.object, network.predicates[each.predicate], each.negated)
            for each in dict.fromkeys(description.statements)
            if each.predicate
        ]
        table = cast.words.new_tensor(stated).view(-1, 4).repeat(len(self.chains), 1)
        starts = torch.arange(len(self.chains), device=table.device) * cast.present.shape[1]
        self._pairs = table[:, :2].T + starts.repeat_interleave(len(stated))
        self._predicates, self._negated = table[:, 2:3], table[:, 3].bool()

    def course(self, rng: RandomGenerator, pull: Pull | None = None) -> Iterator[Tensor]:
        """Where each chain expects to end, as places, at every level of noise. The last is where it ends."""
        settings, shape = self._settings, self.chains.places.shape
        levels = torch.logspace(math.log10(_FIRST_NOISE), math.log10(LEAST_NOISE), settings.levels).tolist()
        # A scene's noise is drawn at once, and so does not depend on the other scenes.
        noises = rng.normal(
            (self._scenes, 1 + len(levels) * settings.langevin_steps, *shape[1:], shape[0] // self._scenes)
        )
        noise = iter(noises.permute(1, 0, 4, 2, 3).flatten(1, 3))
        points = math.hypot(_FIRST_NOISE, 1) * next(noise)
        for level, lower in itertools.pairwise([*levels, 0.0]):
            for _ in range(settings.langevin_steps):
                points = points.lerp(self._expected(points, level, pull), _LANGEVIN_STEP)
                points = points + math.sqrt(2 * _LANGEVIN_STEP) * level * next(noise)
            expected = self._expected(points, level, pull)
            points = expected.lerp(points, lower / level)
            yield self._space.natural(expected).view(shape)

    def energies(self, places: Tensor, excused: Tensor | None = None) -> Tensor:
        """(scenes, chains), of finished layouts. An object may be unseen as far as is usual, or `excused`."""
        points, chains = self._space.standard(places).flatten(0, 1), len(places)
        noise = torch.full_like(points[:, :1], SEEING_NOISE)
        _, own = self._network.scene(self._scene_looks, points, self._company, noise)
        stated = self._settings.relation_weight * self._relation_energies(points, 2 * SEEING_NOISE)
        usual = self._network.repertoire.usually_unseen
        unseen = unseen_shares(self.chains.at(places), self._space) - (
            usual if excused is None else usual.maximum(excused)
        )
        terms = (own, stated, _UNSEEN_ENERGY * unseen.relu())
        return (
            torch.cat([term.reshape(chains, term.numel() // chains) for term in terms], 1).sum(1).view(self._scenes, -1)
        )

    def _expected(self, points: Tensor, level: float, pull: Pull | None) -> Tensor:
        """The points without their noise: a step of the noise's variance down the summed energy."""
        guessed, _ = self._network.scene(
            self._scene_looks, points, self._company, torch.full_like(points[:, :1], level)
        )
        with torch.enable_grad():
            moving = points.detach().requires_grad_()
            (slope,) = torch.autograd.grad(self._relation_energies(moving, level).sum(), moving)
        push = (self._settings.relation_weight * level * slope).renorm(2, 0, _MOST_PUSH)
        expected = points - level * (guessed + push)
        if pull is None:
            return expected
        doubt = level**2 / (1 + level**2)
        return expected.lerp(
            self._space.standard(pull.places).flatten(0, 1), doubt / (doubt + pull.slack.view(-1, 1) ** 2)
        )

    def _relation_energies(self, points: Tensor, level: float) -> Tensor:
        noise = points.new_full((self._pairs.shape[1], 1), level)
        logits = self._network.relations(self._relation_looks, points, self._pairs, noise)
        return relation_energy(logits.gather(1, self._predicates)[:, 0], self._negated)
