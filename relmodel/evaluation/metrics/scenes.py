"""Measures that compare detected objects with named or true ones."""

import itertools
import statistics
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist

from datagen.core.scene import SceneObject
from datagen.language.description import Phrase

_MISMATCH_COST = 1e6
_MIN_OFFSET = 0.02  # Of the picture. Two true centres closer than this along an axis have no order there.


def match(phrases: Sequence[Phrase], found: Sequence[SceneObject], costs: np.ndarray | float = 0.0) -> dict[int, int]:
    """Hungarian matching: the index of each matched phrase's object, at the lowest `costs` (phrases, found)."""
    fits = np.array([[phrase.fits(thing) for thing in found] for phrase in phrases], bool)
    fits = fits.reshape(len(phrases), len(found))
    pairs = zip(*linear_sum_assignment(np.where(fits, costs, _MISMATCH_COST)), strict=True)
    return {int(phrase): int(thing) for phrase, thing in pairs if fits[phrase, thing]}


def preserved(before: Sequence[SceneObject], after: Sequence[SceneObject]) -> list[bool]:
    """For each object, whether it is still there with its attributes, less than half its size from where it was."""
    moves = _moves(before, after)
    pairs = match([Phrase.of(thing) for thing in before], after, moves)
    return [
        index in pairs and bool(moves[index, pairs[index]] < _half_size(thing)) for index, thing in enumerate(before)
    ]


def new_stacks(
    before: Sequence[SceneObject],
    old: Sequence[Sequence[int]],
    after: Sequence[SceneObject],
    new: Sequence[Sequence[int]],
) -> list[set[int]]:
    """The stacks `new` of `after` that join objects from different stacks `old`, each as indices into `before`."""
    pairs = match([Phrase.of(thing) for thing in before], after, _moves(before, after))
    members = ({index for index, found in pairs.items() if found in stack} for stack in new)
    return [each for each in members if not any(each <= set(stack) for stack in old)]


def relational_similarity(true: Sequence[SceneObject], found: Sequence[SceneObject]) -> float:
    """The share of true objects found, times the share of orderings kept among them and the picture's middle."""
    true_centers, found_centers = _centers(true), _centers(found)
    pairs = match([Phrase.of(thing) for thing in true], found, cdist(true_centers, found_centers))
    middle = np.full(2, 0.5)
    nodes = [(middle, middle), *((true_centers[a], found_centers[b]) for a, b in pairs.items())]
    agreements = [
        bool(true_gap * found_gap > 0)
        for one, other in itertools.combinations(nodes, 2)
        for true_gap, found_gap in zip(one[0] - other[0], one[1] - other[1], strict=True)
        if abs(true_gap) > _MIN_OFFSET
    ]
    return len(pairs) / len(true) * statistics.fmean(agreements or [True])


def layout_spread(phrases: Sequence[Phrase], pictures: Sequence[Sequence[SceneObject]]) -> float | None:
    """How far a named object lies from itself in another picture, on average. None if none is found twice."""
    matches = [(match(phrases, found), _centers(found)) for found in pictures]
    tracks = [[centers[pairs[index]] for pairs, centers in matches if index in pairs] for index in range(len(phrases))]
    spreads = [pdist(track).mean() for track in tracks if len(track) > 1]
    return statistics.fmean(spreads) if spreads else None


def _moves(before: Sequence[SceneObject], after: Sequence[SceneObject]) -> np.ndarray:
    return cdist(*(np.reshape([thing.position for thing in side], (-1, 3)) for side in (before, after)))


def _centers(objects: Sequence[SceneObject]) -> np.ndarray:
    return np.reshape([thing.center for thing in objects], (-1, 3))[:, :2]


def _half_size(thing: SceneObject) -> float:
    """Imported CLEVR has no extents, but its objects stand on the floor."""
    assert thing.position
    return max(thing.extent) if thing.extent else thing.position[2]
