"""Puts pictures and descriptions to the detector and the classifier."""

import hashlib
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from datagen.core.errors import require
from datagen.core.geometry import RelationRules
from datagen.core.scene import SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description
from relmodel.core.judging import (
    Detections,
    Extents,
    ObjectDetector,
    RelationClassifier,
    derivable_predicates,
    stated_predicates,
)

_BATCH_SIZE = 96
_MAX_STRETCH = 1.05


@dataclass(frozen=True)
class Verdict:
    """A judge's answer is None where it is absent, or cannot judge a predicate, a choice or a picture's shape."""

    description: Description
    detections: Detections | None
    classified: bool | None

    @property
    def detected(self) -> bool | None:
        return self.detector_passes(self.description)

    @property
    def passed(self) -> bool | None:
        """The detector's answer, or else the classifier's."""
        return self.classified if self.detected is None else self.detected

    @property
    def objects(self) -> tuple[SceneObject, ...]:
        return self.detections.objects if self.detections else ()

    def detector_passes(self, description: Description) -> bool | None:
        if self.detections and stated_predicates(description) <= self.detections.predicates:
            return self.detections.satisfies(description)
        return None


@dataclass(frozen=True, kw_only=True)
class Judges:
    vocabulary: Vocabulary = field(default_factory=lambda: Vocabulary(()))  # The data's.
    detector: ObjectDetector | None = None
    classifier: RelationClassifier | None = None
    rules: RelationRules = RelationRules()
    extents: Extents | None = None  # Set where shape and size decide an object's extent.
    names: list[str] = field(default_factory=list)
    versions: list[str] = field(default_factory=list)  # One for each name. It changes with the judge's weights.
    independent: bool = True  # False if a judge trained on a model's training scenes, or on those being scored.
    min_side: int = 1
    aspect: float | None = None  # Width over height, where all of the data's pictures have the same.
    detects_any_shape: bool = False  # If so, `aspect` binds only the classifier.
    _detected: dict[bytes, Detections] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def unknown_to_detector(self) -> list[str]:
        """The data's predicates that do not follow from detections."""
        derivable = derivable_predicates(self.vocabulary, self.extents)
        return [name for name in self.vocabulary.predicates if self.detector and name not in derivable]

    @property
    def unknown_to_classifier(self) -> list[str]:
        """The data's predicates that the classifier has not learned, or has learned under another rule."""
        if not self.classifier:
            return []
        rules = {each.name: each.rule for each in self.classifier.vocabulary.records}
        return [
            each.name
            for each in self.vocabulary.records
            if each.name not in rules or (each.rule and rules[each.name] not in (None, each.rule))
        ]

    def judge(self, pairs: Iterable[tuple[np.ndarray, Description]]) -> list[Verdict]:
        """A verdict for each picture and description. Only one batch of pictures is in memory at a time."""
        waiting, verdicts = iter(pairs), list[Verdict]()
        while batch := list(itertools.islice(waiting, _BATCH_SIZE)):
            pictures, descriptions = zip(*batch, strict=True)
            for picture in pictures:
                self._require_readable(picture.shape[1], picture.shape[0])
            verdicts += map(Verdict, descriptions, self._detect(pictures), self._classify(pictures, descriptions))
        return verdicts

    def _detect(self, pictures: Sequence[np.ndarray]) -> Sequence[Detections | None]:
        if not self.detector:
            return [None] * len(pictures)
        # Tasks and numbers of relations share many of their pictures.
        digests = [hashlib.sha256(repr(each.shape).encode() + each.tobytes()).digest() for each in pictures]
        new = {digest: each for digest, each in zip(digests, pictures, strict=True) if digest not in self._detected}
        found = self.detector.read(list(new.values()), self.rules, self.vocabulary, self.extents)
        self._detected.update(zip(new, found, strict=True))
        return [self._detected[digest] for digest in digests]

    def _classify(self, pictures: Sequence[np.ndarray], descriptions: Sequence[Description]) -> list[bool | None]:
        answers: dict[int, bool] = {}
        if self.classifier:
            unknown = set(self.unknown_to_classifier)
            known = [
                index
                for index, (picture, description) in enumerate(zip(pictures, descriptions, strict=True))
                if len(description.alternatives) == 1
                and not stated_predicates(description) & unknown
                and self._has_usual_shape(*picture.shape[1::-1])
            ]
            passes = self.classifier.passes([pictures[i] for i in known], [descriptions[i] for i in known])
            answers = dict(zip(known, passes, strict=True))
        return [answers.get(index) for index in range(len(pictures))]

    def _require_readable(self, width: int, height: int) -> None:
        start = f"The pictures are {width} x {height}, and the judges"
        require(min(width, height) >= self.min_side, f"{start} read {self.min_side} px and up. Scale them up.")
        if self.aspect and not self.detects_any_shape:
            usual = f"{round(height * self.aspect)} x {height}"
            require(self._has_usual_shape(width, height), f"{start} expect the data's shape: {usual}.")

    def _has_usual_shape(self, width: int, height: int) -> bool:
        return not self.aspect or 1 / _MAX_STRETCH < width / height / self.aspect < _MAX_STRETCH
