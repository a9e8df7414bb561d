"""The registry, and examples/own_model.py as a user's plug-in."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import relmodel
from relmodel.core.run_folder import steps_trained
from support.commands import ENVIRONMENT, ROOT, refusal, relc, relc_json
from support.squares import squares

EXAMPLE, MODEL = ROOT / "examples/own_model.py", "own_model:TEMPLATES"
LEFT, RIGHT = "a red square left of a blue square", "a red square right of a blue square"


@pytest.fixture(autouse=True)
def own_model(monkeypatch):
    """It lies in the working folder. Calling the fixture forgets that it was imported, as a new process would."""
    shutil.copy(EXAMPLE, ".")
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    yield lambda: sys.modules.pop("own_model")
    sys.modules.pop("own_model", None)


def training(data, steps, *more):
    return ("train", "--data", data.path, "--device", "cpu", "--steps", steps, "--out", "runs/own", *more)


def test_the_example_learns_resumes_and_is_evaluated(own_model):
    assert len(EXAMPLE.read_text().splitlines()) < 80
    data = squares(Path("data"), {"train": 200, "test": 8})
    relc(*training(data, 100, "--model", MODEL))
    assert "Resuming at step 100" in relc(*training(data, 150, "--model", MODEL)).stderr
    assert Path("runs/own/samples/00000150.png").is_file()

    own_model()
    model = relmodel.load("runs/own", model=MODEL, config={"noise": 0.0})
    for text, redder_half in ((LEFT, 0), (RIGHT, 1)):
        picture = model.generate(text)[0].astype(int)
        redness = (picture[..., 0] - picture[..., 2]).reshape(16, 2, 8).mean((0, 2))
        assert redness[redder_half] > 5 > -5 > redness[1 - redder_half]
    assert "cannot edit" in refusal("edit", "runs/own/samples/00000150.png", LEFT, "--run", "runs/own")

    own_model()
    judge = relmodel.train(data, "judge", model="classifier", preset="tiny", steps=1)
    scoring = ("eval", "--run", "runs/own", "--task", "generation", "--relations", 1, "--n", 2, "--judge", judge)
    assert f"add --model {MODEL}" in refusal(*scoring)
    assert "runs/own" in {row["run"] for row in relc_json(*scoring, "--model", MODEL)["results"]}


def test_a_run_cannot_make_relc_import_a_module(toy, own_model):
    relc(*training(toy, 1, "--model", MODEL))
    own_model()
    assert f"add --model {MODEL}" in refusal("generate", LEFT, "--run", "runs/own")
    assert f"add --model {MODEL}" in refusal(*training(toy, 2))
    assert "model is" in refusal(*training(toy, 2, "--model", "ebm"))
    assert "Warning: Passing over" in relc("generate", "a cube", "--n", 1).stderr
    assert "own_model" not in sys.modules
    assert "Using the newest run" in relc("generate", LEFT, "--model", MODEL).stderr


def test_an_installed_entry_point_needs_no_naming(toy, own_model, monkeypatch):
    package = Path("own-1.0.dist-info")
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: own\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(f"[relc.models]\ntemplates = {MODEL}\n")
    monkeypatch.syspath_prepend(Path.cwd())
    relc(*training(toy, 1, "--model", "templates"))
    own_model()
    relc(*training(toy, 2))
    assert steps_trained(Path("runs/own")) == 2
    own_model()
    assert relmodel.load().generate(LEFT).shape == (1, 16, 16, 3)
    shutil.rmtree(package)
    assert "'templates' is not installed" in refusal("generate", LEFT, "--run", "runs/own")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("no_such_module:MODEL", "No module named 'no_such_module'"),
        ("own_model:TEMPLATE", "has no attribute 'TEMPLATE'"),
        ("own_model:Templates", "has to be a relmodel.ModelSpec"),
        ("./own_model.py:TEMPLATES", "not of the form package.module:NAME"),
    ],
)
def test_a_wrong_name_gets_its_cause(toy, model, message):
    assert message in refusal(*training(toy, 1, "--model", model))
    assert not Path("runs").exists()


def test_generate_imports_only_the_model_that_it_uses(toy_run):
    code = f"import json, sys, relmodel; relmodel.generate('a square', run={str(toy_run)!r}, n=1)\n"
    code += "print(json.dumps([*sys.modules]))"
    printed = subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, capture_output=True, check=True).stdout
    others = ("relmodel.models.", "relmodel.judges.", "relmodel.evaluation.")
    assert {name.split(".")[2] for name in json.loads(printed) if name.startswith(others)} == {"ebm"}
