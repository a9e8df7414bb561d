"""How often each predicate links two classes in the training data."""

import itertools
from collections.abc import Iterable

import torch
from torch import Tensor

from datagen.store.rows import Labels
from relmodel.core import boxes as box
from relmodel.models.vctree.codes import Codes
from relmodel.models.vctree.targets import Targets
from relmodel.models.vctree.trees import both_present

_AT_ONCE = 256
_FLOOR = 0.001


def count_predicates(scenes: Iterable[Labels], codes: Codes) -> tuple[Tensor, Tensor]:
    """log(P(predicate | subject's class, object's class) + 0.001), and how often two classes are related at all."""
    counts, scenes = torch.zeros(codes.classes, codes.classes, codes.predicate_width), iter(scenes)
    starts, related = torch.tensor(codes.starts), torch.zeros(codes.classes, codes.classes)
    while some := list(itertools.islice(scenes, _AT_ONCE)):
        truth = Targets.of(some, codes, counts.device)
        scene, subject, other = both_present(truth.present).nonzero(as_tuple=True)
        first, second = truth.labels[scene, subject, -1:], truth.labels[scene, other, -1:]
        true = truth.predicates[scene, subject, other]
        # An unlisted pair is known to be unrelated only in complete labels. Elsewhere boxes that overlap stand in.
        touch = box.areas(box.intersections(truth.boxes[scene, subject], truth.boxes[scene, other]))[:, None] > 0
        counts.index_put_((first, second, starts + true), (true > 0).float(), accumulate=True)
        counts.index_put_((first, second, starts), (true == 0 if codes.complete else touch).float(), accumulate=True)
        related.index_put_((first, second), (true > 0).any(1, keepdim=True).float(), accumulate=True)
    counts[..., starts] += 1
    shares = torch.cat([each / each.sum(-1, keepdim=True) for each in counts.split(codes.group_counts, -1)], -1)
    related = related + related.T + _FLOOR
    return (shares + _FLOOR).log(), related / related.mean()
