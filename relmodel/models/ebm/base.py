"""What both energy models over pixels share: a description is a sum over its terms, and pictures are rescaled."""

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
from relmodel.core.edits import Changes, Removals, plain_description
from relmodel.core.model import Match, Picture, ranked, require_candidates, some_pictures, to_pixels
from relmodel.core.randomness import MAX_SEED, PerSampleGenerator, RandomGenerator
from relmodel.core.sampler import Sampler
from relmodel.models.ebm.denoising.network import DenoisingNetwork
from relmodel.models.ebm.network import EnergyNetwork
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training.batches import to_images, to_picture
from relmodel.training.clauses import Term

_PIXELS_PER_PASS = {"cpu": 2**18, "cuda": 2**19}


class PixelEnergyModel(Sampler):
    """Images are (images, 3, side, side), from 0 to 1. A sampler calls `tick` after each of its steps."""

    network: EnergyNetwork | DenoisingNetwork
    _generating_steps: int
    _editing_steps: int

    def __init__(
        self,
        network: EnergyNetwork | DenoisingNetwork,
        settings: EnergySettings,
        vocabulary: Vocabulary,
        picture_size: tuple[int, int],
        device: torch.device,
    ) -> None:
        self.vocabulary = None if settings.encoder == "clip-sentence" else vocabulary
        self.network = network
        self.network.to(device).eval().requires_grad_(False)
        self._settings, self._picture_size, self._device = settings, picture_size, device
        self._per_pass = max(1, _PIXELS_PER_PASS.get(device.type, _PIXELS_PER_PASS["cpu"]) // settings.image_size**2)

    def read(self, text: str) -> Description | str:
        return self.network.encoder.read(text)

    def sample(self, description: str, seeds: Sequence[int], progress: Progress = unwatched) -> np.ndarray:
        terms = self._possible_terms(description)
        at_once = max(1, self._per_pass // len(terms))
        tick = _ticker(progress, math.ceil(len(seeds) / at_once) * self._generating_steps)
        pictures = []
        for first in range(0, len(seeds), at_once):
            some = seeds[first : first + at_once]
            images = self._generated(terms, len(some), PerSampleGenerator(some, self._device), tick)
            pictures += [resize(picture, self._picture_size) for picture in to_picture(images)]
        return np.stack(pictures)

    def edit(
        self,
        image: Picture,
        description: str | None = None,
        seed: int = 0,
        *,
        remove: Removals = (),
        change: Changes = (),
        progress: Progress = unwatched,
    ) -> np.ndarray:
        description = plain_description(description, remove, change)
        require_range("--seed", seed, 0, MAX_SEED)
        pixels, terms = to_pixels(image), self._possible_terms(description)
        before, rng = self._to_images([pixels]), PerSampleGenerator([seed], self._device)
        after = self._edited(terms, before, rng, _ticker(progress, self._editing_steps))
        # Only the change is rescaled, so the picture keeps detail that the network is too small to see.
        difference = functional.interpolate((after - before).cpu(), pixels.shape[:2], mode="bicubic")[0]
        return to_picture(torch.from_numpy(pixels).permute(2, 0, 1) / 255 + difference)

    def energy(self, images: Picture | Sequence[Picture], description: str) -> np.ndarray:
        terms = self.network.encoder.terms(self.read(description))
        return self._energies(self._to_images(some_pictures(images)), terms).sum(1)

    def retrieve(self, image: Picture, descriptions: Sequence[str]) -> list[Match]:
        """Algorithm 4. Each distinct term is scored once."""
        require_candidates(descriptions)
        stated = [self.network.encoder.terms(self.read(text)) for text in descriptions]
        terms = list(dict.fromkeys(term for each in stated for term in each))
        energies = dict(zip(terms, self._energies(self._to_images([to_pixels(image)]), terms)[0].tolist(), strict=True))
        return ranked(descriptions, [math.fsum(energies[term] for term in each) for each in stated])

    def _generated(self, terms: list[Term], count: int, rng: RandomGenerator, tick: Callable[[], None]) -> Tensor:
        raise NotImplementedError

    def _edited(self, terms: list[Term], images: Tensor, rng: RandomGenerator, tick: Callable[[], None]) -> Tensor:
        raise NotImplementedError

    def _pass_energies(self, images: Tensor, terms: list[Term]) -> Tensor:
        """(images * terms,): of every image under every term, in one pass."""
        raise NotImplementedError

    def _possible_terms(self, text: str) -> list[Term]:
        return self.network.encoder.terms(self._possible(text))

    def _to_images(self, pictures: Sequence[np.ndarray]) -> Tensor:
        side = self._settings.image_size
        return to_images([resize(pixels, (side, side)) for pixels in pictures], self._device)

    def _energies(self, images: Tensor, terms: list[Term]) -> np.ndarray:
        """(images, terms), in full precision so that close candidates do not tie."""
        columns = []
        with torch.no_grad(), parametrize.cached():
            for first in range(0, len(terms), self._per_pass):
                some = terms[first : first + self._per_pass]
                energies = [self._pass_energies(part, some) for part in images.split(self._per_pass // len(some))]
                columns.append(torch.cat(energies).view(len(images), -1))
        return torch.cat(columns, 1).cpu().numpy().astype(np.float64)


def _ticker(progress: Progress, total: int) -> Callable[[], None]:
    done = itertools.count(1)
    return lambda: progress(next(done), total)
