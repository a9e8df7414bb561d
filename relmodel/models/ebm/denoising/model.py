"""Generating, editing and retrieving with a network that has trained by denoising."""

from collections.abc import Callable

import torch
from torch import Tensor

from datagen.core.vocabulary import Vocabulary
from relmodel.core.randomness import RandomGenerator
from relmodel.models.ebm.base import PixelEnergyModel
from relmodel.models.ebm.denoising.network import DenoisingNetwork
from relmodel.models.ebm.denoising.sampler import CLEAN_SIGMA, DiffusionSampler
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training.clauses import Term


class DenoisingModel(PixelEnergyModel):
    network: DenoisingNetwork

    def __init__(
        self, settings: EnergySettings, vocabulary: Vocabulary, picture_size: tuple[int, int], device: torch.device
    ) -> None:
        super().__init__(settings.new_denoising_network(vocabulary), settings, vocabulary, picture_size, device)
        self._generating_steps = self._editing_steps = settings.diffusion.steps

    def _generated(self, terms: list[Term], count: int, rng: RandomGenerator, tick: Callable[[], None]) -> Tensor:
        return self._sampler(terms).generate(count, rng, tick) + self.network.median_image

    def _edited(self, terms: list[Term], images: Tensor, rng: RandomGenerator, tick: Callable[[], None]) -> Tensor:
        return self._sampler(terms).edit(images - self.network.median_image, rng, tick) + self.network.median_image

    def _pass_energies(self, images: Tensor, terms: list[Term]) -> Tensor:
        network = self.network
        encoding = network.denoiser.encode(images - network.median_image, images.new_full((len(images),), CLEAN_SIGMA))
        features = network.encoder.features(terms, self._device).repeated(len(images))
        return network.energy(encoding.cells, features).energies

    def _sampler(self, terms: list[Term]) -> DiffusionSampler:
        features = self.network.encoder.features(terms, self._device)
        return DiffusionSampler(self.network, self._settings.diffusion, features)
