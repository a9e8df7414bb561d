"""The README's commands run as they are written and in their order, at a small size."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import datagen
from datagen.core.pictures import read_picture, write_picture
from support.commands import ROOT, relc

README = (ROOT / "README.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```sh\n(.*?)^```", README, flags=re.MULTILINE | re.DOTALL)
COMMANDS = [line for block in BLOCKS for line in block.splitlines() if not line.startswith("pip install")]

# The options to add to a command that starts so. Where an option is given twice, the last one wins.
SMALL = {
    "relc generate": "--n 1",
    "relc render": "--size 32 --workers 1",
    "relc datagen clevr": "--n 8 --val-n 0 --test-n 6 --size 64 --workers 1",  # The shipped judges need 64 px.
    "relc datagen tabletop": "--test-n 4 --size 64 --quality draft --workers 1",
    "relc datagen --config": "--n 1 --size 32 --workers 1",
    "relc train": "--preset tiny --steps 2",
    "relc eval": "--n 1",
    "relc reproduce": "--preset tiny --row grounded",
}


def needs_download(command):
    return any(word in command for word in ("pretrained:photos", "--protocol", "hf:"))


def run_small(command):
    small = next((options for start, options in SMALL.items() if command.startswith(start)), "")
    program, *arguments = shlex.split(command, comments=True)
    assert program == "relc"
    return relc(*arguments, *small.split())


def test_the_commands_that_need_no_download(blender, toy):
    shutil.copytree(ROOT / "examples", "examples")
    datagen.export_data("captions", toy.path, "my-pictures")

    for command in COMMANDS:
        if not needs_download(command):
            run_small(command)

    pictures = [read_picture(Path(name)) for name in ("pictures/00000.png", "moved.png", "changed.png")]
    assert len({picture.tobytes() for picture in pictures}) == 3
    assert len(datagen.open("data/rendered")["test"][0].objects) == 3
    assert {run.name for run in Path("runs").iterdir()} == {"mine-grounded", "clevr-grounded"}
    assert Path("report/report.html").is_file() and Path("reproduction/tiny/report.html").is_file()
    assert list(Path("crepe").glob("*.json"))


@pytest.mark.soak
def test_the_commands_that_download_a_model(blender):
    pytest.importorskip("transformers")
    run_small(next(command for command in COMMANDS if command.startswith("relc datagen tabletop")))
    picture = datagen.open("data/tabletop")["test"][0].image
    Path("my-samples").mkdir()
    write_picture(Path("my-samples/0.png"), picture)
    write_picture(Path("desk.jpg"), picture)
    Path("prompts.txt").write_text("a cup left of a laptop\n", encoding="utf-8")

    printed = "".join(run_small(command).stdout for command in filter(needs_download, COMMANDS))

    assert all(words in printed for words in ("a cup right of a laptop", "object_accuracy", "pair_accuracy"))
    assert Path("report-visor/report.html").is_file()
