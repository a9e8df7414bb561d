"""Generating and editing with a trained baseline."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from datagen.core.errors import require_range
from datagen.core.pictures import resize
from datagen.core.progress import Progress, unwatched
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description
from relmodel.core.edits import Changes, Removals, plain_description
from relmodel.core.model import Picture, to_pixels
from relmodel.core.randomness import MAX_SEED, PerSampleGenerator
from relmodel.core.sampler import Sampler
from relmodel.models.gan.network import GanNetwork
from relmodel.models.gan.settings import GanSettings, SentenceSettings
from relmodel.training.batches import to_images, to_picture

_PICTURES_PER_PASS = 16


class GanModel(Sampler):
    network: GanNetwork

    def __init__(
        self, settings: GanSettings, vocabulary: Vocabulary, picture_size: tuple[int, int], device: torch.device
    ) -> None:
        self.vocabulary = None if isinstance(settings, SentenceSettings) else vocabulary
        self.network = GanNetwork(settings, vocabulary).to(device).eval().requires_grad_(False)
        self._settings, self._picture_size, self._device = settings, picture_size, device

    def read(self, text: str) -> Description | str:
        return self.network.condition.read(text)

    def sample(self, description: str, seeds: Sequence[int], progress: Progress = unwatched) -> np.ndarray:
        meaning, pictures = self._possible(description), []
        for first in range(0, len(seeds), _PICTURES_PER_PASS):
            progress(first, len(seeds))
            images = self._generated(meaning, *self._latents(seeds[first : first + _PICTURES_PER_PASS]))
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
        """Finds the latent code and the condition that draw the picture best, and keeps the code."""
        description = plain_description(description, remove, change)
        require_range("--seed", seed, 0, MAX_SEED)
        pixels, meaning, (codes, noises) = to_pixels(image), self._possible(description), self._latents([seed])
        wanted = self.network.scaled(to_images([resize(pixels, (self._settings.image_size,) * 2)], self._device))
        conditions = codes.new_zeros(1, self.network.condition.width)
        codes, _ = self._optimized(
            [codes, conditions], lambda z, c: _multiscale_error(self._synthesized(z, c, noises), wanted)
        )
        return resize(to_picture(self._generated(meaning, codes, noises)[0]), (pixels.shape[1], pixels.shape[0]))

    def _latents(self, seeds: Sequence[int]) -> tuple[Tensor, list[Tensor]]:
        rng = PerSampleGenerator(seeds, self._device)
        return rng.normal((len(seeds), self._settings.latent_width)), self.network.generator.noises(len(seeds), rng)

    def _generated(self, meaning: Description | str, codes: Tensor, noises: list[Tensor]) -> Tensor:
        conditions = self.network.condition([meaning]).expand(len(codes), -1)
        if (classifier := self.network.classifier) and isinstance(meaning, Description):
            clauses = [*dict.fromkeys(meaning.clauses)] * len(codes)

            def classifier_loss(codes: Tensor) -> Tensor:
                return functional.softplus(-classifier(self._synthesized(codes, conditions, noises), clauses)).sum()

            (codes,) = self._optimized([codes], classifier_loss)
        return self.network.unscaled(self._synthesized(codes, conditions, noises))

    def _synthesized(self, codes: Tensor, conditions: Tensor, noises: list[Tensor]) -> Tensor:
        return self.network.generator(self.network.generator.styles(codes, conditions), noises)

    @torch.enable_grad()
    def _optimized(self, starts: list[Tensor], loss: Callable[..., Tensor]) -> list[Tensor]:
        free = [each.clone().requires_grad_() for each in starts]
        optimizer = torch.optim.Adam(free, self._settings.search.rate)
        for _ in range(self._settings.search.steps):
            optimizer.zero_grad()
            loss(*free).backward()
            optimizer.step()
        return [each.detach() for each in free]


def _multiscale_error(images: Tensor, wanted: Tensor) -> Tensor:
    """The squared error, also at coarser scales, where an object that is misplaced still overlaps its place."""
    return torch.stack([functional.avg_pool2d(images - wanted, side).square().mean() for side in (1, 2, 4, 8)]).sum()
