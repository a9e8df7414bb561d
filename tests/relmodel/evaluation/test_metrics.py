"""Each metric against a case worked out on paper."""

import numpy as np
import pytest

from datagen.core.scene import SceneObject
from datagen.language.description import Phrase
from relmodel.evaluation.metrics.intervals import mean, rate
from relmodel.evaluation.metrics.quality import frechet_distance, kernel_distance
from relmodel.evaluation.metrics.scenes import layout_spread, match, new_stacks, preserved, relational_similarity


def cube(color, x=0.0, y=0.0):
    return SceneObject("cube", color=color, position=(x, y, 0.5), center=(x, y, 0.5), extent=(0.5, 0.5, 0.5))


def test_the_wilson_interval():
    # (0.8 + z^2 / 20 +- z * sqrt(0.016 + z^2 / 400)) / (1 + z^2 / 10), with z = 1.96.
    assert rate([True] * 8 + [False] * 2) == pytest.approx({"value": 0.8, "low": 0.4902, "high": 0.9433, "n": 10}, 1e-3)
    assert rate([])["value"] is None


def test_students_interval():
    # A deviation of 1, so 5 +- 4.303 / sqrt(3).
    assert mean([4, 5, 6]) == pytest.approx({"value": 5, "low": 2.516, "high": 7.484, "n": 3}, 1e-3)


def test_each_phrase_gets_an_object_of_its_own():
    phrases = [Phrase(shape="cube"), Phrase(color="red"), Phrase(color="red")]
    pairs = match(phrases, [cube("red"), cube("blue"), cube("green")])
    assert len(pairs) == 2 and pairs[0] != 0
    assert match(phrases, []) == {}


def test_preserved():
    before = [cube("red"), cube("blue", 2), cube("green", 4), cube("gray", 6), cube("gray", 6.2)]
    after = [cube("red", 0.3, 0.3), cube("blue", 2.4, 0.4), cube("cyan", 4), cube("gray", 6)]
    # Moved by 0.42; moved by 0.57; recoloured; in place; gone, though its twin stands near.
    assert preserved(before, after) == [True, False, False, True, False]
    assert preserved([], after) == []


def test_a_stack_is_new_if_its_objects_stood_apart():
    before = [cube("red"), cube("blue"), cube("green", 4), cube("gray", 6)]
    after, old = before[::-1], [[0, 1], [2], [3]]
    assert new_stacks(before, old, after, [[0], [1], [2, 3]]) == []
    assert new_stacks(before, old, after, [[0], [1, 2], [3]]) == [{1, 2}]


def test_relational_similarity():
    true = [cube("red", 0.2, 0.2), cube("blue", 0.8, 0.7), cube("green", 0.4, 0.9)]
    assert relational_similarity(true, true) == 1
    assert relational_similarity(true, []) == 0
    # Green is missing. Red, blue and the middle have 6 orderings; red has crossed the middle and blue, sideways.
    assert relational_similarity(true, [cube("red", 0.9, 0.2), cube("blue", 0.8, 0.7)]) == pytest.approx(2 / 3 * 4 / 6)


def test_layout_spread():
    pictures = [[cube("red"), cube("blue", 0.5)], [cube("red", 0.3), cube("blue", 0.5)], [cube("red", 0.3, 0.4)]]
    # Red's three places lie 0.3, 0.4 and 0.5 apart. Blue never moves.
    assert layout_spread([Phrase(color="red"), Phrase(color="blue")], pictures) == pytest.approx((0.4 + 0) / 2)
    assert layout_spread([Phrase(color="green")], pictures) is None


def test_the_frechet_distance():
    cross = np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])
    # Variances of 2/3 and 6 along each of two axes, and means 5 apart: 25 + 2 * (2/3 + 6 - 2 * 2).
    assert frechet_distance(cross, 3 * cross + (3, 4)) == pytest.approx(25 + 16 / 3)
    assert frechet_distance(cross, cross) == pytest.approx(0, abs=1e-9)


def test_the_kernel_distance():
    # Within: (0 * 1 + 1)^3 = 1 and (1 * 2 + 1)^3 = 27. Across: (1 + 1 + 8 + 27) / 4.
    assert kernel_distance(np.array([[0.0], [1]]), np.array([[1.0], [2]])) == pytest.approx(1 + 27 - 2 * 37 / 4)
