"""A set with every option: textured meshes, surroundings, views, twins and amodal masks."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import datagen
import relmodel
from datagen.builder import fill
from datagen.core.pictures import encode
from datagen.store.manifest import Manifest
from datagen.store.writer import Writer
from datagen.worlds.catalog import load_config
from datagen.worlds.recipe import Output, Recipe
from support.textured_boxes import COLORS, write_world
from support.tiny_set import checksums

OPTIONS = {"val_n": 0, "test_n": 1, "views": 2, "pairs": True, "amodal": True, "depth": True, "workers": 1}


@pytest.fixture(scope="module")
def boxes(blender, tmp_path_factory):
    folder = tmp_path_factory.mktemp("boxes")
    return datagen.build(None, 8, folder / "set", config=write_world(folder), **OPTIONS)


def test_the_rows_of_a_scene_are_next_to_each_other(boxes):
    table = pq.read_table(boxes.path / "train").to_pydict()
    expected = [(scene, view, twin) for scene in range(8) for view in (0, 1) for twin in (False, True)]
    assert list(zip(table["scene"], table["view"], table["twin"], strict=True)) == expected
    assert table["id"] == list(range(32))
    assert datagen.verify(boxes).faults == []
    assert datagen.show(boxes, "sheet.png").counts == {"train": 8, "test": 1}
    train, test = ({thing.position for row in split.rows() for thing in row.labels.objects} for split in boxes.values())
    assert not train & test


def test_an_object_shows_its_texture_and_is_named_by_its_shape(boxes):
    assert (boxes.vocabulary.shapes, boxes.vocabulary.colors) == (("bluebox", "greenbox", "redbox"), ())
    for scene in boxes["train"]:
        for number, thing in enumerate(scene.objects, 1):
            assert thing.color is None
            assert f"{list(COLORS)[scene.image[scene.mask == number].mean(0).argmax()]}box" == thing.shape


def test_the_picture_shows_the_recorded_surroundings(boxes):
    assert len({(scene.surroundings.hdri, scene.surroundings.floor) for scene in boxes["train"]}) > 2
    for scene in boxes["train"]:
        red, green, blue = np.median(scene.image[(scene.mask == 0) & (scene.depth < 100)], 0)
        assert (green - blue > 100 and red - green < 20) == (scene.surroundings.floor == "floor.png")
        if (is_sky := scene.depth > 100).sum() > 100:
            assert (np.median(scene.image[is_sky]) > 225) == (scene.surroundings.hdri == "skies/overcast.png")


def test_an_amodal_mask_adds_only_what_a_nearer_object_hides(boxes):
    hidden = [
        scene.mask[whole & (scene.mask != number)]
        for scene in boxes["train"]
        for number, whole in enumerate(scene.amodal, 1)
    ]
    assert len(np.concatenate(hidden)) > 20 and (np.concatenate(hidden) == 0).sum() <= 2


def relabelled(row, **changes):
    return replace(row, labels=replace(row.labels, **changes))


def shifted(row):
    first, *others = row.labels.objects
    return relabelled(row, objects=(replace(first, position=tuple(np.add(first.position, (0.01, 0, 0)))), *others))


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda row, rows: relabelled(row, view=0), "in order"),
        (lambda row, rows: relabelled(row, camera=rows[0].labels.camera), "not those of its camera"),
        (lambda row, rows: relabelled(row, relations=rows[2].labels.relations), "the relation"),
        (lambda row, rows: relabelled(row, caption=rows[2].labels.caption), "true of both"),
        (lambda row, rows: relabelled(row, surroundings=rows[-1].labels.surroundings), "differ in light"),
        (lambda row, rows: shifted(row), "same places"),
        (lambda row, rows: replace(row, amodal=row.amodal[::-1]), "lacks pixels that are visible"),
        (lambda row, rows: replace(row, amodal=(encode(np.ones((32, 32), bool)), *row.amodal[1:])), "outline"),
        (lambda row, rows: replace(row, amodal=None), "does not have an amodal mask"),
    ],
)
def test_verify_finds_a_wrong_view_twin_or_amodal_mask(boxes, copy, spoil, fault):
    folder, rows = copy(boxes.path), list(boxes["train"].rows())
    rows[3] = spoil(rows[3], rows)
    writer = Writer(folder, Manifest.read(folder))
    writer.add("train", rows)
    writer.finish()
    faults = datagen.verify(folder).faults
    assert any(fault in each for each in faults) and all(each.startswith("train scene 0") for each in faults)


def test_a_set_extends_to_the_same_bytes_after_the_files_of_its_world_are_gone(boxes, caplog):
    config = write_world("mine")
    datagen.build(None, 3, "set", config=config, **OPTIONS)
    for name in ("things", "skies"):
        shutil.rmtree(config.parent / name)
    datagen.build(None, 8, "set", config=config, **OPTIONS)
    assert checksums("set") == checksums(boxes.path)
    assert "Using the copy that set keeps" in caplog.text


def test_verify_names_a_damaged_asset(boxes, copy):
    folder = copy(boxes.path)
    (folder / "assets" / f"{boxes.manifest.config['assets']['floor:floor.png']}.npz").write_bytes(b"PK")
    (fault,) = datagen.verify(folder).faults
    assert "the copy of floor.png, is missing or damaged" in fault


def test_exports_have_every_row(boxes):
    for kind in ("captions", "clevr", "coco"):
        assert len(list(datagen.export_data(kind, boxes, kind).glob("images/train/*.png"))) == 32
    instances = json.loads(Path("coco/annotations/instances_train.json").read_text())
    assert [(each["scene"], each["view"], each["twin"]) for each in instances["images"][3:5]] == [
        (0, 1, True),
        (1, 0, False),
    ]
    for entry in instances["annotations"]:
        assert sum(entry["amodal_segmentation"]["counts"][1::2]) >= entry["area"]


def test_a_set_whose_captions_did_not_state_its_where_extends_so(blender):
    where = "a cube left of a sphere"
    fill(Path("old"), Recipe(replace(load_config("clevr"), size=(24, 24)), Output(where=where)), {"train": 1}, 1)
    old, new = (
        datagen.build("clevr", 8, out, val_n=0, test_n=0, size=24, where=where, workers=1) for out in ("old", "new")
    )
    assert all("cube left of" in scene.caption for scene in new["train"])
    assert not all("cube left of" in scene.caption for scene in old["train"][1:])
    assert datagen.verify(old).faults == datagen.verify(new).faults == []


def test_a_model_trains_and_is_scored_on_objects_without_colours(boxes):
    run = relmodel.train(boxes, "run", model="grounded", preset="tiny", steps=2, device="cpu")
    assert relmodel.load(run, "cpu").vocabulary.shapes == boxes.vocabulary.shapes
    assert relmodel.evaluate(run, boxes, "retrieval", relations=1, n=2, device="cpu")


def test_an_evaluation_takes_one_row_of_each_scene(boxes):
    from relmodel.evaluation.tasks import TASKS

    cases = TASKS["flipped"].cases(boxes, "train", None, 100)
    assert [case.scene.scene for case in cases] == list(range(8))
