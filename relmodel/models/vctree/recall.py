"""Where the true triplets of a scene stand among the predicted ones."""

from collections.abc import Sequence

import numpy as np

Axes = Sequence[Sequence[int]]  # Groups of predicates, of each of which a pair offers only its best.


def ranked_triplets(chances: np.ndarray, confidences: np.ndarray, axes: Axes) -> np.ndarray:
    """Rows of subject, predicate and object, the best first.

    `chances` is (subjects, objects, predicates), and `confidences` the chance of each object's label.
    """
    subjects, others = np.nonzero(~np.eye(len(chances), dtype=bool))
    pairs = chances[subjects, others]
    offers = np.stack([np.array(axis)[pairs[:, axis].argmax(1)] for axis in axes], 1)
    scores = np.take_along_axis(pairs, offers, 1) * (confidences[subjects] * confidences[others])[:, None]
    triplets = np.stack(np.broadcast_arrays(subjects[:, None], offers, others[:, None]), -1).reshape(-1, 3)
    return triplets[np.argsort(-scores.ravel(), kind="stable")]


def first_hits(ranked: np.ndarray, true: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """For each true triplet the rank, from 0, of the first that matches it, or infinity.

    `matches` is (predicted objects, true objects). One prediction may match several true triplets.
    """
    hits = (
        (ranked[:, None, 1] == true[:, 1]) & matches[ranked[:, 0]][:, true[:, 0]] & matches[ranked[:, 2]][:, true[:, 2]]
    )
    return np.where(hits.any(0), hits.argmax(0), np.inf) if len(ranked) else np.full(len(true), np.inf)
