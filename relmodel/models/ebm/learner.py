"""The paper's Algorithm 1: one step of contrastive divergence, with a replay buffer, the KL and the entropy term."""

import random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import parametrize

from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels
from relmodel.core.devices import fast_precision, upload
from relmodel.core.randomness import RandomGenerator, RankGenerator
from relmodel.models.ebm import losses
from relmodel.models.ebm.frozen import FrozenNetwork
from relmodel.models.ebm.langevin import Langevin
from relmodel.models.ebm.network import Energy, EnergyNetwork
from relmodel.models.ebm.replay import ReplayBuffer
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training.batches import Batch, Batches
from relmodel.training.clauses import Term, is_true
from relmodel.training.learner import Learner, as_metrics

NEIGHBOURS = 100  # Buffer images among which the entropy term looks for the nearest.
_SCENES_IN_MEAN = 1000
_TIME_CONSTANTS = 4  # Under the restoring term's quadratic, a chain ends exp(-4) of the way from a real image.


class _Row(NamedTuple):
    scene: Labels
    rng: random.Random  # Its own, so that it does not matter which rank has it.


class EnergyLearner(Learner):
    network: EnergyNetwork
    draws_by_row = True

    def __init__(self, settings: EnergySettings, vocabulary: Vocabulary, device: torch.device) -> None:
        super().__init__()
        self._settings, self._vocabulary, self._device = settings, vocabulary, device
        self._langevin = Langevin(settings.chains.step_size, settings.chains.noise, settings.chains.step_limit)
        self.network = settings.new_network(vocabulary)
        self.replay = ReplayBuffer(settings.chains.replay_size, settings.image_size)
        self.to(device)
        self.frozen = FrozenNetwork(self.network)
        self.optimizers = [
            torch.optim.Adam(self.network.parameters(), settings.learning_rate, settings.betas, fused=True)
        ]

    def prepare(self, batches: Batches) -> None:
        self.network.mean_image.copy_(batches.take(0, _SCENES_IN_MEAN).images(self._device).mean(0))

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        return as_metrics(self.step(batch, seed))

    def step(self, batch: Batch, seed: int) -> dict[str, Tensor]:
        """Returns the figures to log as tensors, so that nothing waits for the device."""
        torch_rng, first = RankGenerator(seed, self._device, self.ranks), self.ranks.index * len(batch.scenes)
        rows = [_Row(scene, random.Random(seed + row)) for row, scene in enumerate(batch.scenes, first + 1)]
        images = self._shifted(batch.images(self._device), rows)
        noisy = (images + self._settings.data_noise * torch_rng.normal(images.shape)).clamp(0, 1)
        clauses = [self.network.encoder.true_term(scene, self._settings.dropout, rng) for scene, rng in rows]
        runs_chains = random.Random(seed).random() < self._settings.chains.share
        starts = self._chain_starts(torch_rng) if runs_chains else None
        with parametrize.cached(), fast_precision(self._device):
            terms = self._terms(noisy, rows, clauses, starts, torch_rng)
            if self._settings.loss.restoring:
                terms["restoring"] = self._restoring_term(images, clauses, torch_rng)
        weights = {"contrastive": 1.0, **vars(self._settings.loss)}
        loss = torch.stack([weights[name] * term for name, term in terms.items() if name in weights]).sum()

        (optimizer,) = self.optimizers
        optimizer.zero_grad()
        loss.backward()
        self.ranks.average_gradients(self.network.parameters())
        gradient_norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), self._settings.gradient_limit)
        optimizer.step()
        return {"loss": loss, "gradient": gradient_norm, **terms}

    def _terms(
        self, images: Tensor, rows: list[_Row], clauses: list[Term], starts: Tensor | None, torch_rng: RandomGenerator
    ) -> dict[str, Tensor]:
        count, terms = self._settings.chains.count, {}
        if self._settings.loss.ranking:
            real, terms["ranking"] = self._ranking_term(images, rows, clauses)
        else:
            real = self.network.given(clauses[:count])(images[:count])
        if starts is None:
            return terms
        # It comes after a pass of the network itself, so that the cached spectral norm has a gradient.
        chains = self._langevin.run(
            self.frozen.given(clauses[:count]), starts, self._settings.chains.steps - 1, torch_rng
        )
        return terms | self._contrastive_terms(self.network.given(clauses[:count]), real[:count], chains, torch_rng)

    def _contrastive_terms(
        self, energy: Energy, real: Tensor, chains: Tensor, torch_rng: RandomGenerator
    ) -> dict[str, Tensor]:
        """Returns the paper's loss terms, from real images' energies and from chains that lack their last step."""
        weights, terms = self._settings.loss, {}
        samples = self._langevin.step(energy, chains, torch_rng, differentiable=bool(weights.kl or weights.entropy))
        detached = samples.detach().requires_grad_(bool(weights.kl))
        sampled = energy(detached)
        terms["contrastive"] = losses.contrastive_divergence(real, sampled, weights.squares)
        if weights.kl:
            terms["kl"] = losses.kl_term(sampled, detached, samples)
        if weights.entropy:
            neighbours = self.replay.draw(NEIGHBOURS, torch_rng)
            terms["entropy"] = losses.negative_entropy(samples, neighbours) * ~self.replay.is_empty
        self.replay.add(samples)
        return terms | {"real_energy": real.mean(), "sample_energy": sampled.mean()}

    def _ranking_term(self, images: Tensor, rows: list[_Row], clauses: list[Term]) -> tuple[Tensor, Tensor]:
        """Returns the energies (batch,) of the true clauses, and the ranking term."""
        asked, also_true = list[Term](), []
        for (scene, rng), true in zip(rows, clauses, strict=True):
            negatives = self.network.encoder.negatives(true, clauses, rng)
            asked += [true, *negatives]
            also_true.append([False, *(is_true(negative, scene, self._vocabulary) for negative in negatives)])
        energies = self.network.given(asked)(images).view(len(rows), -1)
        return energies[:, 0], losses.ranking(energies, upload(torch.tensor(also_true), self._device))

    def _restoring_term(self, images: Tensor, clauses: list[Term], torch_rng: RandomGenerator) -> Tensor:
        chains = self._settings.chains
        real, fresh = images[: chains.count], chains.fresh(chains.count, self.network.mean_image, torch_rng)
        progress, jitter = torch_rng.uniform((2, chains.count, 1, 1, 1))
        # Colour comes later than shape, so that the network has to take it from the clause.
        pale = torch.lerp(real.mean(1, keepdim=True), real, (2 * jitter * progress.sqrt() - 0.5).clamp(0, 1))
        faded = torch.lerp(fresh, pale, progress)
        slope = _TIME_CONSTANTS / chains.steps / chains.step_size
        return losses.restoring(self.network.given(clauses[: chains.count]), real, faded, slope)

    def _chain_starts(self, torch_rng: RandomGenerator) -> Tensor:
        chains = self._settings.chains
        fresh = chains.fresh(chains.count, self.network.mean_image, torch_rng)
        if chains.fresh_share == 1:
            return fresh
        replayed = self._settings.augmentation(self.replay.draw(chains.count, torch_rng), torch_rng)
        is_fresh = torch_rng.uniform((chains.count, 1, 1, 1)) < chains.fresh_share
        return torch.where(is_fresh | self.replay.is_empty, fresh, replayed)

    def _shifted(self, images: Tensor, rows: list[_Row]) -> Tensor:
        reach, size = self._settings.shift, self._settings.image_size
        padded = functional.pad(images, (reach,) * 4, "replicate")
        corners = ((rng.randint(0, 2 * reach), rng.randint(0, 2 * reach)) for _, rng in rows)
        return torch.stack(
            [image[:, y : y + size, x : x + size] for image, (y, x) in zip(padded, corners, strict=True)]
        )
