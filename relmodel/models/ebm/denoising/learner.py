"""One step of training: denoising score matching, and the likelihood of single relations in the same noised images."""

import random
from collections.abc import Sequence

import torch

from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels
from relmodel.core.devices import fast_precision
from relmodel.core.randomness import RandomGenerator
from relmodel.models.ebm.denoising.features import TermFeatures
from relmodel.models.ebm.denoising.network import DenoisingNetwork
from relmodel.models.ebm.denoising.unet import SIGMA_DATA
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training.batches import Batch, Batches
from relmodel.training.optimizer import OptimizerSettings, OptimizingLearner

_SCENES_IN_MEDIAN = 1000
_SIGMA_RANGE = (0.02, 6.0)
_ERROR_SCALE = 200  # It brings the weighted squared error to the order of 1.


class DenoisingLearner(OptimizingLearner):
    network: DenoisingNetwork

    def __init__(self, settings: EnergySettings, vocabulary: Vocabulary, device: torch.device) -> None:
        assert settings.denoising
        optimizer = OptimizerSettings(
            learning_rate=settings.learning_rate,
            matrix_rate=settings.denoising.matrix_rate,
            settling_steps=settings.denoising.settling_steps,
            gradient_limit=settings.gradient_limit,
        )
        super().__init__(settings.new_denoising_network(vocabulary), optimizer, device)
        self._settings, self._dropout, self._device = settings.denoising, settings.dropout, device

    def prepare(self, batches: Batches) -> None:
        network, energy = self.network, self.network.energy
        images = batches.take(0, _SCENES_IN_MEDIAN).images(torch.device("cpu"))
        network.median_image.copy_(images.median(0).values)
        network.contrast.copy_((images.var(0, correction=0).mean().sqrt() / SIGMA_DATA).clamp(min=1))
        reference = self._true_terms(batches.labels(0, len(energy.reference_phrases)), 1, random.Random(0))
        energy.reference_phrases.copy_(reference.phrases)
        energy.reference_predicates.copy_(reference.predicates)

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        settings, network, rng = self._settings, self.network, RandomGenerator(seed, self._device)
        images = batch.images(self._device) - network.median_image
        log_sigmas = settings.log_sigma_mean + settings.log_sigma_deviation * rng.normal((len(images),))
        sigmas = log_sigmas.exp().clamp(*_SIGMA_RANGE) * network.contrast
        noised = images + sigmas[:, None, None, None] * rng.normal(images.shape)
        terms = self._true_terms(batch.scenes, settings.relations, random.Random(seed))
        firsts = slice(None, None, settings.relations)
        is_told = rng.uniform((len(images), 1, 1, 1)) >= settings.unconditional_share

        with fast_precision(self._device):
            encoding = network.denoiser.encode(noised, sigmas)
            relations = network.energy(encoding.cells, terms, reference=terms.rows(firsts))
            conditions = network.conditions(relations.attention[firsts] * is_told, terms.rows(firsts))
            denoised = network.denoiser.decode(encoding, conditions)
        # The error grows about as sigma does, up to 1, so this weight gives all levels a like share.
        errors = (denoised - images).square().mean((1, 2, 3)) * (1 + sigmas**-2).sqrt()
        return self.optimize(
            {
                "score_matching": _ERROR_SCALE * errors.mean() / network.contrast,
                "relation_energy": settings.likelihood_weight * relations.energies.mean(),
            }
        )

    def _true_terms(self, scenes: Sequence[Labels], count: int, rng: random.Random) -> TermFeatures:
        """`count` for each scene, each drawn on its own."""
        encoder = self.network.encoder
        terms = [encoder.true_term(scene, self._dropout, rng) for scene in scenes for _ in range(count)]
        return encoder.features(terms, self._device)
