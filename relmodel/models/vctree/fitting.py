"""Fills in the settings that follow from the data."""

from dataclasses import replace
from typing import TypeVar

import torch

from datagen.core.errors import require
from datagen.core.settings import from_plain
from datagen.core.vocabulary import ATTRIBUTES
from relmodel.models.vctree import pretrained
from relmodel.models.vctree.feature_cache import FeatureCache
from relmodel.models.vctree.settings import SIDE_UNIT, DetectorSettings, ParserSettings
from relmodel.models.vctree.source_run import SourceRun
from relmodel.training.corpus import Corpus
from relmodel.training.places import has_boxes

Settings = TypeVar("Settings", bound=ParserSettings)
_MAX_SIZE, _PHOTOGRAPH_SIZE = (192, 128), (448, 336)


def fitted(settings: Settings, corpus: Corpus) -> Settings:
    require(
        all(map(has_boxes, corpus.first_scenes)),
        "A parser learns from objects with boxes, and this data has none. Train it on renders, and evaluate it here.",
    )
    settings = replace(settings, complete=corpus.is_complete if settings.complete is None else settings.complete)
    if not settings.detector.run:
        return with_detector(settings, corpus)
    source = SourceRun.of(settings.detector.run)
    require(
        all(source.vocabulary.values(name) == corpus.vocabulary.values(name) for name in ATTRIBUTES),
        f"The detector of {source.run} knows other objects than this data has. Drop detector.run to train one.",
    )
    detector = replace(from_plain(DetectorSettings, source.settings["detector"]), run=source.run)
    size = source.settings["image_size"]
    return replace(settings, detector=detector, image_size=size and tuple(size))


def with_detector(settings: Settings, corpus: Corpus) -> Settings:
    detector = settings.detector
    if not detector.kind and corpus.has_photographs:
        names_networks = (detector.model, detector.backbone) != (DetectorSettings.model, DetectorSettings.backbone)
        detector = replace(detector, kind="pretrained" if names_networks else "open-vocabulary")
    detector = replace(detector, kind=detector.kind or "own")
    if detector.is_open_vocabulary:
        require(corpus.vocabulary.shapes, "An open-vocabulary detector looks for nouns, and this data has none.")
        cache = FeatureCache(detector.owl, corpus.vocabulary.shapes)
        channels = cache.proposals(corpus.first_scenes[0].image, torch.device("cpu")).features.shape[-1]
        return replace(settings, detector=replace(detector, channels=channels), image_size=None)  # It has its own.
    if detector.kind == "pretrained":
        detector = replace(detector, channels=pretrained.backbone(detector.backbone).channels[0])
        return replace(settings, detector=detector, image_size=settings.image_size or _PHOTOGRAPH_SIZE)
    largest = (max(getattr(scene, side) for scene in corpus.first_scenes) for side in ("width", "height"))
    width, height = (
        min(most, -(-side // SIDE_UNIT) * SIDE_UNIT) for side, most in zip(largest, _MAX_SIZE, strict=True)
    )
    return replace(settings, detector=detector, image_size=settings.image_size or (width, height))
