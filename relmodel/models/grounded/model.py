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
from datagen.language.logic import possible_alternatives
from datagen.language.parser import parse
from relmodel.core.model import Match, Picture, ranked, require_candidates, some_pictures, to_pixels
from relmodel.core.randomness import MAX_SEED, PerSampleGenerator, mixed_seed
from relmodel.core.sampler import Sampler
from relmodel.models.grounded.detections import Detections
from relmodel.models.grounded.editing import plan_edit
from relmodel.models.grounded.explanation import draw_grounding, draw_objects
from relmodel.models.grounded.inpainting import inpaint
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.planner import Planner
from relmodel.models.grounded.settings import GroundedSettings
from relmodel.training.batches import to_images, to_picture

_PICTURES_PER_PASS, _PICTURES_PER_GPU_PASS = 16, 128
_HOLDING_ENERGY, _FAILING_ENERGY = 0.5, 1.2  # Of one statement. Its probability is then above 0.6, or below 0.3.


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
        return self.sample_each([description] * len(seeds), seeds, progress)

    def sample_each(
        self, descriptions: Sequence[str], seeds: Sequence[int], progress: Progress = unwatched
    ) -> np.ndarray:
        """As `sample`, with a description for each seed. Batches cost far less than single pictures."""
        pictures: dict[int, np.ndarray] = {}
        for chosen, rows, rng in self._passes(descriptions, seeds):
            progress(len(pictures), len(seeds))
            *_, images = self._paint(self._plans(chosen, rng)[-1], rng)
            pictures |= zip(rows, self._pictures(images), strict=True)
        return np.stack([pictures[row] for row in range(len(seeds))])

    def film(self, description: str, seeds: Sequence[int]) -> list[np.ndarray]:
        films: dict[int, np.ndarray] = {}
        for chosen, rows, rng in self._passes([description] * len(seeds), seeds):
            plans = self._plans(chosen, rng)
            sketches = [self.network.painter.sketcher(plan, self.network.space).image for plan in plans]
            frames = [self._pictures(images) for images in (*sketches, *self._paint(plans[-1], rng))]
            films |= zip(rows, np.stack(frames, 1), strict=True)
        return list(np.stack([films[row] for row in range(len(seeds))], 1))

    def edit(self, image: Picture, description: str, seed: int = 0, *, progress: Progress = unwatched) -> np.ndarray:
        require_range("--seed", seed, 0, MAX_SEED)
        pixels, rng = to_pixels(image), PerSampleGenerator([seed], self._device)
        alternatives, detections = self._alternatives(description), self._detect(pixels)
        nearest = min(alternatives, key=detections.energy)
        if max(detections.ground(nearest).energies) < _HOLDING_ENERGY:
            return pixels
        edit = plan_edit(detections, nearest, self._settings.planner, rng)
        if not edit.before.present.all():
            self._require_room(edit.after.present.shape[1], "With those that the picture lacks, this makes")
        painted, share = inpaint(self.network, self._image(pixels), edit, rng)
        size = (pixels.shape[1], pixels.shape[0])
        painted_pixels, shares = (resize(to_picture(each[0].expand(3, -1, -1)), size) for each in (painted, share))
        return np.array(Image.composite(*map(Image.fromarray, (painted_pixels, pixels, shares[..., 0]))))

    def energy(self, images: Picture | Sequence[Picture], description: str) -> np.ndarray:
        meaning = self.read(description)
        return np.array([self._detect(pixels).energy(meaning) for pixels in some_pictures(images)])

    def retrieve(self, image: Picture, descriptions: Sequence[str]) -> list[Match]:
        require_candidates(descriptions)
        meanings, detections = list(map(self.read, descriptions)), self._detect(to_pixels(image))
        return ranked(descriptions, list(map(detections.energy, meanings)))

    def explain(self, image: Picture, description: str) -> np.ndarray:
        pixels = to_pixels(image)
        return draw_grounding(pixels, self._detect(pixels), self.read(description))

    def check(self, image: Picture, description: str) -> list[str]:
        chosen, _, energies = self._detect(to_pixels(image)).ground(self.read(description))
        failing = (clause for clause, energy in zip(chosen.clauses, energies, strict=True) if energy > _FAILING_ENERGY)
        return list(dict.fromkeys(str(clause.described(self.vocabulary)) for clause in failing))

    def draw_detections(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        return draw_objects(pictures, list(map(self._detect, pictures)), self.vocabulary)

    def _alternatives(self, text: str) -> tuple[Description, ...]:
        """Those of the description's alternatives that can hold. It refuses one with too many objects."""
        alternatives = possible_alternatives(self.read(text))
        self._require_room(max(len(each.phrases) for each in alternatives), "This description names")
        return alternatives

    def _passes(
        self, texts: Sequence[str], seeds: Sequence[int]
    ) -> Iterator[tuple[list[Description], list[int], PerSampleGenerator]]:
        """Batches of rows that have as many objects. "Or" is a mixture, so each seed first draws one alternative."""
        options = {text: self._alternatives(text) for text in dict.fromkeys(texts)}
        chosen = [
            options[text][mixed_seed(seed, 1) % len(options[text])] for text, seed in zip(texts, seeds, strict=True)
        ]
        at_once = _PICTURES_PER_GPU_PASS if self._device.type == "cuda" else _PICTURES_PER_PASS
        for count in sorted({len(each.phrases) for each in chosen}):
            alike = [row for row, each in enumerate(chosen) if len(each.phrases) == count]
            for first in range(0, len(alike), at_once):
                rows = alike[first : first + at_once]
                yield (
                    [chosen[row] for row in rows],
                    rows,
                    PerSampleGenerator([seeds[row] for row in rows], self._device),
                )

    def _require_room(self, count: int, opening: str) -> None:
        most = int(self.network.prior.fullest) + self._settings.planner.spare_objects
        require(
            count <= most,
            f"{opening} {count} objects, and this model can place {most} at most. "
            "Name fewer, or train on scenes with more ('relc datagen --objects').",
        )

    def _plans(self, descriptions: Sequence[Description], rng: PerSampleGenerator) -> list[Layouts]:
        """The layouts at each level of noise, along the chains that end at the lowest energy."""
        layouts, settings = (
            self.network.prior.sample([each.phrases for each in descriptions], rng),
            self._settings.planner,
        )
        planner = Planner(self.network, settings, layouts, descriptions, settings.chains)
        trajectory = list(planner.trajectory(rng))
        best = planner.energies(trajectory[-1]).argmin(1) + settings.chains * torch.arange(
            len(layouts), device=self._device
        )
        return [layouts.at(places[best]) for places in trajectory]

    def _paint(self, layouts: Layouts, rng: PerSampleGenerator) -> Iterator[Tensor]:
        painter = self.network.painter
        return painter.trajectory(painter.sketcher(layouts, self.network.space), rng)

    def _pictures(self, images: Tensor) -> np.ndarray:
        return np.stack([resize(picture, self._picture_size) for picture in to_picture(images)])

    def _image(self, pixels: np.ndarray) -> Tensor:
        return to_images([resize(pixels, (self._settings.image_size,) * 2)], self._device)

    def _detect(self, pixels: np.ndarray) -> Detections:
        return Detections.of(self.network, self._image(pixels))
