"""Ranking descriptions of photographs, and parsing them."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from datagen.core.errors import require
from datagen.core.vocabulary import Vocabulary
from datagen.language.any_nouns import parse_any_nouns
from datagen.language.description import Description
from relmodel.core.model import (
    Match,
    Picture,
    SceneGraph,
    TrainedModel,
    ranked,
    require_candidates,
    some_pictures,
    to_pixels,
)
from relmodel.core.not_found import warn_not_found
from relmodel.core.open_vocabulary import Encoding, Proposals, open_vocabulary_detector
from relmodel.models.photos.explanation import draw_grounding
from relmodel.models.photos.graphs import MAX_OBJECTS, main_relations, scene_graph
from relmodel.models.photos.hypotheses import PhotoHypotheses
from relmodel.models.photos.network import BoxRelations
from relmodel.models.photos.settings import MAX_NOUNS, PhotosSettings

_log = logging.getLogger("relc")


class PhotosModel(TrainedModel):
    """It reads any noun, so its `vocabulary` is None. The detector is loaded for the first picture."""

    network: BoxRelations

    def __init__(
        self, settings: PhotosSettings, vocabulary: Vocabulary, picture_size: tuple[int, int], device: torch.device
    ) -> None:
        self.network = BoxRelations(len(vocabulary.predicates), settings.width).to(device).requires_grad_(False)
        self._settings, self._learned_words, self._device = settings, vocabulary, device
        self._last: tuple[np.ndarray, Encoding] | None = None

    def read(self, text: str) -> Description:
        """What it takes the text to mean."""
        meaning, known = parse_any_nouns(text, self._learned_words.records), self._learned_words.predicates
        if {statement.predicate for each in meaning.alternatives for statement in each.statements} <= {None, *known}:
            return meaning
        return parse_any_nouns(str(meaning), self._learned_words.records)  # A data set's "under" is our "below".

    def energy(self, images: Picture | Sequence[Picture], description: str) -> np.ndarray:
        meaning = self.read(description)
        return np.array([self._hypotheses(pixels, [meaning]).energy(meaning) for pixels in some_pictures(images)])

    def retrieve(self, image: Picture, descriptions: Sequence[str]) -> list[Match]:
        require_candidates(descriptions)
        meanings = list(map(self.read, descriptions))
        return ranked(descriptions, list(map(self._hypotheses(to_pixels(image), meanings).energy, meanings)))

    def explain(self, image: Picture, description: str) -> np.ndarray:
        pixels, meaning = to_pixels(image), self.read(description)
        return draw_grounding(pixels, self._hypotheses(pixels, [meaning], warns=False), meaning)

    def parse(self, image: Picture) -> SceneGraph:
        pixels, asked = to_pixels(image), self._settings.objects
        graph = self._graph(pixels)
        found = {thing.shape for thing in graph.objects}
        if len(graph.objects) == MAX_OBJECTS:
            _log.warning("Only a picture's %d surest objects are listed. Name fewer nouns with --objects.", MAX_OBJECTS)
        elif missing := [noun for noun in asked if noun not in found]:
            warn_not_found(missing)
        return graph

    def draw_graph(self, image: Picture) -> np.ndarray:
        from relmodel.core.graph_drawing import draw_graph  # matplotlib takes a while to import.

        pixels = to_pixels(image)
        objects, relations, _ = self._graph(pixels)
        return draw_graph(pixels, objects, main_relations(objects, relations), self._learned_words)

    def _graph(self, pixels: np.ndarray) -> SceneGraph:
        nouns, size = self._settings.objects or self._learned_words.shapes, (pixels.shape[1], pixels.shape[0])
        proposals = self._detect(pixels, nouns)
        return scene_graph(proposals, nouns, size, self.network, self._learned_words, self._settings.threshold)

    def _hypotheses(self, pixels: np.ndarray, meanings: Sequence[Description], warns: bool = True) -> PhotoHypotheses:
        phrases = dict.fromkeys(
            phrase for meaning in meanings for each in meaning.alternatives for phrase in each.phrases
        )
        names = list(dict.fromkeys(map(str, phrases)))
        # An object that a user names is likelier to be there than one of a long list, so a lower score will do.
        threshold = self._settings.threshold / 2
        hypotheses = PhotoHypotheses(self._detect(pixels, names), names, self.network, self._learned_words, threshold)
        if warns and hypotheses.not_found:
            warn_not_found(hypotheses.not_found)
        return hypotheses

    def _detect(self, pixels: np.ndarray, phrases: Sequence[str]) -> Proposals:
        """The last picture's encoding is kept, so that ranking it again or drawing it costs no second pass."""
        require(0 < len(phrases) <= MAX_NOUNS, f"Name from 1 to {MAX_NOUNS:,} different objects, not {len(phrases):,}.")
        detector = open_vocabulary_detector(self._settings.detector, self._device)
        if not (self._last and np.array_equal(self._last[0], pixels)):
            self._last = pixels, detector.encode(pixels)
        return detector.detect(self._last[1], phrases)
