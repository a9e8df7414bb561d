import numpy as np
import pytest

import relmodel
from datagen import RelcError
from datagen.core.logic import holds
from datagen.core.parser import parse
from relmodel.evaluation.rates import rate
from relmodel.evaluation.tasks import TASKS


class Oracle(relmodel.Model):
    """Knows each picture's labels, and gives true descriptions the energy `when_true` and false ones 0."""

    def __init__(self, data, when_true):
        self.vocabulary, self.when_true = data.vocabulary, when_true
        self.scenes = {scene.image.tobytes(): scene for scene in data["test"]}

    def energy(self, images, description):
        scene, meaning = self.scenes[images[0].tobytes()], parse(str(description), self.vocabulary)
        return np.array([self.when_true * holds(meaning, scene.objects, scene.relations)])


def test_the_wilson_interval():
    # (0.8 + z^2 / 20 +- z * sqrt(0.016 + z^2 / 400)) / (1 + z^2 / 10), with z = 1.96.
    assert rate([True] * 8 + [False] * 2) == pytest.approx({"value": 0.8, "low": 0.4902, "high": 0.9433, "n": 10}, 1e-3)


@pytest.mark.parametrize(("when_true", "score"), [(-1, 1), (1, 0), (0, 0)], ids=["right", "wrong", "tied"])
def test_ceiling_and_floor(clevr, when_true, score):
    rows = relmodel.evaluate(Oracle(clevr, when_true), clevr)
    assert [(row["task"], row["value"]) for row in rows] == [("retrieval", score), ("flipped", score)]
    assert all(5 <= row["n"] < 20 for row in rows)


def test_chance_is_one_in_the_candidates(toy):
    rows = relmodel.evaluate(Oracle(toy, -1), toy, ["retrieval"], relations=[1, 2, 3], n=7)
    assert [(row["relations"], row["chance"], row["n"]) for row in rows] == [(1, 0.5, 7), (2, 0.25, 7), (3, 0.125, 7)]


def test_questions_are_clear_and_their_rivals_false(clevr):
    questions = list(TASKS["retrieval"].questions(clevr, "train", 3))
    assert len(questions) > 8
    for question in questions:
        scene = question.row.labels
        assert len({frozenset((a, b)) for a, _, b in question.relations}) == 3
        for a, predicate, b in question.relations:
            axis = {"left": scene.directions.right, "front": scene.directions.behind, "above": (0, 0, 1)}
            axis |= {"right": axis["left"], "behind": axis["front"], "below": axis["above"]}
            assert abs(np.subtract(scene.objects[a].position, scene.objects[b].position) @ axis[predicate]) >= 0.4
        for rival in question.rivals:
            stated = {(a, name, b) for (a, _, b), name in zip(question.relations, rival, strict=True)}
            assert not stated <= set(scene.relations)


def test_a_model_without_the_words_is_refused(toy_run, clevr):
    with pytest.raises(RelcError, match="does not know 'small'"):
        relmodel.evaluate(relmodel.load(toy_run), clevr)
