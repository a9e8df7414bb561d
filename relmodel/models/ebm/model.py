"""Algorithms 2 to 4: generating, editing and retrieving with a trained network."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import parametrize

from datagen.core.errors import require_range
from datagen.core.pictures import resize
from datagen.core.progress import Progress, unwatched
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description
from relmodel.core.model import Match, Picture, ranked, require_candidates, some_pictures, to_pixels
from relmodel.core.randomness import MAX_SEED, PerSampleGenerator, RandomGenerator
from relmodel.core.sampler import Sampler
from relmodel.models.ebm.frozen import FrozenNetwork
from relmodel.models.ebm.langevin import Langevin
from relmodel.models.ebm.network import EnergyNetwork
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training.batches import to_images, to_picture
from relmodel.training.clauses import Term

_PIXELS_PER_PASS = {"cpu": 2**18, "cuda": 2**19}


class EnergyModel(Sampler):
    network: EnergyNetwork

    def __init__(
        self, settings: EnergySettings, vocabulary: Vocabulary, picture_size: tuple[int, int], device: torch.device
    ) -> None:
        self.vocabulary = None if settings.encoder == "clip-sentence" else vocabulary
        self.network = settings.new_network(vocabulary)
        self.network.to(device).eval().requires_grad_(False)
        self._settings, self._picture_size, self._device = settings, picture_size, device
        self._per_pass = max(1, _PIXELS_PER_PASS.get(device.type, _PIXELS_PER_PASS["cpu"]) // settings.image_size**2)
        self._frozen = FrozenNetwork(self.network)

    def read(self, text: str) -> Description | str:
        return self.network.encoder.read(text)

    def sample(self, description: str, seeds: Sequence[int], progress: Progress = unwatched) -> np.ndarray:
        clauses, sampling = self._attainable(description), self._settings.sampling
        at_once = max(1, self._per_pass // len(clauses))
        tick = _ticker(progress, math.ceil(len(seeds) / at_once) * sampling.steps)
        pictures = []
        for first in range(0, len(seeds), at_once):
            some = seeds[first : first + at_once]
            rng = PerSampleGenerator(some, self._device)
            images = self._settings.chains.fresh(len(some), self.network.mean_image, rng)
            for _ in range(sampling.rounds):
                images = self._descend(
                    clauses, self._settings.augmentation(images, rng), sampling.round_steps, rng, tick
                )
            images = self._descend(clauses, images, sampling.final_steps, rng, tick)
            pictures += [resize(picture, self._picture_size) for picture in to_picture(images)]
        return np.stack(pictures)

    def edit(self, image: Picture, description: str, seed: int = 0, *, progress: Progress = unwatched) -> np.ndarray:
        require_range("--seed", seed, 0, MAX_SEED)
        pixels, clauses, steps = to_pixels(image), self._attainable(description), self._settings.sampling.final_steps
        before = self._seen([pixels])
        after = self._descend(
            clauses, before, steps, PerSampleGenerator([seed], self._device), _ticker(progress, steps)
        )
        # Only the change is rescaled, so the picture keeps detail that the network is too small to see.
        change = functional.interpolate((after - before).cpu(), pixels.shape[:2], mode="bicubic")[0]
        return to_picture(torch.from_numpy(pixels).permute(2, 0, 1) / 255 + change)

    def energy(self, images: Picture | Sequence[Picture], description: str) -> np.ndarray:
        clauses = self.network.encoder.terms(self.read(description))
        return self._energies(self._seen(some_pictures(images)), clauses).sum(1)

    def retrieve(self, image: Picture, descriptions: Sequence[str]) -> list[Match]:
        require_candidates(descriptions)
        stated = [self.network.encoder.terms(self.read(text)) for text in descriptions]
        clauses = list(dict.fromkeys(clause for each in stated for clause in each))
        energies = dict(zip(clauses, self._energies(self._seen([to_pixels(image)]), clauses)[0].tolist(), strict=True))
        return ranked(descriptions, [math.fsum(energies[clause] for clause in each) for each in stated])

    def _attainable(self, text: str) -> list[Term]:
        return self.network.encoder.terms(self._possible(text))

    def _seen(self, pictures: Sequence[np.ndarray]) -> Tensor:
        side = self._settings.image_size
        return to_images([resize(pixels, (side, side)) for pixels in pictures], self._device)

    def _descend(
        self, clauses: list[Term], images: Tensor, steps: int, rng: RandomGenerator, tick: Callable[[], None]
    ) -> Tensor:
        chains = self._settings.chains
        langevin = Langevin(chains.step_size / len(clauses), self._settings.sampling.noise, chains.step_limit)
        return langevin.run(self._frozen.given(clauses * len(images)), images, steps, rng, tick)

    def _energies(self, images: Tensor, clauses: list[Term]) -> np.ndarray:
        """(images, clauses), in full precision so that close candidates do not tie."""
        columns = []
        with torch.no_grad(), parametrize.cached():
            for first in range(0, len(clauses), self._per_pass):
                some = clauses[first : first + self._per_pass]
                parts = images.split(self._per_pass // len(some))
                energies = [self.network.given(some * len(part))(part) for part in parts]
                columns.append(torch.cat(energies).view(len(images), -1))
        return torch.cat(columns, 1).cpu().numpy().astype(np.float64)


def _ticker(progress: Progress, total: int) -> Callable[[], None]:
    done = itertools.count(1)
    return lambda: progress(next(done), total)
