"""How often each predicate links two classes in the training data."""

import itertools
from collections.abc import Iterable

import torch
from torch import Tensor

from datagen.store.rows import Labels
from relmodel.core import boxes as box
from relmodel.models.vctree.label_codec import LabelCodec
from relmodel.models.vctree.targets import Targets
from relmodel.models.vctree.trees import pair_mask

_BATCH_SIZE = 256
_EPSILON = 0.001


def count_predicates(scenes: Iterable[Labels], codec: LabelCodec) -> tuple[Tensor, Tensor]:
    """The frequency bias (classes, classes, predicate_width), and the co-occurrence table (classes, classes).

    The bias is log(P(predicate | subject's class, object's class) + 0.001), as in Zellers et al. (2018). The table says
    how often two classes are related at all, as a multiple of its mean.
    """
    counts, scenes = torch.zeros(codec.classes, codec.classes, codec.predicate_width), iter(scenes)
    starts, related = torch.tensor(codec.starts), torch.zeros(codec.classes, codec.classes)
    while some := list(itertools.islice(scenes, _BATCH_SIZE)):
        truth = Targets.of(some, codec, counts.device)
        scene, subject, other = pair_mask(truth.present).nonzero(as_tuple=True)
        first, second = truth.labels[scene, subject, -1:], truth.labels[scene, other, -1:]
        true = truth.predicates[scene, subject, other]
        # An unlisted pair is known to be unrelated only in complete labels. Elsewhere boxes that overlap stand in.
        touch = box.areas(box.intersections(truth.boxes[scene, subject], truth.boxes[scene, other]))[:, None] > 0
        counts.index_put_((first, second, starts + true), (true > 0).float(), accumulate=True)
        counts.index_put_((first, second, starts), (true == 0 if codec.complete else touch).float(), accumulate=True)
        related.index_put_((first, second), (true > 0).any(1, keepdim=True).float(), accumulate=True)
    counts[..., starts] += 1
    shares = torch.cat([each / each.sum(-1, keepdim=True) for each in counts.split(codec.group_counts, -1)], -1)
    related = related + related.T + _EPSILON
    return (shares + _EPSILON).log(), related / related.mean()
