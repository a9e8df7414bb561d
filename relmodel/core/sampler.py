"""What our generating models have in common: a picture follows from a description and a seed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from datagen.core.errors import RelcError, require_range
from datagen.core.progress import Progress, unwatched
from datagen.language.description import Description
from datagen.language.logic import require_possible
from datagen.language.parser import parse
from relmodel.core.model import Picture, TrainedModel
from relmodel.core.pins import Pins
from relmodel.core.randomness import MAX_SEED, mixed_seed

MAX_PICTURES, MAX_TRIES = 10_000, 256


def pictures_per_batch(device_type: str) -> int:
    return 128 if device_type == "cuda" else 16


class Sampler(TrainedModel):
    """A model that makes pictures. A subclass writes `sample`, and gets `generate`."""

    def read(self, text: str) -> Description | str:
        """What it takes the text to mean. Only a model that reads whole sentences leaves any as text."""
        return parse(text, self.vocabulary) if self.vocabulary else text

    def _possible(self, text: str) -> Description | str:
        if isinstance(meaning := self.read(text), Description):
            require_possible(meaning)
        return meaning

    def require_drawable(self, description: str) -> None:
        """Refuses, without drawing, what `sample` would refuse."""
        self._possible(description)

    def pinned(self, pins: Pins) -> "Sampler":
        """This model, holding the centres of some objects at x, y of its pictures: {"the red cube": (0.2, 0.6)}."""
        raise RelcError("Only the grounded model can pin objects. Drop --pin, or use a run of that model.")

    def sample(self, description: str, seeds: Sequence[int], progress: Progress = unwatched) -> np.ndarray:
        """A picture for each seed, as uint8 (seeds, height, width, 3)."""
        raise NotImplementedError

    def sample_each(
        self, descriptions: Sequence[str], seeds: Sequence[int], progress: Progress = unwatched
    ) -> np.ndarray:
        """As `sample`, with a description for each seed. A model that can do that in one batch overrides it."""
        pictures: list[np.ndarray] = []
        for description, seed in zip(descriptions, seeds, strict=True):
            progress(len(pictures), len(seeds))
            pictures.append(self.sample(description, [seed])[0])
        return np.stack(pictures)

    def sample_with_layouts(
        self, description: str, seeds: Sequence[int], progress: Progress = unwatched
    ) -> tuple[np.ndarray, list[dict[str, Any]]]:
        """The pictures of `sample`, and the layout of each as a line of a layouts file."""
        raise RelcError("Only the grounded model plans layouts. Drop --layouts, or use a run of that model.")

    def check(self, image: Picture, description: str) -> list[str] | None:
        """The statements that fail in the picture, by the model's own perception; or None if it has none."""
        return None

    def check_each(self, images: Sequence[Picture], description: str) -> list[list[str] | None]:
        """`check` for each picture."""
        return [self.check(image, description) for image in images]

    def film(self, description: str, seeds: Sequence[int]) -> list[np.ndarray]:
        """The stages of `sample`, each of its shape. The last is its result."""
        raise RelcError("Only the grounded model can film its sampling. Drop --gif, or use a run of that model.")

    def generate(
        self, description: str, n: int = 1, seed: int = 0, *, best_of: int = 1, progress: Progress = unwatched
    ) -> np.ndarray:
        """With `best_of`, each picture is the one of that many to which the model gives the lowest energy."""
        return self.sample(description, self.seeds(description, n, seed, best_of, progress), progress)

    def seeds(self, description: str, n: int, seed: int, best_of: int, progress: Progress = unwatched) -> list[int]:
        """The seeds of `generate`'s pictures. The first try for picture i is `seed + i` itself."""
        require_range("--n", n, 1, MAX_PICTURES)
        require_range("--seed", seed, 0, MAX_SEED)
        require_range("--best-of", best_of, 1, MAX_TRIES)
        chosen = list(range(seed, seed + n))
        for index, first in enumerate(chosen if best_of > 1 else ()):
            progress(index, n)
            tries = [first, *(mixed_seed(first, number) for number in range(1, best_of))]
            chosen[index] = tries[self.energy(self.sample(description, tries), description).argmin()]
        return chosen
