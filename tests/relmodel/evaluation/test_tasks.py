import numpy as np
import pytest

import relmodel
from datagen import RelcError
from datagen.language.logic import holds, require_possible
from datagen.language.parser import parse
from relmodel.evaluation.tasks import TASKS
from relmodel.evaluation.tasks.ranking import false_descriptions


class Oracle(relmodel.Model):
    """Knows each picture's labels, and gives true descriptions the energy `when_true` and false ones 0."""

    def __init__(self, data, when_true):
        self.vocabulary, self.when_true = data.vocabulary, when_true
        self.scenes = {scene.image.tobytes(): scene for scene in data["test"]}

    def energy(self, images, description):
        scene, meaning = self.scenes[images[0].tobytes()], parse(str(description), self.vocabulary)
        return np.array([self.when_true * holds(meaning, scene.objects, scene.relations)])


@pytest.mark.parametrize(("when_true", "score"), [(-1, 1), (1, 0), (0, 0)], ids=["right", "wrong", "tied"])
def test_ceiling_and_floor(clevr, when_true, score):
    rows = relmodel.evaluate(Oracle(clevr, when_true), clevr, ["retrieval", "flipped", "equivalence"])
    # Energies of the wrong sign still agree with each other.
    assert [row["value"] for row in rows] == [score, score, abs(when_true)]
    assert all(5 <= row["n"] < 20 for row in rows)


def test_chance_is_one_in_the_candidates(toy):
    rows = relmodel.evaluate(Oracle(toy, -1), toy, ["retrieval"], relations=[1, 2, 3], n=7)
    assert [(row["relations"], row["chance"], row["n"]) for row in rows] == [(1, 0.5, 7), (2, 0.25, 7), (3, 0.125, 7)]


def test_cases_are_clear_and_their_rivals_false(clevr):
    cases = TASKS["retrieval"].cases(clevr, "train", 3, 100)
    assert len(cases) > 8
    for case in cases:
        scene = case.scene
        assert len({frozenset((a, b)) for a, _, b in case.relations}) == 3
        for a, predicate, b in case.relations:
            axis = {"left": scene.directions.right, "front": scene.directions.behind, "above": (0, 0, 1)}
            axis |= {"right": axis["left"], "behind": axis["front"], "below": axis["above"]}
            assert abs(np.subtract(scene.objects[a].position, scene.objects[b].position) @ axis[predicate]) >= 0.4
        assert holds(case.description, scene.objects, scene.relations)
        for rival in (*false_descriptions(case), case.flipped(1), case.flipped(3)):
            assert not holds(rival, scene.objects, scene.relations)
        require_possible(case.flipped(3))


def test_a_model_without_the_words_is_refused(toy_run, clevr):
    with pytest.raises(RelcError, match="does not know 'small'"):
        relmodel.evaluate(relmodel.load(toy_run), clevr, "retrieval")
