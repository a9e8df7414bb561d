import json
from pathlib import Path

import pytest
from PIL import ExifTags, Image

import datagen
from support.commands import relc, relc_json


def end(number, name, x=0, **more):
    return {"object_id": number, "name": name, "x": x, "y": 0, "w": 20, "h": 10, **more}


@pytest.fixture
def source():
    man, hat, dog = end(1, "Man"), end(2, "hat ", x=25), end(3, "dog", x=5)
    triples = [
        (man, "WEARING", hat),
        (end(9, "person", x=1, merged_object_ids=[1]), "wearing", hat),
        (man, "next  to", dog),
        (man, "wearing", man),
        (man, "has", end(4, "ghost", x=50)),
    ]
    relationships = [{"subject": a, "predicate": predicate, "object": b} for a, predicate, b in triples]
    files = {
        "relationships": [{"image_id": number, "relationships": relationships} for number in (8, 7)],
        "attributes": [{"id": 7, "attributes": [hat | {"attributes": ["fuzzy", "Grey"]}, dog]}],
    }
    Path("vg/VG_100K_2").mkdir(parents=True)
    Image.new("RGB", (40, 30)).save("vg/VG_100K_2/7.jpg")
    for name, records in files.items():
        Path(f"vg/{name}.json").write_text(json.dumps(records))
    return "vg"


def test_quirks_are_cleaned_and_counted(source):
    report = relc_json("data", "import", "visual-genome", source)
    (scene,) = datagen.open("data/vg")["train"]
    assert [(thing.shape, thing.color, thing.box) for thing in scene.objects] == [
        ("man", None, (0, 0, 20, 10)),
        ("hat", "gray", (25, 0, 40, 10)),
        ("dog", None, (5, 0, 25, 10)),
    ]
    assert scene.relations == ((0, "next to", 2), (0, "wearing", 1))
    assert report["skipped"] == {
        "scenes without a picture": 1,
        "relations that repeat another": 1,
        "relations of an object with itself": 1,
        "objects without a name or an area": 1,
        "relations without a predicate or a usable end": 1,
    }


@pytest.mark.parametrize("version", ["v1.0", "v1.2", "v1.4"])
def test_real_versions_import(real_data, version):
    options = ("--top-objects", 40, "--top-predicates", 5, "--out", "vg")
    report = relc_json("data", "import", "visual-genome", real_data / "visual-genome" / version, *options)
    relc("data", "verify", "vg")
    vocabulary = datagen.open("vg").vocabulary
    assert (len(vocabulary.shapes), len(vocabulary.predicates)) == (36 if version == "v1.4" else 40, 5)
    assert {"on", "has"} <= set(vocabulary.predicates)
    usable = sum(report["counts"].values()) + report["skipped"].get("scenes with no relation left", 0)
    assert usable == (2 if version == "v1.4" else 4)
    assert report["skipped"]["scenes without a picture"] == 1


def test_boxes_are_those_of_the_upright_picture(source):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (30, 40)).save("vg/VG_100K_2/7.jpg", exif=exif)
    (scene,) = datagen.import_data("visual-genome", source)["train"]
    assert (scene.width, scene.height, scene.objects[1].box) == (40, 30, (25, 0, 40, 10))
