"""Parsing pictures with a trained network."""

import functools

import numpy as np
import torch
from torch import Tensor

from datagen.core.errors import require
from datagen.core.pictures import resize
from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels
from relmodel.core.model import Picture, SceneGraph, TrainedModel, to_pixels
from relmodel.core.parsing import SGDET
from relmodel.models.vctree.description import describe_graph, minimal_relations
from relmodel.models.vctree.network import ParserNetwork
from relmodel.models.vctree.photographs import PhotographReader
from relmodel.models.vctree.prediction import GraphPrediction, predict_graphs
from relmodel.models.vctree.settings import ParserSettings
from relmodel.training.batches import to_images


class Parser(TrainedModel):
    """A trained VCTree, MOTIFS or FREQ. It is a `TripletScorer`."""

    parser: ParserNetwork | None

    def __init__(
        self, settings: ParserSettings, words: Vocabulary, _: object, device: torch.device, context: bool = True
    ) -> None:
        self.vocabulary, self._settings, self._device = words, settings, device
        self.network = self.parser = ParserNetwork(settings, words, context).to(device).eval().requires_grad_(False)

    @property
    def can_parse(self) -> bool:
        return self.parser is not None

    def parse(self, image: Picture) -> SceneGraph:
        prediction = self.scored_graphs(to_pixels(image))[SGDET]
        objects, relations = prediction.objects, prediction.relations()
        stated = minimal_relations(objects, relations, prediction.vocabulary)
        description = describe_graph(objects, stated, prediction.vocabulary)
        return SceneGraph(objects, tuple(sorted(relations)), str(description))

    def draw_graph(self, image: Picture) -> np.ndarray:
        """The boxes, the relations and the tree. Where all relations are found, it shows those of the description."""
        from relmodel.core.graph_drawing import Tree, draw_graph  # matplotlib takes a while to import.

        pixels = to_pixels(image)
        prediction = self.scored_graphs(pixels)[SGDET]
        stated = prediction.relations()
        if prediction.codec.complete:
            stated = minimal_relations(prediction.objects, stated, prediction.vocabulary)
        tree = Tree(range(len(prediction.objects)), prediction.forest.parents, prediction.forest.is_right)
        return draw_graph(pixels, prediction.objects, stated, prediction.vocabulary, tree)

    def scored_graphs(self, pixels: np.ndarray, scene: Labels | None = None) -> dict[str, GraphPrediction]:
        require(self.parser, "This model learned from questions alone, and cannot parse. Train --model vctree.")
        assert self.parser
        image = (
            self._photographs.of_picture(pixels) if self._settings.detector.is_open_vocabulary else self._image(pixels)
        )
        return predict_graphs(self.parser, image, (pixels.shape[1], pixels.shape[0]), scene)

    @functools.cached_property
    def _photographs(self) -> PhotographReader:
        assert self.parser
        return PhotographReader(self._settings.detector.owl, self.parser.codec.vocabulary.shapes, self._device)

    def _image(self, pixels: np.ndarray) -> Tensor:
        assert self._settings.image_size
        return to_images([resize(pixels, self._settings.image_size)], self._device)
