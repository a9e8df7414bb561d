"""Algorithm 1: one step of training."""

import random

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import parametrize

from datagen.core.vocabulary import Vocabulary
from relmodel.energy import losses
from relmodel.energy.langevin import Langevin
from relmodel.energy.network import Energy, EnergyNetwork
from relmodel.energy.replay import ReplayBuffer
from relmodel.energy.settings import EnergySettings
from relmodel.training.batches import Batch, Batches
from relmodel.training.clauses import Term, is_true
from relmodel.training.devices import fast_precision
from relmodel.training.learner import Learner
from relmodel.training.randomness import Draws

_NEIGHBOURS = 100  # Buffer images among which the entropy term looks for the nearest.
_SCENES_IN_MEAN = 1000
_BOWL_LENGTHS = 4  # In the restoring term's bowl, a chain ends exp(-4) of the way from a real image.


class EnergyLearner(Learner):
    network: EnergyNetwork

    def __init__(self, settings: EnergySettings, vocabulary: Vocabulary, device: torch.device) -> None:
        super().__init__()
        self._settings, self._device = settings, device
        self._langevin = Langevin(settings.chains.step_size, settings.chains.noise, settings.chains.step_limit)
        self.network = settings.new_network(vocabulary)
        self.replay = ReplayBuffer(settings.chains.replay_size, settings.image_size)
        self.to(device)
        self.optimizers = [torch.optim.Adam(self.network.parameters(), settings.learning_rate, settings.betas)]

    def prepare(self, batches: Batches) -> None:
        self.network.mean_image.copy_(batches.take(0, _SCENES_IN_MEAN).images.mean(0))

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        rng, draws = random.Random(seed), Draws(seed, self._device)
        images = self._shifted(batch.images, rng).to(self._device)
        noisy = (images + self._settings.data_noise * draws.normal(images.shape)).clamp(0, 1)
        clauses = [self.network.encoder.true_term(scene, self._settings.dropout, rng) for scene in batch.scenes]
        with parametrize.cached(), fast_precision(self._device):
            terms = self._terms(noisy, batch, clauses, rng, draws)
            if self._settings.loss.restoring:
                terms["restoring"] = self._restore(images, clauses, draws)
        weights = {"contrastive": 1.0, **vars(self._settings.loss)}
        loss = torch.stack([weights[name] * term for name, term in terms.items() if name in weights]).sum()

        (optimizer,) = self.optimizers
        optimizer.zero_grad()
        loss.backward()
        length = torch.nn.utils.clip_grad_norm_(self.network.parameters(), self._settings.gradient_limit)
        optimizer.step()
        return {name: value.item() for name, value in {"loss": loss, "gradient": length, **terms}.items()}

    def _terms(
        self, images: Tensor, batch: Batch, clauses: list[Term], rng: random.Random, draws: Draws
    ) -> dict[str, Tensor]:
        count = self._settings.chains.count
        if not self._settings.loss.ranking:
            energy = self.network.given(clauses[:count])
            return self._contrast(energy, energy(images[:count]), draws)
        real, ranking = self._rank(images, batch, clauses, rng)
        if rng.random() >= self._settings.chains.share:
            return {"ranking": ranking}
        return {"ranking": ranking} | self._contrast(self.network.given(clauses[:count]), real[:count], draws)

    def _contrast(self, energy: Energy, real: Tensor, draws: Draws) -> dict[str, Tensor]:
        """The paper's terms, from the energies of real images and from chains under the same clauses."""
        weights, terms = self._settings.loss, {}
        chains = self._langevin.run(energy, self._starts(draws), self._settings.chains.steps - 1, draws)
        samples = self._langevin.step(energy, chains, draws, differentiable=bool(weights.kl or weights.entropy))
        detached = samples.detach().requires_grad_(bool(weights.kl))
        sampled = energy(detached)
        terms["contrastive"] = losses.contrastive_divergence(real, sampled, weights.squares)
        if weights.kl:
            terms["kl"] = losses.energy_under_frozen_weights(sampled, detached, samples)
        if weights.entropy and self.replay.held:
            terms["entropy"] = losses.negative_entropy(samples, self.replay.draw(_NEIGHBOURS, draws))
        self.replay.add(samples)
        return terms | {"real_energy": real.mean(), "sample_energy": sampled.mean()}

    def _rank(self, images: Tensor, batch: Batch, clauses: list[Term], rng: random.Random) -> tuple[Tensor, Tensor]:
        """The energies of the true clauses, and the ranking term."""
        rows = [[true, *self.network.encoder.rivals(true, clauses, rng)] for true in clauses]
        also_true = [
            [False, *(is_true(rival, scene) for rival in row[1:])]
            for row, scene in zip(rows, batch.scenes, strict=True)
        ]
        energy = self.network.given([clause for row in rows for clause in row])
        energies = energy(images.repeat_interleave(len(rows[0]), 0)).view(len(rows), -1)
        return energies[:, 0], losses.ranking(energies, torch.tensor(also_true, device=self._device))

    def _restore(self, images: Tensor, clauses: list[Term], draws: Draws) -> Tensor:
        chains = self._settings.chains
        real, fresh = images[: chains.count], chains.fresh(chains.count, self.network.mean_image, draws)
        progress, luck = draws.uniform((2, chains.count, 1, 1, 1))
        # Colour comes later than shape, so that the network has to take it from the clause.
        pale = torch.lerp(real.mean(1, keepdim=True), real, (2 * luck * progress.sqrt() - 0.5).clamp(0, 1))
        faded = torch.lerp(fresh, pale, progress)
        slope = _BOWL_LENGTHS / chains.steps / chains.step_size
        return losses.restoring(self.network.given(clauses[: chains.count]), real, faded, slope)

    def _starts(self, draws: Draws) -> Tensor:
        chains = self._settings.chains
        fresh = chains.fresh(chains.count, self.network.mean_image, draws)
        if not self.replay.held:
            return fresh
        replayed = self._settings.augmentation(self.replay.draw(chains.count, draws), draws)
        return torch.where(draws.uniform((chains.count, 1, 1, 1)) < chains.fresh_share, fresh, replayed)

    def _shifted(self, images: Tensor, rng: random.Random) -> Tensor:
        reach, size = self._settings.shift, self._settings.image_size
        padded = functional.pad(images, (reach,) * 4, "replicate")
        corners = ((rng.randint(0, 2 * reach), rng.randint(0, 2 * reach)) for _ in images)
        return torch.stack(
            [image[:, y : y + size, x : x + size] for image, (y, x) in zip(padded, corners, strict=True)]
        )
