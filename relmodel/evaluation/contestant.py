"""Whatever is being scored, as the tasks see it."""

import json
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from datagen.core.errors import require
from datagen.core.pictures import encode, read_picture
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description, DescriptionText
from relmodel.core.model import Model, each_picture, to_pixels
from relmodel.core.tensor_files import checksum
from relmodel.core.text.readers import reader_of
from relmodel.evaluation.cases import Case
from relmodel.evaluation.memo import Memo
from relmodel.models.vctree.model import Parser
from relmodel.training.learner import TrainedModel

MAX_DESCRIPTIONS = 10_000


class Contestant:
    """Any object with some of the methods of `Model`. Each question is put to it once."""

    memo: Memo

    def __init__(self, name: str, model: Any) -> None:
        self.name, self.model = name, model
        self.vocabulary: Vocabulary | None = getattr(model, "vocabulary", None)
        # Only of our own models can we tell that they are the same as last time.
        self.weights = checksum(model.network.state_dict()) if isinstance(model, TrainedModel) else None
        reader = reader_of(model.network) if isinstance(model, TrainedModel) else None
        self.text_model = reader.settings.model if reader else None

    def can(self, ability: str) -> bool:
        """`ability` is "generate", "vary" (to generate from any seed), "edit", "rank", "parse" or "ask"."""
        if ability == "parse" and isinstance(self.model, Parser):
            return self.model.parser is not None
        methods = {"vary": ["generate"], "rank": ["retrieve", "energy"]}.get(ability, [ability])
        return any(map(self._has, methods))

    def generated(self, case: Case, variant: int = 0) -> np.ndarray:
        text, seed = DescriptionText.of(case.description), case.number + variant * MAX_DESCRIPTIONS

        def generate() -> np.ndarray:
            pictures = each_picture(self.model.generate(text, n=1, seed=seed))
            require(len(pictures) == 1, f"{self.name} was asked for one picture and gave {len(pictures)}.")
            return pictures[0]

        return self._picture(["generate", text, seed], generate)

    def edited(self, case: Case, description: Description) -> np.ndarray:
        text = DescriptionText.of(description)
        return self._picture(
            ["edit", case.id, text], lambda: to_pixels(self.model.edit(case.picture(), text, seed=case.number))
        )

    def energies(self, case: Case, descriptions: Sequence[Description]) -> list[float]:
        texts = list(map(DescriptionText.of, descriptions))
        # Sorted, so that a candidate's place in the list gives nothing away.
        candidates = sorted(texts)

        def rank() -> list[float]:
            retrieve = type(self.model).retrieve if self._has("retrieve") else Model.retrieve
            energies = {text: float(energy) for text, energy in retrieve(self.model, case.picture(), candidates)}
            is_whole = all(math.isfinite(energies.get(text, math.nan)) for text in texts)
            require(is_whole, f"{self.name} did not give a finite energy to every description.")
            return [energies[text] for text in texts]

        return self.remembered(["rank", case.id, texts], rank)

    def remembered(self, question: list[object], work_out: Callable[[], Any]) -> Any:
        """What `work_out` gives, by way of JSON."""
        return json.loads(
            self.memo.recall([self.weights or self.name, *question], lambda: json.dumps(work_out()).encode())
        )

    def seconds_to_sample(self, case: Case) -> float:
        """Remembered, so that a resumed evaluation plans as the first did."""

        def timed() -> float:
            started = time.monotonic()
            if self.can("generate"):
                self.generated(case)
            else:
                self.edited(case, case.reversing(len(case.relations)))
            return time.monotonic() - started

        return self.remembered(["seconds"], timed)

    def _has(self, name: str) -> bool:
        method = getattr(self.model, name, None)
        return callable(method) and getattr(method, "__func__", None) is not getattr(Model, name)

    def _picture(self, question: list[object], make: Callable[[], np.ndarray]) -> np.ndarray:
        return read_picture(self.memo.recall([self.weights or self.name, *question], lambda: encode(make())))
