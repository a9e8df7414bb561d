from pathlib import Path

import numpy as np
import pytest

from datagen.core.pictures import read_picture
from support.commands import refusal, relc

COCO = pytest.importorskip("pycocotools.coco").COCO


def test_pycocotools_reads_every_label(clevr):
    relc("data", "export", "coco", clevr.path, "--out", "coco")
    coco, captions = (COCO(f"coco/annotations/{kind}_test.json") for kind in ("instances", "captions"))
    assert len(coco.imgs) == 20
    for scene in clevr["test"]:
        assert np.array_equal(read_picture(Path("coco/images/test", coco.imgs[scene.id]["file_name"])), scene.image)
        assert captions.imgToAnns[scene.id][0]["caption"] == scene.caption
        entries = coco.imgToAnns[scene.id]
        for number, (entry, thing) in enumerate(zip(entries, scene.objects, strict=True), 1):
            assert np.array_equal(coco.annToMask(entry), scene.mask == number)
            x, y, width, height = entry["bbox"]
            assert (x, y, x + width, y + height) == thing.box
            assert (coco.cats[entry["category_id"]]["name"], entry["attributes"]["color"]) == (thing.shape, thing.color)
        ids = [entry["id"] for entry in entries]
        assert scene.relations == tuple(
            (ids.index(entry["subject_id"]), entry["predicate"], ids.index(entry["object_id"]))
            for entry in coco.dataset["relations"]
            if entry["image_id"] == scene.id
        )


def test_data_without_boxes_is_refused(toy):
    assert "needs boxes" in refusal("data", "export", "coco", toy.path)
