import json
import subprocess
import sys
from pathlib import Path

import pytest

import datagen
from datagen.core.pictures import read_picture, write_picture
from support.commands import ENVIRONMENT, finish, relc, relc_json, start


def test_the_three_commands_chain_in_an_empty_folder(blender):
    finish(start("datagen", "clevr", "--n", 20, "--size", 32))
    _, announced = finish(start("train", "--minutes", 0.02))
    assert "into runs/clevr-grounded" in announced and "for 0.02 minutes" in announced
    printed, notes = finish(start("eval", "--zero-shot", "--n", 3, "--json"))
    (row,) = json.loads(printed)["results"]
    assert (row["task"], row["metric"], row["relations"], row["n"]) == ("zero-shot", "top1", 3, 3)
    assert row["low"] <= row["value"] <= row["high"] and 1 / 64 <= row["chance"] < 0.05
    assert "runs/clevr-grounded" in notes
    assert list(datagen.open("data/zeroshot")) == ["test"]

    again = relc("eval", "--zero-shot", "--n", 3)
    assert "95% interval" in again.stdout and "Rendering" not in again.stderr


def test_generate_edit_and_retrieve(toy_run):
    relc("generate", "a red square", "--run", toy_run, "--n", 4, "--out", "out", "--grid", "grid.png")
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == [f"0000{index}.png" for index in range(4)]
    assert read_picture(Path("grid.png")).shape == (34, 34, 3)

    relc("edit", "grid.png", "a blue square", "--run", toy_run, "--out", "edited.jpg")
    assert read_picture(Path("edited.jpg")).shape == (34, 34, 3)

    Path("captions.txt").write_text("a red square\n\n  A GREEN square.  \n", encoding="utf-8-sig", newline="\r\n")
    rows = relc_json("retrieve", "grid.png", "-c", "a square", "--captions", "captions.txt", "--run", toy_run)[
        "results"
    ]
    assert {row["description"] for row in rows} == {"a square", "a red square", "A GREEN square."}
    assert rows[0]["energy"] <= rows[1]["energy"] <= rows[2]["energy"]


@pytest.mark.parametrize(("kind", "source"), [("clevr", "clevr-train-160"), ("visual-genome", "visual-genome/v1.2")])
def test_real_data_trains_and_evaluates(real_data, kind, source):
    relc("data", "import", kind, real_data / source, "--out", "real")
    relc("train", "--data", "real", "--preset", "tiny", "--steps", 2)
    (row,) = relc_json("eval", "--task", "retrieval", "--relations", 1)["results"]
    assert row["n"] == len(datagen.open("real")["test"])


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, capture_output=True, text=True)


def test_help_imports_nothing_heavy():
    code = "import sys, relc.main; relc.main.main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = set(run_python(code).stdout.split())
    assert {"Usage:", "click"} <= words
    assert not words & {"torch", "bpy", "pybullet", "pyarrow"}


def test_learning_works_where_the_render_libraries_are_absent(toy):
    write_picture(Path("scene.png"), toy["test"][0].image)
    result = run_python(
        "import sys; sys.modules.update(dict.fromkeys(['bpy', 'pybullet', 'ijson', 'trimesh', 'distributed']))\n"
        "from relc.main import main\n"
        f"main(['train', '--data', {str(toy.path)!r}, '--preset', 'tiny', '--steps', '1'], standalone_mode=False)\n"
        "main(['eval', '--n', '2', '--task', 'retrieval', '--task', 'generation'], standalone_mode=False)\n"
        "main(['bench', 'datagen'])"
    )
    assert result.returncode == 0, result.stderr
    assert "retrieval" in result.stdout and "Skipped datagen: it needs bpy and pybullet" in result.stderr
