"""Generating, editing and retrieving with a trained network."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from datagen.core.errors import require, require_range
from datagen.core.pictures import resize
from datagen.core.progress import Progress, unwatched
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description
from datagen.language.logic import require_possible
from datagen.language.parser import parse
from relmodel.core.model import Match, Picture, ranked, require_candidates, some_pictures, to_pixels
from relmodel.core.randomness import MAX_SEED, PerSampleGenerator
from relmodel.core.sampler import Sampler
from relmodel.models.grounded.editing import plan_move
from relmodel.models.grounded.explanation import drawn_findings
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.planner import Planner
from relmodel.models.grounded.retouching import repainted
from relmodel.models.grounded.settings import GroundedSettings
from relmodel.models.grounded.sighting import Sighting
from relmodel.training.batches import to_images, to_picture

_PICTURES_PER_PASS, _PICTURES_PER_GPU_PASS = 16, 128


class GroundedModel(Sampler):
    network: GroundedNetwork
    vocabulary: Vocabulary

    def __init__(
        self, settings: GroundedSettings, vocabulary: Vocabulary, picture_size: tuple[int, int], device: torch.device
    ) -> None:
        self.vocabulary = vocabulary
        self.network = GroundedNetwork(settings, vocabulary).to(device).eval().requires_grad_(False)
        self._settings, self._picture_size, self._device = settings, picture_size, device

    def read(self, text: str) -> Description:
        reader = self.network.reader
        return parse(reader.in_known_words(text) if reader else text, self.vocabulary)

    def sample(self, description: str, seeds: Sequence[int], progress: Progress = unwatched) -> np.ndarray:
        meaning, pictures = self._attainable(description), []
        at_once = _PICTURES_PER_GPU_PASS if self._device.type == "cuda" else _PICTURES_PER_PASS
        for first in range(0, len(seeds), at_once):
            progress(first, len(seeds))
            some = seeds[first : first + at_once]
            rng = PerSampleGenerator(some, self._device)
            *_, images = self._painting(self._plans(meaning, len(some), rng)[-1], rng)
            pictures.append(self._pictures(images))
        return np.concatenate(pictures)

    def film(self, description: str, seeds: Sequence[int]) -> list[np.ndarray]:
        rng, space = PerSampleGenerator(seeds, self._device), self.network.repertoire.space
        plans = self._plans(self._attainable(description), len(seeds), rng)
        sketches = [self.network.painter.sketcher(plan, space).image for plan in plans]
        return [self._pictures(images) for images in (*sketches, *self._painting(plans[-1], rng))]

    def edit(self, image: Picture, description: str, seed: int = 0, *, progress: Progress = unwatched) -> np.ndarray:
        require_range("--seed", seed, 0, MAX_SEED)
        pixels, meaning, rng = to_pixels(image), self._attainable(description), PerSampleGenerator([seed], self._device)
        move = plan_move(self._sighting(pixels), meaning, self._settings.planner, rng)
        if not move.before.present.all():
            self._require_room(move.after.present.shape[1], "With those that the picture lacks, this makes")
        painted, share = repainted(self.network, self._image(pixels), move, rng)
        size = (pixels.shape[1], pixels.shape[0])
        painted_pixels, shares = (resize(to_picture(each[0].expand(3, -1, -1)), size) for each in (painted, share))
        return np.array(Image.composite(*map(Image.fromarray, (painted_pixels, pixels, shares[..., 0]))))

    def energy(self, images: Picture | Sequence[Picture], description: str) -> np.ndarray:
        clauses = self.read(description).clauses
        return np.array([self._sighting(pixels).energies([clauses])[0] for pixels in some_pictures(images)])

    def retrieve(self, image: Picture, descriptions: Sequence[str]) -> list[Match]:
        require_candidates(descriptions)
        stated = [self.read(text).clauses for text in descriptions]
        return ranked(descriptions, self._sighting(to_pixels(image)).energies(stated))

    def explain(self, image: Picture, description: str) -> np.ndarray:
        pixels = to_pixels(image)
        return drawn_findings(pixels, self._sighting(pixels), self.read(description))

    def _attainable(self, text: str) -> Description:
        description = self.read(text)
        require_possible(description)
        self._require_room(len(description.phrases), "This description names")
        return description

    def _require_room(self, count: int, opening: str) -> None:
        most = int(self.network.repertoire.fullest) + self._settings.planner.spare_objects
        require(
            count <= most,
            f"{opening} {count} objects, and this model can place {most} at most. "
            "Name fewer, or train on scenes with more ('relc datagen --objects').",
        )

    def _plans(self, description: Description, count: int, rng: PerSampleGenerator) -> list[Layouts]:
        """The layouts at each level of noise, along the chains that end at the lowest energy."""
        cast, settings = self.network.repertoire.cast(description.phrases, count, rng), self._settings.planner
        planner = Planner(self.network, settings, cast, description, settings.chains)
        course = list(planner.course(rng))
        best = planner.energies(course[-1]).argmin(1) + settings.chains * torch.arange(count, device=self._device)
        return [cast.at(places[best]) for places in course]

    def _painting(self, layouts: Layouts, rng: PerSampleGenerator) -> Iterator[Tensor]:
        painter = self.network.painter
        return painter.course(painter.sketcher(layouts, self.network.repertoire.space), rng)

    def _pictures(self, images: Tensor) -> np.ndarray:
        return np.stack([resize(picture, self._picture_size) for picture in to_picture(images)])

    def _image(self, pixels: np.ndarray) -> Tensor:
        return to_images([resize(pixels, (self._settings.image_size,) * 2)], self._device)

    def _sighting(self, pixels: np.ndarray) -> Sighting:
        perception = self.network.perception
        presence, features = perception(perception.fitting(self._image(pixels)))
        return Sighting.of(self.network, presence[0], features[0])
