"""All that a parser has learned, and its way from objects to a graph."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from datagen.core.vocabulary import Vocabulary
from relmodel.core import boxes as box
from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree import trees
from relmodel.models.vctree.codes import Codes
from relmodel.models.vctree.context import Context
from relmodel.models.vctree.detector import Detector, Objects
from relmodel.models.vctree.predicates import PredicateHead
from relmodel.models.vctree.scorer import Scorer
from relmodel.models.vctree.settings import ParserSettings, TreeSettings
from relmodel.models.vctree.tree_lstm import Levels
from relmodel.models.vctree.trees import Forest

_CONFLICT = 0.5  # IoU from which two boxes cannot have one class.


class Graph(NamedTuple):
    logits: Tensor  # (objects that are present, codes)
    labels: Tensor  # (objects that are present, attributes)
    predicates: Tensor  # Logits (pairs, codes).


class ParserNetwork(nn.Module):
    """With `TreeSettings` it is VCTree. Without, it is MOTIFS if it has `context`, and else FREQ."""

    def __init__(self, settings: ParserSettings, vocabulary: Vocabulary, context: bool = True) -> None:
        super().__init__()
        self.codes = codes = Codes(vocabulary, bool(settings.complete))
        self.structure = settings.structure if isinstance(settings, TreeSettings) else None
        self.detector = Detector(settings.detector, codes)
        self.frequencies = nn.Parameter(torch.zeros(codes.classes, codes.classes, codes.predicate_width), context)
        self.context = Context(settings, codes) if context else None
        self.head = PredicateHead(settings, codes.predicate_width) if context else None
        self.scorer = None
        if self.structure not in (None, "overlap"):
            self.scorer = Scorer(settings.detector.features, codes.width, codes.classes, min(256, settings.width))

    def chances(self, objects: Objects, known: Tensor | None = None) -> Tensor:
        return self.codes.chances(objects.logits) if known is None else self.codes.certain(known)

    def arrange(self, objects: Objects, scores: Tensor | None) -> Forest:
        """`scores` are the scorer's, if there is one."""
        if scores is None:
            by_column = trees.chain(-box.middles(objects.boxes)[..., 0], objects.present)
            return trees.overlap(objects.boxes, objects.present) if self.structure else by_column
        if self.structure == "chain":
            return trees.score_chain(scores, objects.present)
        return self.grown(trees.grow(scores, objects.present), objects.present)

    def grown(self, growth: trees.Growth, present: Tensor) -> Forest:
        return (trees.binary if self.structure == "vctree" else trees.branching)(growth, present)

    def forward(
        self,
        objects: Objects,
        forest: Forest,
        pairs: Tensor,
        known: Tensor | None = None,
        rng: RandomGenerator | None = None,
        taught: Tensor | None = None,
    ) -> Graph:
        """`pairs` (scenes, objects, objects) says which to read.

        `known` labels take the detector's and the decoder's place. Training decodes, but goes on with `taught`.
        """
        present, levels = objects.present, Levels.of(forest, pairs.device)
        logits, given = objects.logits[present], taught if known is None else known
        if self.context:
            contexts = self.context.objects(objects, self.chances(objects, known), levels, rng)
            logits = self.context.decoder(contexts, logits, levels, rng) if known is None else logits
        labels = self._decided(logits, objects) if given is None else given[present]

        scenes, *ends = pairs.nonzero(as_tuple=True)
        rows = (present.flatten().cumsum(0).view_as(present) - 1)[scenes[:, None], torch.stack(ends, 1)]
        predicates = self.frequencies[labels[rows[:, 0], -1], labels[rows[:, 1], -1]]
        if self.context and self.head:
            contexts = self.context.relations(contexts, self.codes.certain(labels), levels, rng)
            predicates = predicates + self.head(objects, contexts, scenes, rows)
        return Graph(logits, labels, predicates)

    def _decided(self, logits: Tensor, objects: Objects) -> Tensor:
        *others, classes = self.codes.log_chances(logits.detach())
        boxes, scenes = objects.boxes[objects.present], objects.present.nonzero()[:, 0]
        rivals = (box.ious(boxes[:, None], boxes) >= _CONFLICT) & (scenes[:, None] == scenes)
        # Where labels are complete each box is an object of its own, whatever it overlaps.
        shapes = classes.argmax(-1) if self.codes.complete else without_conflicts(classes, rivals)
        return torch.stack([*(each.argmax(-1) for each in others), shapes], -1)


def without_conflicts(log_chances: Tensor, rivals: Tensor) -> Tensor:
    """Fixes the likeliest box and class, forbids that class to the box's rivals, and so on."""
    remaining, classes = log_chances.clone(), log_chances.argmax(-1)
    for _ in range(len(classes)):
        row, best = divmod(int(remaining.argmax()), remaining.shape[1])
        classes[row] = best
        remaining[rivals[row], best] -= 1e3  # Not for good: there may be more rivals than classes.
        remaining[row] = -torch.inf
    return classes
