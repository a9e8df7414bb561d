"""Runs a parser on one picture, under each protocol."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from datagen.core.scene import Relation, SceneObject, as_vector
from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels
from relmodel.core.open_vocabulary import Proposals
from relmodel.core.parsing import PREDCLS, SGCLS, SGDET
from relmodel.core.triplets import ranked_triplets
from relmodel.models.vctree.detector import ObjectFeatures
from relmodel.models.vctree.label_codec import LabelCodec
from relmodel.models.vctree.network import ParserNetwork
from relmodel.models.vctree.targets import Targets
from relmodel.models.vctree.trees import Forest, pair_mask

_TOP_K = 20  # Relations, where labels were incomplete.


@dataclass(frozen=True)
class GraphPrediction:
    """A `ScoredGraph`, with the tree that gave it."""

    codec: LabelCodec
    objects: tuple[SceneObject, ...]
    confidences: np.ndarray  # (objects,): the probability that each is there, with that label.
    probabilities: np.ndarray  # (subjects, objects, predicates)
    forest: Forest
    places: np.ndarray  # (objects, 3)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.codec.vocabulary

    def relations(self) -> list[Relation]:
        """Those that it takes to hold, the most probable first.

        After training on incomplete labels, "none" is nearly always the likeliest, so such a parser lists its top 20.
        """
        names = self.vocabulary.predicates
        if self.codec.complete:
            probabilities = np.stack([self._averaged_with_inverse(name) for name in names], -1)
            ranked = ranked_triplets(probabilities, self.confidences, self.codec.groups)
            kept = ranked[probabilities[ranked[:, 0], ranked[:, 2], ranked[:, 1]] > 0.5]
        else:
            kept = ranked_triplets(self.probabilities, self.confidences, self.codec.groups)[:_TOP_K]
        return [Relation(a, names[predicate], b) for a, predicate, b in kept.tolist()]

    def _averaged_with_inverse(self, name: str) -> np.ndarray:
        """(subjects, objects). A relation and its inverse, with the ends swapped, are one fact."""
        index, inverse = self.vocabulary.predicates.index, self.vocabulary.inverse(name)
        own = self.probabilities[..., index(name)]
        return (own + self.probabilities[..., index(inverse)].T) / 2 if inverse else own


@torch.no_grad()
def predict_graphs(
    network: ParserNetwork, image: Tensor | Proposals, size: tuple[int, int], scene: Labels | None = None
) -> dict[str, GraphPrediction]:
    """By protocol: SGDet, and with a `scene` also SGCls and PredCls. `image` is a batch of one, for the detector."""
    detector, maps = network.detector, network.detector.maps(image)
    boxes, scores = detector.find(image, maps)
    predictions = {SGDET: _predict(network, detector(maps, boxes, scores > 0), scores, None, size)}
    if scene:
        truth = Targets.of([scene], network.codec, boxes.device, most=len(scene.objects))
        objects, certain = detector(maps, truth.boxes, truth.present), truth.present.float()
        predictions[SGCLS] = _predict(network, objects, certain, None, size)
        predictions[PREDCLS] = _predict(network, objects, certain, truth.labels, size)
    return predictions


def _predict(
    network: ParserNetwork, objects: ObjectFeatures, scores: Tensor, known: Tensor | None, size: tuple[int, int]
) -> GraphPrediction:
    codec, present, pairs = network.codec, objects.present, pair_mask(objects.present)
    pair_scores = network.scorer(objects, network.probabilities(objects, known))[0] if network.scorer else None
    forest = network.build_forest(objects, pair_scores)
    graph = network(objects, forest, pairs, known)
    probabilities = scores.new_zeros(*pairs.shape, len(codec.predicates))
    probabilities[pairs] = codec.predicate_probabilities(graph.predicates)
    confidences = scores[present] * (codec.confidence(graph.logits, graph.labels) if known is None else 1)

    centers = objects.centers[present].cpu().numpy() * (*size, 1)
    things = tuple(
        SceneObject(**codec.words(label), box=box, center=as_vector(center.round(2)) if codec.complete else None)  # type: ignore[arg-type]
        for label, box, center in zip(
            graph.labels.tolist(), pixel_boxes(objects.boxes[present], size), centers, strict=True
        )
    )
    return GraphPrediction(
        codec=codec,
        objects=things,
        confidences=_to_float64(confidences),
        probabilities=_to_float64(probabilities[0][present[0]][:, present[0]]),
        forest=forest,
        places=_to_float64(objects.places[present]),
    )


def _to_float64(tensor: Tensor) -> np.ndarray:
    """In NumPy, since MPS has no float64."""
    return tensor.cpu().numpy().astype(np.float64)


def pixel_boxes(boxes: Tensor, size: tuple[int, int]) -> list[tuple[int, int, int, int]]:
    """As a data set has them: inside the picture, and at least one pixel wide and high."""
    starts, ends = np.split((boxes.cpu().numpy() * (*size, *size)).round().astype(int), 2, 1)
    starts = np.minimum(starts, np.subtract(size, 1))
    return list(map(tuple, np.hstack([starts, np.maximum(ends, starts + 1)]).tolist()))
