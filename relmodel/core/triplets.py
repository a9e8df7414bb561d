"""Ranks predicted (subject, predicate, object) triplets, for Recall@K."""

from collections.abc import Sequence

import numpy as np

from datagen.core.predicates import BUILT_IN
from datagen.core.vocabulary import Vocabulary


def predicate_axes(vocabulary: Vocabulary) -> list[list[int]]:
    """Groups of predicate indices, of each of which at most one is taken to hold for an ordered pair.

    A predicate shares an axis with an inverse that excludes it. Any other predicate that a world defines has an axis
    of its own. The rest share one, as Visual Genome's do under the graph constraint.
    """
    axes: dict[str | None, list[int]] = {}
    for index, record in enumerate(vocabulary.records):
        inverse, axis = vocabulary.inverse(record.name), None
        if inverse and inverse in record.excludes:
            axis = min(record.name, inverse)
        elif record.rule and record.name not in BUILT_IN:
            axis = record.name
        axes.setdefault(axis, []).append(index)
    return list(axes.values())


def ranked_triplets(probabilities: np.ndarray, confidences: np.ndarray, groups: Sequence[Sequence[int]]) -> np.ndarray:
    """(triplets, 3): subject, predicate and object, by P(subject) * P(predicate) * P(object), the highest first.

    `probabilities` is (subjects, objects, predicates) and `confidences` (objects,). An ordered pair offers only its
    best predicate of each group.
    """
    subjects, others = np.nonzero(~np.eye(len(probabilities), dtype=bool))
    pairs = probabilities[subjects, others]
    best = np.stack([np.array(group)[pairs[:, group].argmax(1)] for group in groups], 1)
    scores = np.take_along_axis(pairs, best, 1) * (confidences[subjects] * confidences[others])[:, None]
    triplets = np.stack(np.broadcast_arrays(subjects[:, None], best, others[:, None]), -1).reshape(-1, 3)
    return triplets[np.argsort(-scores.ravel(), kind="stable")]


def first_hits(ranked: np.ndarray, true: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """(true triplets,): the rank, from 0, of the first prediction that matches each, or infinity.

    `matches` is (predicted objects, true objects). One prediction may match several true triplets.
    """
    hits = (
        (ranked[:, None, 1] == true[:, 1]) & matches[ranked[:, 0]][:, true[:, 0]] & matches[ranked[:, 2]][:, true[:, 2]]
    )
    return np.where(hits.any(0), hits.argmax(0), np.inf) if len(ranked) else np.full(len(true), np.inf)
