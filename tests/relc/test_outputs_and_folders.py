"""The commands that use a model lose nothing, resume, take folders, and equal their public functions."""

import json
import logging
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import relmodel
from datagen.core.pictures import read_picture
from relmodel.api.generate import default_folder
from relmodel.models.ebm.model import EnergyModel
from support.commands import refusal, relc, relc_json

LEFT, RIGHT = "a red cube left of a blue sphere", "a red cube right of a blue sphere"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.png")}


@pytest.fixture(scope="module")
def scene():
    return relmodel.load("pretrained:clevr", "cpu").generate(LEFT)[0]


def test_generate_moves_a_users_pictures_aside_and_replaces_its_own(toy_run):
    Path("out").mkdir()
    for name in ("00001.png", "00007.png", "holiday.png"):
        Path("out", name).write_text(name)
    told = relc("generate", "a red square", "--run", toy_run, "--n", 3, "--out", "out").stderr
    assert told.count("Warning:") == 1
    assert contents("out/relc-backup-1") == {name: name.encode() for name in ("00001.png", "00007.png")}
    first = contents("out")

    told = relc("generate", "a blue square", "--run", toy_run, "--n", 2, "--out", "out").stderr
    assert "Replacing 3 files" in told and "Warning:" not in told
    second = contents("out")
    assert second.keys() == {"00000.png", "00001.png", "holiday.png"}
    assert second["00000.png"] != first["00000.png"]

    impossible = "a red square left of a blue square and the blue square left of the red square"
    assert "cannot hold" in refusal("generate", impossible, "--run", toy_run, "--out", "out")
    assert contents("out") == second


@pytest.mark.parametrize(
    "command",
    [
        ("generate", LEFT, "--n", 1, "--grid", "mine.png"),
        ("generate", LEFT, "--n", 1, "--gif", "mine.gif"),
        ("edit", "scene.png", RIGHT, "--out", "mine.png"),
        ("retrieve", "scene.png", "-c", LEFT, "--explain", "mine.png"),
        ("parse", "scene.png", "--draw", "mine.png"),
        ("ask", "scene.png", "Is there a cube?", "--draw", "mine.png"),
    ],
    ids=lambda command: f"{command[0]} {command[-2]}",
)
def test_no_drawing_overwrites_a_users_file(scene, command):
    Image.fromarray(scene).save("scene.png")
    Path(command[-1]).write_text("mine")
    assert f"Warning: {command[-1]} was not written by relc" in relc(*command).stderr
    assert Path("relc-backup-1", command[-1]).read_text() == "mine"
    assert read_picture(Path(command[-1])).size


def test_default_folders_differ_for_different_descriptions():
    assert default_folder("A red cube.") == Path("samples/a-red-cube")
    texts = [f"{LEFT} and {LEFT} and a {color} cylinder" for color in ("green", "gray")] + ["?", "!"]
    assert len({default_folder(text) for text in texts} - {Path("samples")}) == 4


def test_an_interrupted_generate_keeps_its_pictures_and_resumes(toy_run, monkeypatch):
    options, sample, asked = {"run": toy_run, "n": 50, "seed": 3}, EnergyModel.sample, []

    def interrupted_once(self, description, seeds, progress):
        asked.append(seeds[0])
        if len(asked) == 4:
            raise KeyboardInterrupt
        return sample(self, description, seeds, progress)

    relmodel.generate("a red square", out="unbroken", **options)
    monkeypatch.setattr(EnergyModel, "sample", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        relmodel.generate("a red square", out="out", **options)
    assert len(contents("out")) == 48
    pictures = relmodel.generate("a red square", out="out", **options)["pictures"]
    assert asked[4:] == [3, 51]
    assert contents("out") == contents("unbroken")
    assert pictures[-1] == {"file": str(Path("out/00049.png")), "seed": 52, "matches": None}


def test_config_sets_the_sampler_for_one_call(toy_run):
    Path("longer.toml").write_text("sampling.final_steps = 9")
    Path("wider.toml").write_text("network.attribute_width = 9")
    command = ("generate", "a red square", "--run", toy_run, "--n", 1, "--out", "out")
    relc(*command)
    usual = contents("out")
    relc(*command, "--config", "longer.toml")
    assert contents("out") != usual
    relc(*command)
    assert contents("out") == usual
    editing = ("edit", "out/00000.png", "a blue square", "--run", toy_run)
    relc(*editing, "--out", "usual.png")
    relc(*editing, "--out", "longer.png", "--config", "longer.toml")
    assert contents(".")["usual.png"] != contents(".")["longer.png"]
    for refused in (command, editing):
        assert "wider.toml: only sampler settings can change" in refusal(*refused, "--config", "wider.toml")


def test_parse_and_retrieve_take_a_folder(scene):
    Path("photos").mkdir()
    Image.fromarray(scene).save("photos/a.png")
    Image.fromarray(scene[:, ::-1]).save("photos/b ü.JPG", quality=95)
    for name in ("._a.png", "notes.txt", "cut.png"):
        Path("photos", name).write_text("no picture")

    graphs = relc_json("parse", "photos", "--draw", "graphs")
    assert [Path(each["file"]).name for each in graphs["results"]] == ["a.png", "b ü.JPG"]
    assert graphs["results"][0] == {"file": str(Path("photos/a.png"))} | relc_json("parse", "photos/a.png")
    (warning,) = graphs["warnings"]
    assert "cut.png" in warning
    assert contents("graphs").keys() == {"a.png", "b ü.JPG.png"}
    assert graphs["results"] == relmodel.parse("photos")["results"]

    rows = relc_json("retrieve", "photos", "-c", LEFT, "-c", RIGHT)["results"]
    assert {(Path(row["file"]).name, row["description"]) for row in rows[:2]} == {("a.png", LEFT), ("b ü.JPG", RIGHT)}
    assert rows == relmodel.retrieve("photos", [LEFT, RIGHT])["results"]
    assert "b ü.JPG" in relc("retrieve", "photos", "-c", LEFT).stdout
    assert "a folder too" in refusal("parse", "photos", "--draw", "graph.png")
    assert "would overwrite" in refusal("parse", "photos", "--draw", "photos")
    assert "holds no picture" in refusal("parse", ".")


def test_the_generate_function_gives_the_models_pictures(toy_run):
    pictures = relmodel.generate("a red square", run=toy_run, n=2, seed=5, best_of=2)["pictures"]
    expected = relmodel.load(toy_run).generate("a red square", 2, 5, best_of=2)
    assert np.array_equal([read_picture(Path(each["file"])) for each in pictures], expected)


def test_a_run_at_step_0_is_not_the_newest_and_warns_when_named(toy, toy_run, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    shutil.copytree(toy_run, "runs/older")
    with pytest.raises(KeyboardInterrupt):
        relmodel.train(toy, "runs/newer", model="ebm", preset="tiny", progress=interrupted)
    Image.fromarray(toy["test"][0].image).save("scene.png")
    command = ("retrieve", "scene.png", "-c", "a square", "--json")
    assert f"Using the newest run, {Path('runs/older')}." in relc(*command).stderr
    named = relc(*command, "--run", "runs/newer")
    (warning,) = json.loads(named.stdout)["warnings"]
    assert "step 0" in warning
    assert named.stderr == f"Warning: {warning}\nReading: a square.\n"
    assert "warnings" not in json.loads(relc(*command, "--run", "runs/older").stdout)


def test_a_warning_is_one_line_given_once(monkeypatch):
    def warning_twice(**_):
        for _ in range(2):
            logging.getLogger("relc").warning("first\nsecond")
        return {"answer": "yes"}

    monkeypatch.setattr(relmodel, "ask", warning_twice, raising=False)
    assert relc("ask", "scene.png", "Is it?").stderr == "Warning: first second\n"
