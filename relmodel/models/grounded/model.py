"""Generating, editing and retrieving with a trained network."""

import copy
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from datagen.core.errors import require, require_range
from datagen.core.pictures import resize
from datagen.core.progress import Progress, unwatched
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description
from datagen.language.logic import possible_alternatives
from datagen.language.parser import parse
from relmodel.core.edits import Changes, Removals, read_object_edits, require_request
from relmodel.core.model import Match, Picture, ranked, require_candidates, some_pictures, to_pixels
from relmodel.core.pins import Pin, PinnedAlternative, Pins, pin_alternatives, read_pins
from relmodel.core.randomness import MAX_SEED, PerSampleGenerator, mixed_seed
from relmodel.core.sampler import Sampler, pictures_per_batch
from relmodel.models.grounded.detections import Detections
from relmodel.models.grounded.editing.editor import Editor
from relmodel.models.grounded.explanation import draw_grounding, draw_objects
from relmodel.models.grounded.export import export_layouts
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.lowering import lowered
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.search import search_layouts
from relmodel.models.grounded.settings import GroundedSettings
from relmodel.models.grounded.sketch import Sketch
from relmodel.training.batches import to_images, to_picture

_FAILING_ENERGY = 1.2  # Of one statement. Its probability is then below 0.3.
_PLANS_PER_BATCH, _PAINTINGS_PER_CPU_BATCH = 48, 4  # More paintings would not fit in the cache.
_log = logging.getLogger("relc")


class GroundedModel(Sampler):
    network: GroundedNetwork
    vocabulary: Vocabulary
    runs_in_forks = True  # An evaluation on the CPU gives it a process for each core, and not a thread.

    def __init__(
        self, settings: GroundedSettings, vocabulary: Vocabulary, picture_size: tuple[int, int], device: torch.device
    ) -> None:
        self.vocabulary = vocabulary
        self.network = GroundedNetwork(settings, vocabulary).to(device).eval().requires_grad_(False)
        self._settings, self._picture_size, self._device = settings, picture_size, device
        self._pins: tuple[Pin, ...] = ()

    def read(self, text: str) -> Description:
        reader = self.network.reader
        return parse(reader.in_known_words(text) if reader else text, self.vocabulary)

    def pinned(self, pins: Pins) -> "GroundedModel":
        model = copy.copy(self)
        model._pins = read_pins(pins)
        return model

    def require_drawable(self, description: str) -> None:
        phrases = (phrase for each in self._pinned_alternatives(description) for phrase in each.description.phrases)
        for pair, attribute, seen in filter(None, map(self.network.prior.unseen_combination, dict.fromkeys(phrases))):
            others = (
                f" The {attribute} of a {pair._replace(**{attribute: None})} was {' or '.join(seen)}." if seen else ""
            )
            _log.warning("This model has never seen a %s, and may draw it wrongly.%s", pair, others)

    def sample(self, description: str, seeds: Sequence[int], progress: Progress = unwatched) -> np.ndarray:
        return self.sample_each([description] * len(seeds), seeds, progress)

    def sample_each(
        self, descriptions: Sequence[str], seeds: Sequence[int], progress: Progress = unwatched
    ) -> np.ndarray:
        pictures: dict[int, np.ndarray] = {}
        for chosen, rows, rng in self._passes(descriptions, seeds):
            progress(len(pictures), len(seeds))
            plan = self._plans(chosen, rng)[-1]
            for part in self._paint_batches(len(rows)):
                pictures |= zip(rows[part], self._painted(self._sketch(plan[part]), rng[part]), strict=True)
        return np.stack([pictures[row] for row in range(len(seeds))])

    def sample_with_layouts(
        self, description: str, seeds: Sequence[int], progress: Progress = unwatched
    ) -> tuple[np.ndarray, list[dict[str, Any]]]:
        pictures: dict[int, np.ndarray] = {}
        scenes: dict[int, dict[str, Any]] = {}
        for chosen, rows, rng in self._passes([description] * len(seeds), seeds):
            progress(len(pictures), len(seeds))
            plan = self._plans(chosen, rng)[-1]
            for part in self._paint_batches(len(rows)):
                sketch = self._sketch(plan[part])
                pictures |= zip(rows[part], self._painted(sketch, rng[part]), strict=True)
                exported = export_layouts(plan[part], sketch, chosen[part], self.network.prior, self.vocabulary)
                scenes |= zip(rows[part], exported, strict=True)
        layouts = [{"description": description, **scenes[row], **self._origin()} for row in range(len(seeds))]
        return np.stack([pictures[row] for row in range(len(seeds))]), layouts

    def film(self, description: str, seeds: Sequence[int]) -> list[np.ndarray]:
        films: dict[int, np.ndarray] = {}
        for chosen, rows, rng in self._passes([description] * len(seeds), seeds):
            plans = self._plans(chosen, rng)
            sketches = [self._sketch(plan).image for plan in plans]
            paintings = self.network.painter.trajectory(self._sketch(plans[-1]), rng)
            frames = [self._pictures(images) for images in (*sketches, *paintings)]
            films |= zip(rows, np.stack(frames, 1), strict=True)
        return list(np.stack([films[row] for row in range(len(seeds))], 1))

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
        require_request(description, remove, change)
        require_range("--seed", seed, 0, MAX_SEED)
        alternatives = () if description is None else self._alternatives(description)
        editor = Editor(
            network=self.network,
            settings=self._settings.planner,
            vocabulary=self.vocabulary,
            picture_size=self._picture_size,
            to_image=self._image,
            detect=self._detect,
            require_room=self._require_room,
        )
        edits, rng = read_object_edits(remove, change, self.read), PerSampleGenerator([seed], self._device)
        return editor.edit(to_pixels(image), alternatives, edits, rng, progress)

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
        return self._failing(self._detect(to_pixels(image)), self.read(description))

    def check_each(self, images: Sequence[Picture], description: str) -> list[list[str] | None]:
        meaning = self.read(description)
        return [self._failing(self._detect(to_pixels(image)), meaning) for image in images]

    def draw_detections(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        return draw_objects(pictures, list(map(self._detect, pictures)), self.vocabulary)

    def _alternatives(self, text: str) -> tuple[Description, ...]:
        """Those of the description's alternatives that can hold. It refuses one with too many objects."""
        alternatives = possible_alternatives(self.read(text))
        self._require_room(max(len(each.phrases) for each in alternatives), "This description names")
        return alternatives

    def _pinned_alternatives(self, text: str) -> list[PinnedAlternative]:
        return pin_alternatives(self._alternatives(text), self._pins, self.read)

    def _failing(self, detections: Detections, description: Description) -> list[str]:
        chosen, _, energies = detections.ground(description)
        failing = (clause for clause, energy in zip(chosen.clauses, energies, strict=True) if energy > _FAILING_ENERGY)
        return list(dict.fromkeys(str(clause.described(self.vocabulary)) for clause in failing))

    def _passes(
        self, texts: Sequence[str], seeds: Sequence[int]
    ) -> Iterator[tuple[list[PinnedAlternative], list[int], PerSampleGenerator]]:
        """Batches of rows that have as many objects. "Or" is a mixture, so each seed first draws one alternative."""
        options = {text: self._pinned_alternatives(text) for text in dict.fromkeys(texts)}
        chosen = [
            options[text][mixed_seed(seed, 1) % len(options[text])] for text, seed in zip(texts, seeds, strict=True)
        ]
        at_once = max(_PLANS_PER_BATCH, pictures_per_batch(self._device.type))
        counts = [len(each.description.phrases) for each in chosen]
        for count in sorted(set(counts)):
            alike = [row for row, each in enumerate(counts) if each == count]
            for first in range(0, len(alike), at_once):
                rows = alike[first : first + at_once]
                yield (
                    [chosen[row] for row in rows],
                    rows,
                    PerSampleGenerator([seeds[row] for row in rows], self._device),
                )

    def _paint_batches(self, count: int) -> list[slice]:
        size = _PAINTINGS_PER_CPU_BATCH if self._device.type == "cpu" else count
        return [slice(first, first + size) for first in range(0, count, size)]

    def _require_room(self, count: int, opening: str) -> None:
        most = int(self.network.prior.fullest) + self._settings.planner.spare_objects
        require(
            count <= most,
            f"{opening} {count} objects, and this model can place {most} at most. "
            "Name fewer, or train on scenes with more ('relc datagen --objects').",
        )

    def _plans(self, chosen: Sequence[PinnedAlternative], rng: PerSampleGenerator) -> list[Layouts]:
        """The layouts at each level of noise, along the chains that end at the lowest energy."""
        layouts, trajectory, _ = search_layouts(self.network, self._settings.planner, chosen, rng)
        *earlier, last = map(layouts.at, trajectory.unbind(1))
        return [*earlier, lowered(last, chosen, self.network.space)]

    def _sketch(self, layouts: Layouts) -> Sketch:
        return self.network.painter.sketcher(layouts, self.network.space)

    def _painted(self, sketch: Sketch, rng: PerSampleGenerator) -> np.ndarray:
        *_, images = self.network.painter.trajectory(sketch, rng)
        return self._pictures(images)

    def _origin(self) -> dict[str, Any]:
        """What tells a renderer the world that the model has learned."""
        data = self.loaded_run.config.data
        origin = {"world": data.world, "picture_size": list(self._picture_size)}
        return origin | ({"data": data.absolute_path} if data.look and data.absolute_path else {})

    def _pictures(self, images: Tensor) -> np.ndarray:
        return np.stack([resize(picture, self._picture_size) for picture in to_picture(images)])

    def _image(self, pixels: np.ndarray) -> Tensor:
        return to_images([resize(pixels, (self._settings.image_size,) * 2)], self._device)

    def _detect(self, pixels: np.ndarray) -> Detections:
        (height, width), (usual_width, usual_height) = pixels.shape[:2], self._picture_size
        return Detections.of(self.network, self._image(pixels), width / height * usual_height / usual_width)
