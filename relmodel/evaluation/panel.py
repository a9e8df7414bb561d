"""The judges that hear an evaluation."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from datagen.core.errors import require
from datagen.core.geometry import RelationRules
from datagen.core.scene import SceneObject
from datagen.language.description import Description
from relmodel.judges.classifier import Classifier
from relmodel.judges.detector import Detector, Reading

_PICTURES_IN_MEMORY = 64
_MOST_STRETCH = 1.05


@dataclass(frozen=True)
class Verdict:
    description: Description
    reading: Reading | None
    classified: bool | None

    @property
    def passed(self) -> bool:
        """By the detector, where there is one."""
        return self.reading.satisfies(self.description) if self.reading else bool(self.classified)

    @property
    def objects(self) -> tuple[SceneObject, ...]:
        return self.reading.objects if self.reading else ()


@dataclass(frozen=True, kw_only=True)
class Panel:
    detector: Detector | None = None
    classifier: Classifier | None = None
    rules: RelationRules = RelationRules()
    names: list[str] = field(default_factory=list)
    independent: bool = True  # Whether the judges trained on other scenes than the data's own.
    least_side: int = 1
    aspect: float | None = None  # Width over height, where the data has only one.

    def hear(self, claims: Iterable[tuple[np.ndarray, Description]]) -> list[Verdict]:
        waiting, verdicts = iter(claims), []  # type: ignore[var-annotated]
        while some := list(itertools.islice(waiting, _PICTURES_IN_MEMORY)):
            pictures, descriptions = zip(*some, strict=True)
            for picture in pictures:
                self._require_readable(picture.shape[1], picture.shape[0])
            nothing = [None] * len(some)
            readings = self.detector.read(pictures, self.rules) if self.detector else nothing
            classified = self.classifier.passes(pictures, descriptions) if self.classifier else nothing
            verdicts += map(Verdict, descriptions, readings, classified)
        return verdicts

    def _require_readable(self, width: int, height: int) -> None:
        start = f"The pictures are {width} x {height}, and the judges"
        require(min(width, height) >= self.least_side, f"{start} read {self.least_side} px and up. Scale them up.")
        if self.aspect:
            fits = 1 / _MOST_STRETCH < width / height / self.aspect < _MOST_STRETCH
            require(fits, f"{start} expect the data's shape: {round(height * self.aspect)} x {height}.")
