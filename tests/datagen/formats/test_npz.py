from pathlib import Path

import numpy as np
import pytest

import datagen
from support.commands import refusal, relc, relc_json

RED_LEFT_OF_BLUE = [0, 1, 1, 0, 0, 1, 0, 2, 1, 1, 0]
LONE_CYLINDER = [2, 0, 7, 1, 0, 3, 2, 8, 2, 2, 6]


def save(labels):
    np.savez("paper.npz", ims=np.zeros((len(labels), 8, 12, 3), np.uint8), labels=np.array(labels))


@pytest.mark.parametrize(
    ("labels", "world", "caption"),
    [
        (RED_LEFT_OF_BLUE, "clevr", "a large red rubber cube left of a small blue metal sphere"),
        (LONE_CYLINDER, "clevr", "a small yellow metal cylinder"),
        ([0, 0, 0, 0, 0, 3, 0, 3, 2, 1, 3], "igibson", "a large blue fabric sofa behind a large maple wood stool"),
        ([3, 0, 1], "blocks", "a yellow cube below a green cube"),
    ],
)
def test_the_papers_codes(labels, world, caption):
    save([labels])
    relc("data", "import", "npz", "paper.npz", "--out", "set")
    data = datagen.open("set")
    assert (data.manifest.world, data["train"][0].caption) == (world, caption)
    relc("data", "export", "npz", "set", "--split", "train", "--out", "again.npz")
    assert np.load("again.npz")["labels"].tolist() == [labels]


def test_several_relations_a_picture_round_trip():
    labels = [[RED_LEFT_OF_BLUE, [1, 0, 2, 1, 0, 2, 0, 7, 1, 1, 5]]]
    save(labels)
    relc("data", "import", "npz", "paper.npz", "--out", "set")
    assert len(datagen.open("set")["train"][0].objects) == 3
    relc("data", "export", "npz", "set", "--out", "again")
    assert np.load("again/train.npz")["labels"].tolist() == labels


def test_rendered_scenes_round_trip(clevr):
    relc("data", "export", "npz", clevr.path, "--out", "export")
    assert np.array_equal(np.load("export/val.npz")["ims"], [scene.image for scene in clevr["val"]])
    relc("data", "import", "npz", "export", "--out", "back")
    back = datagen.open("back")
    for split in clevr:
        assert [scene.caption for scene in back[split]] == [scene.caption for scene in clevr[split]]


def test_unknown_codes_are_counted():
    save([RED_LEFT_OF_BLUE, [99] * 11, LONE_CYLINDER])
    report = relc_json("data", "import", "npz", "paper.npz", "--world", "clevr")
    assert report["skipped"] == {"scenes with unknown codes": 1}


def test_codes_that_fit_two_worlds_ask_which():
    save([[0, 0, 1, 0, 0, 1, 0, 2, 1, 1, 0]])
    assert "--world clevr or --world igibson" in refusal("data", "import", "npz", "paper.npz")


def test_pickles_and_other_files_are_refused():
    np.savez("pickled.npz", ims=np.zeros((1, 8, 8, 3), np.uint8), labels=np.array([{}]))
    Path("text.npz").write_text("hello")
    for name in ("pickled.npz", "text.npz"):
        assert "no .npz file of plain arrays" in refusal("data", "import", "npz", name)
