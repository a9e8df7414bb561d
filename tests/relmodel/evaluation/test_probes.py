"""The task `probes`, with models whose scores are known beforehand."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import relmodel
from datagen import RelcError
from datagen.core.scene import SceneObject
from datagen.language.logic import holds
from datagen.language.parser import parse
from datagen.probes import balancing, probe_set
from datagen.probes.probe_set import Probe, ProbeSet
from datagen.worlds.relations import RelationConfig, predicate_records
from relmodel.evaluation.metrics.text_only import text_only_credits
from relmodel.evaluation.replies import read_reply
from support.labelled_scenes import WORDS, labelled, placed, random_row, row_number


class Oracle:
    def __init__(self, data):
        self._scenes, self._words = list(data["test"]), data.vocabulary

    def is_true(self, picture, text):
        scene = self._scenes[row_number(picture)]
        return holds(parse(text, self._words), scene.objects, scene.relations)

    def energy(self, images, description):
        return [float(not self.is_true(picture, description)) for picture in images]


class ChattyOracle:
    """It works from the prompt's text, as a real model has to."""

    def __init__(self, data):
        self._is_true = Oracle(data).is_true

    def ask(self, image, question):
        head, *lines = question.splitlines()
        if not lines:
            return "Yes." if self._is_true(image, head.removeprefix("Is there ").partition("?")[0]) else "No, none."
        ending = head.removeprefix("Which of these is")[:-1] if "of these" in head else ""
        return next(f"Answer: {line[0]}" for line in lines[:-1] if self._is_true(image, line[3:] + ending))


class AlwaysFirst:
    def ask(self, image, question):
        return "I cannot tell." if question.startswith("Is there") else "A"


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    rng = random.Random(0)
    return labelled(tmp_path_factory.mktemp("twins"), [random_row(rng) for _ in range(16)], twins=True)


def scores(model, data, **options):
    return {row["metric"]: row for row in relmodel.evaluate(model, data, ["probes"], **options)}


@pytest.mark.parametrize("model", [Oracle, ChattyOracle])
def test_a_model_that_knows_the_scenes_is_always_right(twins, model):
    rows = scores(model(twins), twins, n=10)
    assert {row["value"] for metric, row in rows.items() if "accuracy" in metric} == {1}
    assert rows["accuracy"]["scenes"] == 10 and rows["accuracy"]["n"] > 100 and rows["pair_accuracy"]["n"] <= 10
    assert rows["accuracy"]["low"] < 0.75  # Ten scenes, however many probes they have.
    assert ("group_accuracy" in rows, "unreadable" in rows) == (model is Oracle, model is ChattyOracle)
    assert rows["text_only"]["run"] == "text only" and rows["text_only"]["scenes"] > 10


def test_a_fixed_reply_gets_chance_and_no_pair_and_an_unreadable_one_is_wrong(twins):
    rows = scores(AlwaysFirst(), twins)
    assert rows["accuracy_relation_flipped"]["value"] == pytest.approx(0.5, abs=0.03)
    assert rows["accuracy_multiple_choice"]["value"] == pytest.approx(0.25, abs=0.04)
    assert rows["pair_accuracy"]["value"] == rows["accuracy_yes_no"]["value"] == 0
    assert rows["unreadable"]["value"] == pytest.approx(rows["accuracy_yes_no"]["n"] / rows["accuracy"]["n"])


def test_without_twins_there_is_no_pair_accuracy_and_a_model_may_refuse_negation():
    class Affirmative(Oracle):
        def energy(self, images, description):
            if " not " in description:
                raise RelcError("No negation.")
            return super().energy(images, description)

    rng, records = random.Random(0), predicate_records({"near": RelationConfig("distance", at_most=1.5)}, {})
    words = replace(WORDS, predicates=("left", "right", "near"), records=records)
    data = labelled(Path("data"), [random_row(rng) for _ in range(12)], words)
    rows = scores(Affirmative(data), data)
    assert rows["accuracy"]["value"] == 1 and rows["accuracy"]["left_out"] > 0
    assert rows["pair_accuracy"]["value"] is None and "--pairs" in rows["pair_accuracy"]["reason"]


def test_the_text_only_control_finds_a_planted_bias_and_balancing_removes_it(monkeypatch):
    rng = random.Random(0)
    scenes = [sorted(random_row(rng), key=lambda thing: thing.shape != "ball") for _ in range(600)]  # Balls stand left.
    data = labelled(Path("data"), [[placed(thing, float(x)) for x, thing in enumerate(each)] for each in scenes])
    monkeypatch.setattr(probe_set, "KINDS", ("relation_flipped", "arguments_swapped", "yes_no"))
    monkeypatch.setattr(probe_set, "_MAX_DRAWS", 2)

    def control():
        rows = scores(AlwaysFirst(), data, n=1)
        return [rows[f"text_only_{kind}"] for kind in probe_set.KINDS]

    assert all(abs(row["value"] - 0.5) < 0.06 and row["n"] > 400 and "note" not in row for row in control())
    monkeypatch.setattr(balancing, "_SIGNIFICANT", np.inf)
    assert all(row["value"] > 0.58 and "above chance" in row["note"] for row in control())


def test_the_text_only_control_finds_a_favoured_place_and_learns_nothing_from_a_scene_itself(twins):
    probes = [probe for _, found in ProbeSet(twins, "test") for probe in found if probe.kind == "object_replaced"]
    assert text_only_credits([replace(each, answer=1) for each in probes], range(len(probes))).mean() > 0.8
    repeated = [probe for probe in probes for _ in range(20)]
    assert text_only_credits(repeated, range(len(repeated))).mean() > 0.9
    assert text_only_credits(repeated, np.arange(len(repeated)) // 20).mean() < 0.75


@pytest.mark.parametrize(
    ("kind", "reply", "choice"),
    [
        *(("relation_flipped", reply, 1) for reply in ("B", "b.", " Answer: B", "(B)", "The answer is **B**.")),
        ("relation_flipped", "A. a red cube left of a blue ball", 0),
        ("relation_flipped", "A is correct", 0),
        ("relation_flipped", "A red cube right of a blue ball.", 1),
        ("relation_flipped", "The red cube is right of the blue ball", 1),
        *(("relation_flipped", reply, None) for reply in ("", "A or B", "C", "A cube.", "I cannot tell")),
        ("yes_no", "Yes, no doubt.", 0),
        ("yes_no", "The answer is NO", 1),
        *(("yes_no", reply, None) for reply in ("Nothing", "Maybe yes, maybe no")),
    ],
)
def test_reading_a_reply(kind, reply, choice):
    captions = tuple(parse(f"a red cube {side} of a blue ball", WORDS) for side in ("left", "right"))
    assert read_reply(reply, Probe(kind, captions, 0)) == choice


def test_data_without_a_relation_is_refused():
    data = labelled(Path("data"), [[placed(SceneObject("cube"), 0.0)]])
    with pytest.raises(RelcError, match="two visible objects"):
        scores(AlwaysFirst(), data)
