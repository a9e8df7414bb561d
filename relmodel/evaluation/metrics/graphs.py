"""How well a predicted scene graph fits the true one, and the recalls of a whole set of scenes."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from datagen.core.scene import Relation, SceneObject
from datagen.store.rows import Labels
from relmodel.core.boxes import pairwise_iou
from relmodel.evaluation.metrics.intervals import Estimate, ratio
from relmodel.training.places import has_boxes

_MIN_IOU = 0.5
_MAX_CENTER_DISTANCE = 0.03  # Of the picture's width. In CLEVR that is the radius of a small object.
Tally = dict[str, tuple[int, int]]  # By metric: how many were right, and of how many.


def matches(objects: Sequence[SceneObject], scene: Labels, attributes: Sequence[str]) -> np.ndarray:
    """(predicted, true): whether two objects agree in `attributes`, and have an IoU of 0.5 or else close centres."""
    if not objects:
        return np.zeros((0, len(scene.objects)), bool)
    agree = [[all(getattr(a, key) == getattr(b, key) for key in attributes) for b in scene.objects] for a in objects]
    if has_boxes(scene) and all(thing.box for thing in objects):
        found, true = (torch.tensor([thing.box for thing in each]) for each in (objects, scene.objects))
        return np.array(agree) & (pairwise_iou(found, true) >= _MIN_IOU).numpy()
    gaps = np.linalg.norm(_centers(objects)[:, None] - _centers(scene.objects), axis=-1)
    return np.array(agree) & (gaps <= _MAX_CENTER_DISTANCE * scene.width)


def _centers(objects: Sequence[SceneObject]) -> np.ndarray:
    corners = (thing.center[:2] * 2 if thing.center else thing.box or (np.nan,) * 4 for thing in objects)
    return np.array(list(corners), float).reshape(-1, 2, 2).mean(1)


def tally(
    objects: Sequence[SceneObject], relations: Sequence[Relation], scene: Labels, attributes: Sequence[str]
) -> Tally:
    """Objects are paired one to one, and a relation is right only between two right objects."""
    fits = matches(objects, scene, attributes)
    paired = {a: b for a, b in zip(*linear_sum_assignment(fits, maximize=True), strict=True) if fits[a, b]}
    stated = set(map(tuple, relations))
    right = len({(paired.get(a), name, paired.get(b)) for a, name, b in stated} & set(scene.relations))
    return {
        "object_recall": (len(paired), len(scene.objects)),
        "object_precision": (len(paired), len(objects)),
        "relation_recall": (right, len(scene.relations)),
        "relation_precision": (right, len(stated)),
    }


def pooled(tallies: Sequence[Tally]) -> dict[str, Estimate]:
    """Each metric over all scenes together."""
    return {metric: ratio(*np.array([each[metric] for each in tallies]).T) for metric in tallies[0]}


def recalls(hits: np.ndarray, counts: np.ndarray) -> dict[str, Estimate]:
    """R@K and both kinds of mR@K. `counts` (scenes, predicates) has the true triplets, `hits` those in the top K."""
    totals = counts.sum(1)
    return {
        "R": ratio(hits.sum(1) / totals.clip(1), totals > 0),
        "pooled_mR": _over_predicates(hits, counts),
        "image_mR": _over_predicates(hits / counts.clip(1), counts > 0),
    }


def _over_predicates(right: np.ndarray, asked: np.ndarray) -> Estimate:
    """As in the published tables, a predicate that no scene has counts as 0."""
    mean, share_present = ratio(right, asked), float(asked.any(0).mean())
    return mean | {"over_present": mean["value"] and mean["value"] / share_present}
