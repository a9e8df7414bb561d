"""What a parser makes of one picture."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from datagen.core.scene import Relation, SceneObject, as_vector
from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels
from relmodel.core.parsing import PREDCLS, SGCLS, SGDET
from relmodel.core.triplets import ranked_triplets
from relmodel.models.vctree.codes import Codes
from relmodel.models.vctree.detector import Objects
from relmodel.models.vctree.network import ParserNetwork
from relmodel.models.vctree.targets import Targets
from relmodel.models.vctree.trees import Forest, both_present

_LISTED = 20  # Relations, where labels were incomplete.


@dataclass(frozen=True)
class Reading:
    codes: Codes
    objects: tuple[SceneObject, ...]
    confidences: np.ndarray  # That each is there, with that label.
    probabilities: np.ndarray  # (subjects, objects, predicates)
    forest: Forest
    places: np.ndarray  # (objects, 3)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.codes.vocabulary

    def relations(self) -> list[Relation]:
        """Those that it takes to hold, the surest first.

        After incomplete labels "none" is nearly always the likeliest, so such a parser lists its best.
        """
        names, chances = self.vocabulary.predicates, self.probabilities
        if self.codes.complete:  # "A left of B" and "B right of A" are one fact.
            inverses = [
                chances[..., names.index(inverse)].T
                if (inverse := self.vocabulary.inverse(name))
                else chances[..., index]
                for index, name in enumerate(names)
            ]
            chances = (chances + np.stack(inverses, -1)) / 2
        ranked = ranked_triplets(chances, self.confidences, self.codes.groups).tolist()
        kept = [(a, p, b) for a, p, b in ranked if chances[a, b, p] > 0.5] if self.codes.complete else ranked[:_LISTED]
        return [Relation(a, names[p], b) for a, p, b in kept]


@torch.no_grad()
def read(
    network: ParserNetwork, image: Tensor, size: tuple[int, int], scene: Labels | None = None
) -> dict[str, Reading]:
    """By protocol. With a `scene`, also for its true boxes, and for those with its true labels."""
    detector, maps = network.detector, network.detector.maps(image)
    boxes, scores = detector.find(image, maps)
    readings = {SGDET: _reading(network, detector(maps, boxes, scores > 0), scores, None, size)}
    if scene:
        truth = Targets.of([scene], network.codes, image.device, most=len(scene.objects))
        objects, sure = detector(maps, truth.boxes, truth.present), truth.present.float()
        readings[SGCLS] = _reading(network, objects, sure, None, size)
        readings[PREDCLS] = _reading(network, objects, sure, truth.labels, size)
    return readings


def _reading(
    network: ParserNetwork, objects: Objects, scores: Tensor, known: Tensor | None, size: tuple[int, int]
) -> Reading:
    codes, present, pairs = network.codes, objects.present, both_present(objects.present)
    pair_scores = network.scorer(objects, network.chances(objects, known))[0] if network.scorer else None
    forest = network.arrange(objects, pair_scores)
    graph = network(objects, forest, pairs, known)
    chances = scores.new_zeros(*pairs.shape, len(codes.predicates))
    chances[pairs] = codes.predicate_chances(graph.predicates)
    confidences = scores[present] * (codes.confidence(graph.logits, graph.labels) if known is None else 1)

    centers = objects.centers[present].cpu().numpy() * (*size, 1)
    things = tuple(
        SceneObject(**codes.words(label), box=box, center=as_vector(center.round(2)) if codes.complete else None)  # type: ignore[arg-type]
        for label, box, center in zip(
            graph.labels.tolist(), pixel_boxes(objects.boxes[present], size), centers, strict=True
        )
    )
    arrays = (confidences, chances[0][present[0]][:, present[0]], objects.places[present])
    sure, table, places = (each.cpu().double().numpy() for each in arrays)
    return Reading(codes, things, sure, table, forest, places)


def pixel_boxes(boxes: Tensor, size: tuple[int, int]) -> list[tuple[int, int, int, int]]:
    """As a data set has them: inside the picture, and at least one pixel wide and high."""
    starts, ends = np.split((boxes.cpu().numpy() * (*size, *size)).round().astype(int), 2, 1)
    starts = np.minimum(starts, np.subtract(size, 1))
    return list(map(tuple, np.hstack([starts, np.maximum(ends, starts + 1)]).tolist()))
