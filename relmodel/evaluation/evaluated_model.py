"""A model as the tasks see it: what it can do, and its answers through the cache."""

import itertools
import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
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
from relmodel.evaluation.workers import map_in_workers, worker_count

MAX_DESCRIPTIONS = 10_000
_FEWEST_FOR_WORKERS = 8  # Pictures.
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

        def compute() -> bytes:
            pictures = each_picture(self.model.generate(text, n=1, seed=seed))
            require(len(pictures) == 1, f"{self.name} was asked for one picture and gave {len(pictures)}.")
            return encode(pictures[0])

        return read_picture(self.cache.get(self._question(case, ["generate", text, seed]), compute))

    def prefetch(self, samples: Sequence[tuple[Case, int]]) -> None:
        """Caches what `generate` would give for each case and sample, in batches, if the model can make those."""
        if not self._implements("sample_each", Sampler):
            return
        missing = [each for each in samples if self.cache.misses(partial(self.generate, *each))]

        def batch(some: Sequence[tuple[Case, int]]) -> list[bytes]:
            texts, seeds = zip(*(self._prompt(*each) for each in some), strict=True)
            return list(map(encode, self.model.sample_each(list(texts), list(seeds))))

        # Sorted, since only descriptions with as many objects share a batch.
        missing.sort(key=lambda each: len(each[0].description.phrases))
        workers = self._workers if len(missing) >= _FEWEST_FOR_WORKERS else 1
        parts = [part for first in range(workers) if (part := missing[first::workers])]
        for part, pictures in zip(parts, map_in_workers(batch, parts, workers), strict=True):
            for (case, sample), picture in zip(part, pictures, strict=True):
                self.cache.get(self._question(case, ["generate", *self._prompt(case, sample)]), partial(bytes, picture))

    def edit(self, case: Case, description: Description) -> np.ndarray:
        return read_picture(self._cached_edit(case, description, partial(self._edited, case, description)))

    def prefetch_edits(self, requests: Sequence[tuple[Case, Description]], request_done: Callable[[], None]) -> None:
        """Caches what `edit` would give for each case and description, on all cores if the model allows that."""
        is_missing = [self.cache.misses(partial(self.edit, *each)) for each in requests]
        missing = list(itertools.compress(requests, is_missing))
        edited = map_in_workers(lambda each: self._edited(*each), missing, self._workers)
        for (case, description), is_new in zip(requests, is_missing, strict=True):
            if is_new:
                self._cached_edit(case, description, partial(bytes, next(edited)))
            request_done()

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
        return json.loads(self.cache.get(self._question(case, request), lambda: json.dumps(compute()).encode()))

    def _prompt(self, case: Case, sample: int) -> tuple[str, int]:
        """The text and the seed of one of a case's pictures."""
        return self._text(case.description), case.number + sample * MAX_DESCRIPTIONS

    @property
    def _workers(self) -> int:
        return worker_count() if getattr(self.model, "runs_in_forks", None) is True else 1

    @quiet_edits()
    def _edited(self, case: Case, description: Description) -> bytes:
        return encode(to_pixels(self.model.edit(case.picture(), self._text(description), seed=case.number)))

    def _cached_edit(self, case: Case, description: Description, compute: Callable[[], bytes]) -> bytes:
        return self.cache.get(self._question(case, ["edit", self._text(description), case.number]), compute)

    def _question(self, case: Case, request: list[object]) -> list[object]:
        return [self._key, case.digest, *request]

    def _text(self, description: Description) -> str:
        """A model that files the data's words in another way, as after an import of captions, parses the text."""
        if self.vocabulary and description.vocabulary and self.vocabulary.lacks(description.vocabulary, ATTRIBUTES):
            return str(description)
        return DescriptionText.of(description)

    def _implements(self, name: str, interface: type = Model) -> bool:
        """Whether the model has this method, other than by the interface's default."""
        method = getattr(self.model, name, None)
        return callable(method) and getattr(method, "__func__", None) is not getattr(interface, name)
