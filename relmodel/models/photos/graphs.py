"""A photograph's scene graph: the detector's objects, and the relations of low energy between them."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description, Phrase, Statement
from relmodel.core.boxes import centers
from relmodel.core.model import SceneGraph
from relmodel.core.open_vocabulary import SAME_NOUN_IOU, SAME_OBJECT_IOU, Proposals
from relmodel.models.photos.hypotheses import relation_logits
from relmodel.models.photos.network import BoxRelations

MAX_OBJECTS = 30


def scene_graph(
    proposals: Proposals,
    nouns: Sequence[str],
    size: tuple[int, int],
    network: BoxRelations,
    vocabulary: Vocabulary,
    threshold: float,
) -> SceneGraph:
    """Objects stand in the order of their scores. `size` is the picture's width and height."""
    boxes, labels = _objects(proposals, threshold)
    if not labels:
        return SceneGraph((), (), "")
    scaled = boxes * torch.tensor(size * 2)
    corners = torch.cat([scaled[:, :2].floor(), scaled[:, 2:].ceil()], 1).int().tolist()
    objects = tuple(SceneObject(nouns[label], box=tuple(box)) for label, box in zip(labels, corners, strict=True))
    logits = relation_logits(network, boxes)
    holding = ((a, b, code) for a, b, code in (logits > 0).nonzero().tolist() if a != b)
    relations = tuple(Relation(a, vocabulary.predicates[code], b) for a, b, code in holding)
    return SceneGraph(objects, relations, str(_description(objects, relations, vocabulary)))


def main_relations(objects: Sequence[SceneObject], relations: Sequence[Relation]) -> list[Relation]:
    """One relation between each object and an earlier one: of the rarest predicate, and then to the nearest object.

    All relations would be too many to read, and "on" tells more than "left of".
    """
    counts = Counter(relation.predicate for relation in relations)
    points = centers(torch.tensor([thing.box for thing in objects]).view(-1, 4).float())
    distances, chosen = torch.cdist(points, points).tolist(), dict[int, Relation]()
    for relation in sorted(relations, key=lambda each: (counts[each.predicate], distances[each.subject][each.object])):
        chosen.setdefault(max(relation.subject, relation.object), relation)
    return [chosen[index] for index in sorted(chosen)]


def _objects(proposals: Proposals, threshold: float) -> tuple[Tensor, list[int]]:
    """Boxes (objects, 4), and the noun of each. NMS runs within each noun, and then more mildly across them."""
    from torchvision.ops import batched_nms, nms

    scores, labels = proposals.logits.sigmoid().max(1)
    boxes, kept = proposals.boxes.clamp(0, 1), (scores > threshold).nonzero()[:, 0]
    kept = kept[batched_nms(boxes[kept], scores[kept], labels[kept], SAME_NOUN_IOU)]
    kept = kept[nms(boxes[kept], scores[kept], SAME_OBJECT_IOU)][:MAX_OBJECTS]
    return boxes[kept], labels[kept].tolist()


def _description(objects: Sequence[SceneObject], relations: Sequence[Relation], vocabulary: Vocabulary) -> Description:
    statements = [Statement(*relation) for relation in main_relations(objects, relations)]
    related = {end for statement in statements for end in (statement.subject, statement.object)}
    statements += [Statement(index) for index in range(len(objects)) if index not in related]
    return Description.any_of([Description(tuple(map(Phrase.of, objects)), tuple(statements), vocabulary)])
