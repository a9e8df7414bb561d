"""The parser's network: from detected objects, through a tree, to labels and predicates."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from datagen.core.vocabulary import Vocabulary
from relmodel.core import boxes as box
from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree import trees
from relmodel.models.vctree.context import ContextEncoder
from relmodel.models.vctree.detector import Detector, ObjectFeatures
from relmodel.models.vctree.label_codec import LabelCodec
from relmodel.models.vctree.predicate_head import PredicateHead
from relmodel.models.vctree.proposal_detector import ProposalDetector
from relmodel.models.vctree.scorer import PairScorer
from relmodel.models.vctree.settings import ParserSettings, TreeSettings
from relmodel.models.vctree.tree_lstm import Levels
from relmodel.models.vctree.trees import Forest

_CONFLICT_IOU = 0.5  # Two boxes that overlap this much cannot have one class.


class GraphLogits(NamedTuple):
    logits: Tensor  # (objects that are present, codec.width)
    labels: Tensor  # (objects that are present, attributes)
    predicates: Tensor  # Logits (pairs, codec.predicate_width).


class ParserNetwork(nn.Module):
    """With `TreeSettings` it is VCTree. Otherwise it is MOTIFS with `context` and FREQ without."""

    def __init__(self, settings: ParserSettings, vocabulary: Vocabulary, context: bool = True) -> None:
        super().__init__()
        self.codec = codec = LabelCodec(vocabulary, bool(settings.complete))
        self.structure = settings.structure if isinstance(settings, TreeSettings) else None
        kind = ProposalDetector if settings.detector.is_open_vocabulary else Detector
        self.detector: Any = kind(settings.detector, codec)
        self.frequencies = nn.Parameter(torch.zeros(codec.classes, codec.classes, codec.predicate_width), context)
        self.context = ContextEncoder(settings, codec) if context else None
        self.head = PredicateHead(settings, codec.predicate_width) if context else None
        self.scorer = None
        if self.structure not in (None, "overlap"):
            self.scorer = PairScorer(settings.detector.features, codec.width, codec.classes, min(256, settings.width))

    def probabilities(self, objects: ObjectFeatures, known: Tensor | None = None) -> Tensor:
        """(scenes, objects, codec.width): the detector's label distribution, or the `known` labels one-hot."""
        return self.codec.probabilities(objects.logits) if known is None else self.codec.one_hot(known)

    def build_forest(self, objects: ObjectFeatures, scores: Tensor | None) -> Forest:
        """Each scene's tree, of the configured structure. `scores` are the `PairScorer`'s, if it has one."""
        if scores is None:
            by_column = trees.chain(-box.centers(objects.boxes)[..., 0], objects.present)
            return trees.overlap_tree(objects.boxes, objects.present) if self.structure else by_column
        if self.structure == "chain":
            return trees.score_chain(scores, objects.present)
        return self.forest_of(trees.prim(scores, objects.present), objects.present)

    def forest_of(self, spanning: trees.SpanningTrees, present: Tensor) -> Forest:
        return (trees.left_child_right_sibling if self.structure == "vctree" else trees.multi_branch)(spanning, present)

    def forward(
        self,
        objects: ObjectFeatures,
        forest: Forest,
        pairs: Tensor,
        known: Tensor | None = None,
        rng: RandomGenerator | None = None,
        teacher_labels: Tensor | None = None,
    ) -> GraphLogits:
        """Labels for all objects, and predicate logits for the pairs in the mask `pairs` (scenes, objects, objects).

        With `known` labels (scenes, objects, attributes), as in PredCls, nothing is decoded. In training the decoder
        runs, but the relation context and the frequency bias take `teacher_labels`.
        """
        present, levels = objects.present, Levels.of(forest, pairs.device)
        logits, given = objects.logits[present], teacher_labels if known is None else known
        if self.context:
            contexts = self.context.objects(objects, self.probabilities(objects, known), levels, rng)
            logits = self.context.decoder(contexts, logits, levels, rng) if known is None else logits
        labels = self._decide_labels(logits, objects) if given is None else given[present]

        scenes, *ends = pairs.nonzero(as_tuple=True)
        rows = (present.flatten().cumsum(0).view_as(present) - 1)[scenes[:, None], torch.stack(ends, 1)]
        predicates = self.frequencies[labels[rows[:, 0], -1], labels[rows[:, 1], -1]]
        if self.context and self.head:
            contexts = self.context.relations(contexts, self.codec.one_hot(labels), levels, rng)
            predicates = predicates + self.head(objects, contexts, scenes, rows)
        return GraphLogits(logits, labels, predicates)

    def _decide_labels(self, logits: Tensor, objects: ObjectFeatures) -> Tensor:
        *others, classes = self.codec.log_probs(logits.detach())
        if self.codec.complete:  # Each box is then an object of its own, whatever it overlaps.
            shapes = classes.argmax(-1)
        else:
            boxes, scenes = objects.boxes[objects.present], objects.present.nonzero()[:, 0]
            conflicts = (box.pairwise_iou(boxes, boxes) >= _CONFLICT_IOU) & (scenes[:, None] == scenes)
            shapes = without_conflicts(classes, conflicts)
        return torch.stack([*(each.argmax(-1) for each in others), shapes], -1)


def without_conflicts(log_probs: Tensor, conflicts: Tensor) -> Tensor:
    """(objects,): each box's class, such that two overlapping boxes do not share one.

    It fixes the likeliest box and class, forbids that class to the boxes that overlap it, and repeats. `log_probs` is
    (objects, classes) and `conflicts` (objects, objects).
    """
    remaining, classes = log_probs.clone(), log_probs.argmax(-1)
    for _ in range(len(classes)):
        row, best = divmod(int(remaining.argmax()), remaining.shape[1])
        classes[row] = best
        remaining[conflicts[row], best] -= 1e3  # Finite, since more boxes may overlap than there are classes.
        remaining[row] = -torch.inf
    return classes
