"""A world's own predicates, in every task, under the shipped judges, and in the judges' and the parser's training."""

import random
from pathlib import Path

import numpy as np
import pytest
import torch

import datagen
import relmodel
from datagen import RelcError
from datagen.core.scene import Relation, SceneObject
from datagen.language.description import Clause
from datagen.language.logic import holds
from datagen.language.parser import parse
from relmodel.api.judge_selection import fixed_extents, select_judges
from relmodel.core.triplets import predicate_axes
from relmodel.evaluation.tasks import TASKS
from relmodel.evaluation.tasks.ranking import false_descriptions
from relmodel.judges.classifier_learner import ClassifierLearner, _TrueClauses
from relmodel.judges.settings import ClassifierSettings
from relmodel.models.vctree.description import describe_graph, minimal_relations
from relmodel.models.vctree.label_codec import LabelCodec
from relmodel.models.vctree.targets import Targets
from support.commands import relc, relc_json

CPU = torch.device("cpu")
RELATIONS = """
[relations.near]
rule = "distance"
at_most = 2.5
words = ["next to"]

[relations.larger]
rule = "volume"
ratio = 1.5
words = ["larger than"]
inverse = { name = "smaller", words = ["smaller than"] }

[relations.facing]
rule = "facing"
within = 60
"""


@pytest.fixture(scope="module")
def own(blender, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "world.toml").write_text(RELATIONS)
    options = {"val_n": 0, "test_n": 50, "size": 64, "objects": (3, 4), "config": folder / "world.toml"}
    return datagen.build("clevr", 4, folder / "data", **options)


class Oracle:
    """Reads text, and gives the energy 0 to what is true of a test scene and 1 to the rest."""

    def __init__(self, data, negates=True):
        self.vocabulary, self.negates = data.vocabulary, negates
        self.scenes = {scene.image.tobytes(): scene for scene in data["test"]}

    def energy(self, images, description):
        scene, meaning = self.scenes[images[0].tobytes()], parse(str(description), self.vocabulary)
        if meaning.denied and not self.negates:
            raise RelcError("No negation.")
        return [1 - holds(meaning, scene.objects, scene.relations)]


def stated(cases):
    return {name for case in cases for _, name, _ in case.relations}


def test_every_flip_and_rival_is_false_and_reads_back(own):
    cases = TASKS["flipped"].cases(own, "test", 2, 100)
    assert stated(cases) >= {"near", "larger", "smaller", "facing", "left"}
    for case in cases:
        assert holds(case.description, case.scene.objects, case.scene.relations)
        for false in (case.flipped(1), case.flipped(), *false_descriptions(case)[::7]):
            assert not holds(parse(str(false), own.vocabulary), case.scene.objects, case.scene.relations)


def test_an_edit_is_never_asked_to_change_sizes(own):
    assert stated(TASKS["editing"].cases(own, "test", 2, 100)) & {"near", "larger", "smaller"} == {"near"}


def test_an_oracle_gets_every_ranking_right(own):
    rows = relmodel.evaluate(Oracle(own), own, ["retrieval", "flipped", "equivalence"], relations=1)
    assert [row["value"] for row in rows] == [1, 1, 1] and rows[1]["n"] > rows[2]["n"] > 30  # "facing" has no converse.


def test_a_model_that_cannot_negate_is_scored_on_the_rest(own):
    able, unable = (relmodel.evaluate(Oracle(own, negates), own, "flipped")[0] for negates in (True, False))
    assert unable["left_out"] > 0 and unable["n"] + unable["left_out"] == able["n"] and "No negation" in unable["note"]


def test_the_shipped_judges_apply_and_say_what_they_leave_out(own):
    printed = relc_json("eval", "--task", "judge", "--data", own.path, "--relations", 1)
    rows, cases = {row["metric"]: row for row in printed["results"]}, TASKS["judge"].cases(own, "test", 1, 100)
    names = [case.relations[0].predicate for case in cases]
    assert rows["ceiling"]["judges"] == ["pretrained:judge-clevr", "pretrained:classifier-clevr"]
    assert rows["ceiling"]["value"] >= 0.85 and rows["floor_flipped"]["value"] <= 0.05
    assert rows["ceiling"]["left_out"] == names.count("facing") > 0 and "'facing'" in rows["ceiling"]["note"]
    assert rows["classifier_ceiling"]["n"] == sum(name not in ("near", "larger", "smaller", "facing") for name in names)
    assert len(printed["warnings"]) == 2


@pytest.mark.parametrize("name", ["near", "larger"])
def test_the_detector_tells_true_from_false(own, name):
    judges, pairs, truths = select_judges(own, device="cpu"), [], []
    for case in TASKS["generation"].cases(own, "test", 1, 100):
        relation = case.relations[0]._replace(predicate=name)
        pairs.append((case.picture(), case.describe([relation])))
        truths.append(relation in case.scene.relations)
    verdicts = judges.judge(pairs)
    assert 5 <= sum(truths) <= len(truths) - 5
    assert np.mean([each.detected == truth for each, truth in zip(verdicts, truths, strict=True)]) >= 0.85
    with pytest.raises(RelcError, match="cannot judge 'facing'"):
        verdicts[0].detections.satisfies(parse("a cube not facing a sphere", own.vocabulary))


def test_sizes_are_not_guessed_where_a_shape_has_several_designs(blender):
    Path("world.toml").write_text(RELATIONS + '[shapes.cube]\ndesigns = ["cube", "chair"]\n')
    assert (
        fixed_extents(datagen.build("clevr", 12, val_n=0, test_n=0, size=24, objects=(5, 5), config="world.toml"))
        is None
    )


def test_the_classifiers_negative_for_a_symmetric_predicate_is_another_pair(own):
    learner, checked = ClassifierLearner(ClassifierSettings(), own.vocabulary, CPU), 0
    for scene in own["test"]:
        clauses = _TrueClauses(scene, {})
        near = [each for each in clauses.true if each.predicate == "near"]
        if 0 < len(near) < 6 and len(set(clauses.phrases)) == len(clauses.phrases):
            false = learner._hard_negative(near[0], clauses, random.Random(0))
            assert false.predicate == "near" and false not in clauses.true
            assert {Clause(false.subject), Clause(false.object)} <= clauses.true
            checked += 1
    assert checked > 5 and learner.may_mirror


def test_the_parser_gives_each_an_axis_and_mirrors_only_what_a_mirror_changes(own):
    names, codec = own.vocabulary.predicates, LabelCodec(own.vocabulary, complete=True)
    axes = [[names[index] for index in axis] for axis in predicate_axes(own.vocabulary)]
    assert axes[0] == ["left", "right"] and axes[3:] == [["near"], ["larger", "smaller"], ["facing"]]
    scenes = own["test"][:8]
    plain, mirrored = (Targets.of(scenes, codec, CPU, mirrored=[flag] * 8).predicates for flag in (False, True))
    assert int((plain > 0).sum()) == sum(len(scene.relations) for scene in scenes)
    assert [torch.equal(plain[..., axis], mirrored[..., axis]) for axis in range(6)] == [False] + [True] * 5


def test_a_parsed_graph_is_worded_once_and_in_the_worlds_words(own):
    objects = [SceneObject(shape) for shape in ("cube", "sphere", "cylinder")]
    near = [Relation(a, "near", b) for a, b in ((1, 0), (0, 1), (1, 2), (2, 1), (0, 2), (2, 0))]
    larger = [Relation(a, "larger", b) for a, b in ((0, 1), (1, 2), (0, 2))]
    kept = minimal_relations(
        objects, [*near, *(Relation(b, "smaller", a) for a, _, b in larger), *larger], own.vocabulary
    )
    assert sorted(kept) == sorted([near[1], near[2], near[4], *larger[:2]])  # Only "larger" is transitive.
    assert str(describe_graph(objects, kept, own.vocabulary)).startswith("a cube next to a sphere and ")


@pytest.mark.parametrize("model", ["judge", "classifier", "vctree-vqa"])
def test_they_train_and_are_used(own, model):
    relc("train", "--data", own.path, "--model", model, "--preset", "tiny", "--steps", 2, "--out", "run")
    options = ("--run", "run") if model == "vctree-vqa" else ("--task", "judge", "--judge", "run", "--relations", 1)
    rows = relc_json("eval", *options, "--data", own.path, "--n", 12 if model == "vctree-vqa" else 50)["results"]
    assert rows[0]["n"] > 0 and ("left_out" in rows[0]) == (model == "judge")
