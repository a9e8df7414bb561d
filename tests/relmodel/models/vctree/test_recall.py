from dataclasses import replace

import numpy as np
import pytest

from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels
from relmodel.core.triplets import first_hits, ranked_triplets
from relmodel.evaluation.metrics.graphs import matches, recalls, tally
from relmodel.evaluation.metrics.intervals import ratio
from relmodel.evaluation.tasks.parsing import constraints

A, B, C = range(3)
ON, NEAR = range(2)


def measured(scenes, k, predicates):
    """`scenes` holds ranked and true triplets, on the true objects."""
    hits, counts = [], []
    for ranked, true in scenes:
        kinds = np.array(true)[:, 1]
        found = first_hits(np.array(ranked), np.array(true), np.eye(3, dtype=bool)) < k
        hits.append(np.bincount(kinds[found], minlength=predicates))
        counts.append(np.bincount(kinds, minlength=predicates))
    return recalls(np.array(hits), np.array(counts))


def values(*arguments):
    figures = measured(*arguments)
    return [figures[name]["value"] for name in ("R", "image_mR", "pooled_mR")]


FIRST = (
    [(A, ON, B), (B, NEAR, A), (C, NEAR, A), (A, ON, C), (B, NEAR, C), (C, ON, B)],
    [(A, ON, B), (A, ON, C), (B, ON, C), (C, NEAR, A)],
)
SECOND = ([(A, ON, B), (B, NEAR, A)], [(A, ON, B)])


@pytest.mark.parametrize(
    ("k", "first", "both"),
    [
        (1, (1 / 4, 1 / 6, 1 / 6), (5 / 8, 1 / 3, 1 / 4)),
        (3, (1 / 2, 2 / 3, 2 / 3), (3 / 4, 5 / 6, 3 / 4)),
        (6, (3 / 4, 5 / 6, 5 / 6), (7 / 8, 11 / 12, 7 / 8)),
    ],
)
def test_the_two_mean_recalls_differ(k, first, both):
    assert values([FIRST], k, 2) == pytest.approx(first)
    assert values([FIRST, SECOND], k, 2) == pytest.approx(both)


def test_a_predicate_that_no_scene_has_counts_as_zero():
    figure = measured([SECOND], 1, 4)["pooled_mR"]
    assert (figure["value"], figure["over_present"]) == (0.25, 1.0)


@pytest.mark.parametrize(("constraint", "hits"), [("graph", (3, 5, 5)), ("axis", (3, 10, 10)), ("none", (3, 10, 11))])
def test_the_constraints_where_each_pair_has_two_predicates(constraint, hits):
    said = {(A, B): (0.99, 0.9), (A, C): (0.97, 0.7), (B, A): (0.05, 0.15)}
    said |= {(B, C): (0.8, 0.93), (C, A): (0.12, 0.45), (C, B): (0.6, 0.75)}
    chances, places, true = np.zeros((3, 3, 4)), [(0, 0), (1, 2), (2, 1)], []
    for (a, b), (left, front) in said.items():
        chances[a, b] = left, 1 - left, front, 1 - front
        true += [(a, 2 * axis + (places[a][axis] > places[b][axis]), b) for axis in (0, 1)]
    ranked = ranked_triplets(
        chances, np.ones(3), constraints(Vocabulary((), predicates=("left", "right", "front", "behind")))[constraint]
    )
    for k, count in zip((4, 12, 20), hits, strict=True):
        assert values([(ranked, true)], k, 4) == pytest.approx([count / 12] * 3)


def scene_of(*objects):
    relations = (Relation(0, "left", 1), Relation(1, "right", 0))
    return Labels(id=0, name="", width=100, height=100, objects=objects, relations=relations, caption="")


def test_objects_match_by_box_or_else_by_centre():
    cube = SceneObject("cube", color="red", box=(0, 0, 10, 10))
    found = [cube, replace(cube, box=(0, 0, 10, 20)), replace(cube, box=(0, 0, 10, 21)), replace(cube, color="blue")]
    assert matches(found, scene_of(cube), ["color", "shape"]).T.tolist() == [[True, True, False, False]]
    without_box = scene_of(replace(cube, box=None, center=(5, 7.9, 10)))
    assert matches(found, without_box, ["shape"]).T.tolist() == [[True, True, True, True]]
    assert not matches([replace(cube, center=(5, 4.8, 10))], without_box, ["shape"]).any()


def test_an_object_that_is_found_twice_counts_once():
    cube, ball = SceneObject("cube", box=(0, 0, 10, 10)), SceneObject("sphere", box=(20, 0, 30, 10))
    stated = [Relation(1, "left", 0), Relation(2, "left", 0), Relation(0, "left", 1)]
    counted = tally([ball, cube, cube], stated, scene_of(cube, ball), ["shape"])
    assert list(counted.values()) == [(2, 2), (2, 3), (1, 2), (1, 3)]


def test_intervals_count_scenes_and_not_what_they_hold():
    alike = ratio(np.array([0, 100] * 50), np.full(100, 100))
    assert (alike["value"], alike["n"]) == (0.5, 10_000)
    assert (alike["low"], alike["high"]) == pytest.approx((0.4, 0.6), abs=0.015)
