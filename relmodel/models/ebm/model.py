"""The paper's Algorithms 2 and 3: generating and editing by Langevin dynamics on the summed energies."""

from collections.abc import Callable

import torch
from torch import Tensor

from datagen.core.vocabulary import Vocabulary
from relmodel.core.randomness import RandomGenerator
from relmodel.models.ebm.base import PixelEnergyModel
from relmodel.models.ebm.frozen import FrozenNetwork
from relmodel.models.ebm.langevin import Langevin
from relmodel.models.ebm.network import EnergyNetwork
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training.clauses import Term


class EnergyModel(PixelEnergyModel):
    network: EnergyNetwork

    def __init__(
        self, settings: EnergySettings, vocabulary: Vocabulary, picture_size: tuple[int, int], device: torch.device
    ) -> None:
        super().__init__(settings.new_network(vocabulary), settings, vocabulary, picture_size, device)
        self._generating_steps, self._editing_steps = settings.sampling.steps, settings.sampling.final_steps
        self._frozen = FrozenNetwork(self.network)

    def _generated(self, terms: list[Term], count: int, rng: RandomGenerator, tick: Callable[[], None]) -> Tensor:
        """Algorithm 2: rounds of augmentation and Langevin steps, and then the final steps."""
        settings = self._settings
        images = settings.chains.fresh(count, self.network.mean_image, rng)
        for _ in range(settings.sampling.rounds):
            images = self._langevin(terms, settings.augmentation(images, rng), settings.sampling.round_steps, rng, tick)
        return self._edited(terms, images, rng, tick)

    def _edited(self, terms: list[Term], images: Tensor, rng: RandomGenerator, tick: Callable[[], None]) -> Tensor:
        """Algorithm 3: the final steps, from the given images."""
        return self._langevin(terms, images, self._settings.sampling.final_steps, rng, tick)

    def _pass_energies(self, images: Tensor, terms: list[Term]) -> Tensor:
        return self.network.given(terms * len(images))(images)

    def _langevin(
        self, terms: list[Term], images: Tensor, steps: int, rng: RandomGenerator, tick: Callable[[], None]
    ) -> Tensor:
        chains = self._settings.chains
        langevin = Langevin(chains.step_size / len(terms), self._settings.sampling.noise, chains.step_limit)
        return langevin.run(self._frozen.given(terms * len(images)), images, steps, rng, tick)
