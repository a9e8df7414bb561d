import json
from pathlib import Path

import numpy as np
import pytest

import datagen
from datagen.language.description import Phrase
from support.commands import refusal, relc, relc_json

SCENES = Path("export/scenes/CLEVR_train_scenes.json")


@pytest.fixture
def exported(clevr):
    relc("data", "export", "clevr", clevr.path, "--out", "export")
    return json.loads(SCENES.read_text())


def test_the_outer_index_is_the_reference(exported):
    listed = 0
    for scene in exported["scenes"]:
        places = np.array([thing["3d_coords"] for thing in scene["objects"]])
        assert len(scene["relationships"]) == 6
        for predicate, lists in scene["relationships"].items():
            for reference, subjects in enumerate(lists):
                assert all((places[subjects] - places[reference]) @ scene["directions"][predicate] > 0.2)
                listed += len(subjects)
    assert listed > 100


def test_round_trip(clevr, exported):
    relc("data", "import", "clevr", "export", "--out", "back")
    relc("data", "verify", "back")
    back = datagen.open("back")
    assert (back.manifest.counts, back.vocabulary) == (clevr.manifest.counts, clevr.vocabulary)
    for split in clevr:
        for before, after in zip(clevr[split], back[split], strict=True):
            assert np.array_equal(before.image, after.image)
            assert (before.relations, before.directions) == (after.relations, after.directions)
            for one, other in zip(before.objects, after.objects, strict=True):
                assert (Phrase.of(one), one.position) == (Phrase.of(other), other.position)
                assert one.rotation == pytest.approx(other.rotation)


def test_bad_scenes_are_skipped_by_reason(exported):
    scenes = exported["scenes"]
    Path("export/images/train", scenes[0]["image_filename"]).unlink()
    Path("export/images/train", scenes[1]["image_filename"]).write_text("no picture")
    del scenes[2]["objects"]
    scenes[3]["image_filename"] = f"../val/{scenes[3]['image_filename']}"
    scenes.append(scenes[5])
    SCENES.write_text(json.dumps(exported, indent=2), encoding="utf-8-sig", newline="\r\n")
    report = relc_json("data", "import", "clevr", "export")
    assert report["counts"]["train"] == 26
    assert report["skipped"] == {
        "scenes without a picture": 1,
        "scenes with an unreadable picture": 1,
        "scenes with missing or malformed fields": 2,
        "scenes that are listed twice": 1,
    }


def test_a_cut_file_is_refused_before_anything_is_written(exported):
    SCENES.write_text(SCENES.read_text()[:-500])
    assert "not whole JSON" in refusal("data", "import", "clevr", "export")
    assert not Path("data").exists()


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("clevr-train-160", {"train": 144, "test": 16}),
        ("clevr-mini", {"train": 3, "test": 3}),
        ("clevr-val", {"test": 10}),
    ],
)
def test_real_clevr_imports_the_right_way_round(real_data, name, counts):
    assert relc_json("data", "import", "clevr", real_data / name, "--out", "real")["counts"] == counts
    relc("data", "verify", "real")
    lefts = [
        scene.objects[a].center[0] < scene.objects[b].center[0]
        for scene in datagen.open("real")["test"]
        for a, predicate, b in scene.relations
        if predicate == "left"
    ]
    assert np.mean(lefts) > 0.95
