"""A model as the tasks see it: what it can do, and its answers through the cache."""

import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from datagen.core.errors import require
from datagen.core.pictures import encode, read_picture
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Description, DescriptionText
from relmodel.core.edits import quiet_edits
from relmodel.core.model import Model, each_picture, to_pixels
from relmodel.core.parsing import TripletScorer
from relmodel.core.sampler import Sampler
from relmodel.evaluation.cache import ResultCache
from relmodel.evaluation.cases import Case

MAX_DESCRIPTIONS = 10_000
ABILITIES = {
    "generate": "generate pictures",
    "edit": "edit pictures",
    "rank": "score pictures",
    "parse": "parse pictures",
    "ask": "answer questions",
    "choose": "score pictures, or answer questions in free text",
}


class EvaluatedModel:
    """Wraps any object with some of the methods of `Model`."""

    cache: ResultCache
    samples = 1  # Pictures that are scored for each description.

    def __init__(
        self, name: str, model: Any, identity: Mapping[str, Any] | None = None, facts: Mapping[str, Any] | None = None
    ) -> None:
        """`identity` is all that decides the model's answers; without one, no answer outlives the evaluation.

        `facts` go into each of its rows of results.
        """
        self.name, self.model, self.identity, self.facts = name, model, identity, facts or {}
        self.vocabulary: Vocabulary | None = getattr(model, "vocabulary", None)
        self._key = json.dumps(identity or name, sort_keys=True)

    def can(self, ability: str) -> bool:
        """`ability` is one of `ABILITIES`."""
        if ability == "choose":  # A model with a vocabulary answers only questions like those that it trained on.
            return self.can("rank") or (self.can("ask") and self.vocabulary is None)
        if ability == "parse" and isinstance(self.model, TripletScorer):
            return self.model.can_parse
        return any(map(self._implements, ["retrieve", "energy"] if ability == "rank" else [ability]))

    @property
    def max_samples(self) -> int:
        """How many different pictures it can give for one description."""
        return MAX_DESCRIPTIONS

    def generate(self, case: Case, sample: int = 0) -> np.ndarray:
        text, seed = self._prompt(case, sample)

        def compute() -> np.ndarray:
            pictures = each_picture(self.model.generate(text, n=1, seed=seed))
            require(len(pictures) == 1, f"{self.name} was asked for one picture and gave {len(pictures)}.")
            return pictures[0]

        return self._cached_sample(case, sample, compute)

    def prefetch(self, samples: Sequence[tuple[Case, int]]) -> None:
        """Caches what `generate` would give for each case and sample, in one call, if the model can make batches."""
        if not self._implements("sample_each", Sampler):
            return
        missing = [each for each in samples if self.cache.misses(partial(self.generate, *each))]
        prompts = [self._prompt(case, sample) for case, sample in missing]

        @cache
        def batch() -> np.ndarray:
            return self.model.sample_each([text for text, _ in prompts], [seed for _, seed in prompts])

        def picture(row: int) -> np.ndarray:
            return batch()[row]

        for row, (case, sample) in enumerate(missing):
            self._cached_sample(case, sample, partial(picture, row))

    @quiet_edits()
    def edit(self, case: Case, description: Description) -> np.ndarray:
        text, seed = self._text(description), case.number
        return self._cached_picture(
            case, ["edit", text, seed], lambda: to_pixels(self.model.edit(case.picture(), text, seed=seed))
        )

    def energies(self, case: Case, descriptions: Sequence[Description]) -> list[float]:
        """Of the case's picture under each description."""
        texts = list(map(self._text, descriptions))

        def compute() -> list[float]:
            retrieve = type(self.model).retrieve if self._implements("retrieve") else Model.retrieve
            # Sorted, so that a candidate's place in the list gives nothing away.
            energies = {text: float(energy) for text, energy in retrieve(self.model, case.picture(), sorted(texts))}
            is_whole = all(math.isfinite(energies.get(text, math.nan)) for text in texts)
            require(is_whole, f"{self.name} did not give a finite energy to every description.")
            return [energies[text] for text in texts]

        return self.cached(case, ["rank", texts], compute)

    def replies(self, case: Case, questions: Sequence[str]) -> list[str]:
        """To each question about the case's picture, in one call if the model has `ask_each`."""

        def compute() -> list[str]:
            pixels = case.picture()
            if hasattr(self.model, "ask_each"):
                return self.model.ask_each(pixels, questions)
            return [str(self.model.ask(pixels, question)) for question in questions]

        return self.cached(case, ["replies", questions], compute)

    def seconds_to_sample(self, case: Case) -> float:
        """The time that one picture takes. It is cached, so that a resumed evaluation gets the same n."""

        def compute() -> float:
            started = time.monotonic()
            if self.can("generate"):
                self.generate(case)
            else:
                self.edit(case, case.flipped())
            return time.monotonic() - started

        return self.cached(case, ["seconds"], compute)

    def cached(self, case: Case, request: list[object], compute: Callable[[], Any]) -> Any:
        """What `compute` gives, as it reads back from JSON."""
        return json.loads(self.cache.get([self._key, case.digest, *request], lambda: json.dumps(compute()).encode()))

    def _prompt(self, case: Case, sample: int) -> tuple[str, int]:
        """The text and the seed of one of a case's pictures."""
        return self._text(case.description), case.number + sample * MAX_DESCRIPTIONS

    def _cached_sample(self, case: Case, sample: int, compute: Callable[[], np.ndarray]) -> np.ndarray:
        return self._cached_picture(case, ["generate", *self._prompt(case, sample)], compute)

    def _cached_picture(self, case: Case, request: list[object], compute: Callable[[], np.ndarray]) -> np.ndarray:
        return read_picture(self.cache.get([self._key, case.digest, *request], lambda: encode(compute())))

    def _text(self, description: Description) -> str:
        """A model that files the data's words in another way, as after an import of captions, parses the text."""
        if self.vocabulary and description.vocabulary and self.vocabulary.lacks(description.vocabulary, ATTRIBUTES):
            return str(description)
        return DescriptionText.of(description)

    def _implements(self, name: str, interface: type = Model) -> bool:
        """Whether the model has this method, other than by the interface's default."""
        method = getattr(self.model, name, None)
        return callable(method) and getattr(method, "__func__", None) is not getattr(interface, name)
