"""Pins, layouts files and their renders, with the shipped weights."""

import json
from pathlib import Path

import numpy as np
import pytest

import datagen
import relmodel
from datagen.core.pictures import read_picture
from support.commands import refusal, relc, relc_json

TEXT = "a red cube left of a blue sphere"


def middle(box):
    return np.reshape(box, (2, 2)).mean(0)


def red_center(picture):
    red, green, blue = picture.astype(int).transpose(2, 0, 1)
    rows, columns = np.nonzero((red > green + 25) & (red > blue + 25) & (green < blue + 15))
    return (np.array([columns.mean(), rows.mean()]) + 0.5) / picture.shape[1::-1]


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.fixture(scope="module")
def model():
    return relmodel.load("pretrained:clevr", "cpu")


@pytest.mark.parametrize(
    ("run", "text", "point"),
    [
        ("clevr", "a red cube on a blue cylinder on a green cube", (0.7, 0.3)),
        ("clevr-captions", TEXT, (0.25, 0.6)),
        ("blocks", "a red cube on a blue cube", (0.4, 0.55)),
    ],
)
def test_a_pin_holds_in_the_picture_and_in_its_render(blender, run, text, point):
    pin = "the red cube={},{}".format(*point)
    relc("generate", text, "--run", f"pretrained:{run}", "--n", 3, "--pin", pin, "--layouts", "a.jsonl", "--out", "out")
    made = relc_json("render", "a.jsonl", "--size", 64, "--quality", "draft", "--workers", 1, "--out", "set")
    assert made["scenes"] == 3 and "warnings" not in made
    relc("data", "verify", "set")
    for index, (layout, scene) in enumerate(zip(lines("a.jsonl"), datagen.open("set")["test"], strict=True)):
        painted = read_picture(Path(f"out/{index:05d}.png"))
        assert red_center(painted) == pytest.approx(point, abs=0.05)
        assert red_center(scene.image) == pytest.approx(point, abs=0.05)
        for planned, rendered in zip(layout["objects"], scene.objects, strict=True):
            assert all(planned[key] == getattr(rendered, key) for key in ("shape", "size", "color", "material"))
            assert middle(rendered.box) / 64 == pytest.approx(middle(planned["box"]), abs=0.06)


def test_a_render_has_the_design_and_the_turn_that_were_painted(blender):
    _, (layout,) = relmodel.load("pretrained:igibson", "cpu").sample_with_layouts("a red sofa", [0])
    scene, planned = datagen.render_layout(layout, 96, quality="draft"), layout["objects"][0]
    assert np.array(scene.objects[0].box) / 96 == pytest.approx(planned["box"], abs=0.03)
    assert scene.objects[0].position == pytest.approx(planned["position"], abs=0.1)
    assert not list(Path().iterdir())


def test_a_render_warns_of_what_it_could_not_draw_and_keeps_true_labels(blender):
    objects = [{"position": [40, 0]}, {"phrase": "cube", "box": [0.6, 0.5, 0.8, 0.7]}, {"position": [-1, -1]}]
    Path("typed.jsonl").write_text(json.dumps({"description": "a cube on a sphere", "objects": objects}))
    command = ("render", "typed.jsonl", "--size", "48x32", "--quality", "draft", "--workers", 1)
    missed, hidden = relc_json(*command)["warnings"]
    assert "does not meet its description" in missed and "no label" in hidden
    (scene,) = datagen.open("data/typed")["test"]
    assert scene.mask.shape == (32, 48) and set(np.unique(scene.mask)) == {0, 1, 2} and scene.objects[0].shape == "cube"
    relc("data", "verify", "data/typed")
    relc("data", "show", "data/typed")
    relc("data", "export", "coco", "data/typed", "--out", "coco")
    assert "already holds" in relc(*command).stderr
    Path("typed.jsonl").write_text(json.dumps({"objects": objects[1:]}))
    assert "choose another --out" in refusal(*command)


def test_layouts_leave_the_pictures_as_they_are_and_a_pin_replaces_them():
    def made(*more):
        relc("generate", TEXT, "--n", 2, "--best-of", 2, "--out", "out", *more)
        return Path("out/00001.png").read_bytes()

    plain = made()
    Path("out/00001.png").unlink()
    assert made("--layouts", "a.jsonl") == plain and len(lines("a.jsonl")) == 2
    assert made("--pin", "the ball=0.8,0.5", "--gif", "film.gif", "--layouts", "a.jsonl") != plain
    for layout in lines("a.jsonl"):
        assert layout["description"] == TEXT and layout["objects"][1]["phrase"] == "blue sphere"
        assert middle(layout["objects"][1]["box"]) == pytest.approx((0.8, 0.5), abs=0.03)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("a red cube on a blue cube", "the top cube"),
        ("a red cube on a blue cube", "The cube on the blue cube"),
        ("a red cube on a blue cube", "the red one"),
        ("a red cube or a blue sphere", "red cube"),
        ("a red cube left of a red cube", "the first cube"),
    ],
)
def test_a_pin_names_its_object_in_ordinary_words(model, text, phrase):
    for layout in model.pinned({phrase: (0.3, 0.45)}).sample_with_layouts(text, range(3))[1]:
        thing = layout["objects"][0]
        assert thing["phrase"] == "red cube" and middle(thing["box"]) == pytest.approx((0.3, 0.45), abs=0.03)


def test_pins_choose_among_alternatives(model):
    pinned = model.pinned(["the cube=0.8,0.5", "the sphere=0.5,0.5"])
    for layout in pinned.sample_with_layouts("a sphere between a cube and a cylinder", range(4))[1]:
        assert middle(layout["objects"][2]["box"])[0] < 0.5


def test_an_object_pinned_beyond_the_usual_floor_does_not_float(model, caplog):
    for layout in model.pinned("the cube=0.85,0.12").sample_with_layouts("a cube", range(3))[1]:
        (cube,) = layout["objects"]
        assert cube["position"][2] == pytest.approx(cube["extent"][2], abs=0.05)
        assert middle(cube["box"]) == pytest.approx((0.85, 0.12), abs=0.03)
    made = relc_json("generate", "a red cube", "--run", "pretrained:blocks", "--n", 1, "--pin", "cube=0.5,0.1")
    assert "floats" in made["warnings"][0]


@pytest.mark.parametrize(
    ("text", "pins", "message"),
    [
        ("a red cube and a blue cube", ["the cube=0.2,0.5"], "fits 'the red cube', 'the blue cube'"),
        (TEXT, ["the cylinder=0.2,0.5"], "not in the description"),
        (TEXT, ["the giraffe=0.2,0.5"], "giraffe"),
        (TEXT, ["the cube=20,50"], "from 0 to 1"),
        (TEXT, ["the cube=nan,0.5"], "from 0 to 1"),
        (TEXT, ["the cube"], "Cannot read the pin"),
        (TEXT, ["the cube=0.2,0.5", "the red one=0.3,0.5"], "pinned twice"),
        (TEXT, ["the cube=0.8,0.5", "the sphere=0.2,0.5"], "puts the red cube left of the blue sphere"),
        (f"{TEXT} and a cylinder right of the sphere", ["cube=0.8,0.5", "cylinder=0.2,0.5"], "and the pins do not"),
        ("a cube on a sphere", ["cube=0.2,0.3", "sphere=0.7,0.6"], "one stack"),
        ("a cube and a sphere", ["cube=0.5,0.5", "sphere=0.5,0.5"], "one place"),
    ],
)
def test_a_bad_pin_is_refused_before_anything_is_written(text, pins, message):
    assert message in refusal("generate", text, *(part for pin in pins for part in ("--pin", pin)))
    assert not list(Path().iterdir())


def test_other_models_refuse_pins_and_layouts(toy_run):
    word = relmodel.load(toy_run).vocabulary.shapes[0]
    for option in (("--pin", f"the {word}=0.5,0.5"), ("--layouts", "a.jsonl")):
        assert "Only the grounded model" in refusal("generate", f"a {word}", "--run", toy_run, *option)
