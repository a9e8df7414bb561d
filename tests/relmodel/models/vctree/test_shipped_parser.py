import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import relmodel
from datagen.core.pictures import read_picture, write_picture
from datagen.core.scene import SceneObject
from datagen.language.parser import parse
from relmodel.core.model import SceneGraph
from support.commands import refusal, relc, relc_json


@pytest.fixture(scope="module")
def parser():
    return relmodel.load("pretrained:parser", "cpu")


def test_it_reads_held_out_scenes_and_beats_the_blind_baseline(judged):
    rows = relc_json("eval", "--run", "pretrained:parser", "--data", judged.path, "--n", 30, "--out", "out")["results"]
    found = {row["metric"]: row["value"] for row in rows}
    assert min(found["object_recall"], found["relation_precision"], found["sgdet_axis_R@true"]) > 0.8
    assert found["accuracy"] > found["question_only"] + 0.25
    assert len(re.findall('alt="Recall of each predicate', Path("out/report.html").read_text())) == 3


def test_real_clevr_is_matched_by_centre_and_says_so(real_data):
    relc("data", "import", "clevr", real_data / "clevr-mini", "--out", "real")
    command = ("eval", "--task", "parsing", "--data", "real", "--split", "train")
    rows = {row["metric"]: row for row in relc_json(*command)["results"]}
    assert rows["object_recall"]["value"] > 0.8
    assert rows["predcls"]["value"] is None
    assert "matched by their centres" in relc(*command).stdout


def test_a_parsed_picture_can_be_generated_again():
    relc("generate", "a large red metal cube left of a small blue rubber sphere", "--n", 1, "--out", "first")
    graph = relc_json("parse", "first/00000.png", "--draw", "graph.png")
    assert "a large red metal cube left of a small blue rubber sphere" in graph["description"]
    assert read_picture(Path("graph.png")).std() > 10
    relc("generate", graph["description"], "--n", 1, "--out", "second")
    assert relc_json("parse", "second/00000.png")["description"].count(" a ") == graph["description"].count(" a ")
    assert graph["description"] in relc("parse", "first/00000.png").stdout
    assert (
        relc("ask", "first/00000.png", "What COLOR is the cube left of the ball", "--draw", "t.png").stdout == "red\n"
    )


def test_a_description_names_each_object_once(parser, judged):
    for scene in judged["test"][:20]:
        objects, _, description = parser.parse(scene.image)
        assert len(parse(description, parser.vocabulary).phrases) == len(objects)


def test_a_picture_without_objects(parser):
    write_picture(Path("blank.png"), np.full((90, 120, 3), 120, np.uint8))
    parsed = relc_json("parse", "blank.png", "--draw", "g.png")
    assert "unlike those" in parsed.pop("warnings")[0]
    assert parsed == {"objects": [], "relations": [], "description": ""}
    assert relc("ask", "blank.png", "How many cubes are there?", "--draw", "t.png").stdout == "0\n"


@pytest.mark.parametrize("count", [1, 64])
def test_one_object_and_64(parser, judged, count):
    scene = judged["test"][0]
    corners = [(10 * (index % 8), 10 * (index // 8)) for index in range(count)]
    objects = tuple(replace(scene.objects[0], box=(x, y, x + 9, y + 9)) for x, y in corners)
    scene = replace(scene, objects=objects, relations=())
    reading = parser.scored_graphs(scene.image, scene)["predcls"]
    assert reading.probabilities.shape == (count, count, 6)
    assert np.isfinite(reading.probabilities).all()
    assert (reading.forest.parents < 0).sum() == 1
    assert parser.answers_from_labels(scene, [f"What shape is the {objects[0].color} thing?"]) == [objects[0].shape]


def test_mistakes_are_named(judged):
    write_picture(Path("scene.png"), judged["test"][0].image)
    assert "Unknown word 'cubbes'. Did you mean 'cubes'" in refusal("ask", "scene.png", "How many cubbes are there?")
    assert "empty" in refusal("ask", "scene.png", " ? ")
    assert "100 words" in refusal("ask", "scene.png", "cube " * 101)
    assert "overwrite" in refusal("parse", "scene.png", "--draw", "scene.png")
    assert "cannot parse" in refusal("parse", "scene.png", "--run", "pretrained:clevr")
    assert "cannot answer" in refusal("ask", "scene.png", "Is there a cube?", "--run", "pretrained:clevr")
    assert "makes none" in refusal("generate", "a cube", "--run", "pretrained:parser")


def test_anyones_parser_and_answerer_can_be_scored(judged):
    scenes = {scene.image.tobytes(): scene for scene in judged["test"]}

    class Theirs:
        def parse(self, image):
            scene = scenes[image.tobytes()]
            return SceneGraph((*scene.objects, SceneObject("cube", box=(0, 0, 1, 1))), scene.relations, "")

        def ask(self, image, question):
            return "Yes"

    found = {row["metric"]: row["value"] for row in relmodel.evaluate(Theirs(), judged)}
    assert (found["object_recall"], found["relation_recall"], found["relation_precision"]) == (1, 1, 1)
    assert 0.6 < found["object_precision"] < 0.9
    assert found["accuracy_count"] == 0 < found["accuracy_exist"] < 1
