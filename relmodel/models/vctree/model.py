"""Parsing pictures with a trained network."""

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
        """The boxes, the relations that the description states, and the tree."""
        from relmodel.models.vctree.drawing import draw_panels  # matplotlib takes a while to import.

        pixels = to_pixels(image)
        prediction = self.scored_graphs(pixels)[SGDET]
        stated = minimal_relations(prediction.objects, prediction.relations(), prediction.vocabulary)
        return draw_panels(pixels, prediction.objects, prediction.forest, range(len(prediction.objects)), stated)

    def scored_graphs(self, pixels: np.ndarray, scene: Labels | None = None) -> dict[str, GraphPrediction]:
        require(self.parser, "This model learned from questions alone, and cannot parse. Train --model vctree.")
        assert self.parser
        return predict_graphs(self.parser, self._image(pixels), (pixels.shape[1], pixels.shape[0]), scene)

    def _image(self, pixels: np.ndarray) -> Tensor:
        assert self._settings.image_size
        return to_images([resize(pixels, self._settings.image_size)], self._device)
