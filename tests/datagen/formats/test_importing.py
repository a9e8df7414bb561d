import json
import math
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import datagen
from datagen.core.pictures import read_picture
from datagen.formats import importing
from support.commands import refusal, relc, relc_json
from support.vqa_files import vqa_files

IMPORT = ("data", "import", "captions", "list.csv", "--out", "set")
GREEN = (40, 160, 60)


@pytest.fixture
def photographs(monkeypatch):
    """Each is about half of a shard."""
    monkeypatch.setattr(importing, "MAX_SHARD_BYTES", 1500)
    for index, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (7, 16, 16, 3), np.uint8)):
        Image.fromarray(pixels).save(f"{index}.png")
    Path("list.csv").write_text("image,text\n" + "".join(f"{index}.png,a cube\n" for index in range(7)))
    return datagen.import_data("captions", "list.csv", "set")


def test_large_pictures_make_short_shards_which_are_mended_as_they_were(photographs):
    assert [shard.rows for shard in photographs["train"].shards] == [2, 2, 2]
    Path("set", photographs["train"].shards[1].path).write_text("damaged")
    assert datagen.import_data("captions", "list.csv", "set").manifest == photographs.manifest
    assert datagen.verify("set").faults == []


def test_importing_again_notices_a_changed_picture(photographs):
    Image.open("3.png").save("3.png", compress_level=0)
    relc(*IMPORT)
    Image.new("RGB", (16, 16)).save("3.png")
    assert "3.png has changed" in refusal(*IMPORT)
    assert datagen.open("set").manifest == photographs.manifest


@pytest.mark.parametrize("name", ["2.png", "6.png"])
def test_importing_again_notices_a_lost_picture(photographs, name):
    Path(name).unlink()
    assert "had other pictures" in refusal(*IMPORT)


@pytest.fixture
def heic():
    pytest.importorskip("pillow_heif").from_pillow(Image.new("RGB", (48, 32), GREEN)).save("a.heic")
    Path("list.csv").write_text("image,text\na.heic,a cube\n")
    return Path("a.heic")


def test_heic_is_read_and_stored_so_that_plain_pillow_opens_it(heic, monkeypatch):
    assert np.abs(read_picture(heic) - np.array(GREEN)).max() < 4
    relc(*IMPORT)
    relc(*IMPORT)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    image = datagen.open("set")["train"][0].image
    assert (image.shape, np.abs(image - np.array(GREEN)).max() < 4) == ((32, 48, 3), True)
    with pytest.raises(datagen.RelcError, match="is HEIC, which needs pillow-heif"):
        read_picture(heic)


def test_a_cut_heic_file_is_refused(heic):
    heic.write_bytes(heic.read_bytes()[:-40])
    with pytest.raises(datagen.RelcError, match="not an image"):
        read_picture(heic)


def clevr_scene(part, index, pictures, **relationships):
    name = f"CLEVR_{part}_{index:06d}.png"
    Path(pictures).mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8)).save(Path(pictures, name))
    cubes = [{"shape": "cube", "rotation": 40.0, "3d_coords": [x, 0, 1], "pixel_coords": [4, 4, 9]} for x in (0, 2)]
    return {
        "split": part,
        "image_filename": name,
        "objects": cubes,
        "relationships": {"left": [[], [0]], "right": [[1], []]} | relationships,
        "directions": {"right": [1, 0, 0], "behind": [0, 1, 0]},
    }


def save(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content))


def clevr_part(part, count=1, info=None, **relationships):
    scenes = [clevr_scene(part, index, f"clevr/images/{part}", **relationships) for index in range(count)]
    save(f"clevr/scenes/CLEVR_{part}_scenes.json", {"info": info or {}, "scenes": scenes})


def yaw(data):
    return Rotation.from_quat(data["train"][0].objects[0].rotation).as_euler("zyx")[0] % math.tau


def test_cogent_tests_on_condition_b():
    for part, count in {"trainA": 3, "valA": 1, "valB": 2}.items():
        clevr_part(part, count)
    assert relc_json("data", "import", "clevr", "clevr")["counts"] == {"train": 3, "val": 1, "test": 2}


@pytest.mark.parametrize("source", ["output", ".", "output/CLEVR_scenes.json", "one file each"])
def test_the_output_of_clevrs_generator(source):
    scenes = [clevr_scene("new", index, "output/images") for index in range(3)]
    for index, scene in enumerate(scenes):
        save(f"output/scenes/CLEVR_new_{index:06d}.json", scene)
    question = {"image_filename": "CLEVR_new_000000.png", "question": "How many?", "answer": 2}
    save("output/CLEVR_questions.json", {"questions": [question]})
    if source == "one file each":
        source = "output"
    else:
        save("output/CLEVR_scenes.json", {"info": {"split": "new"}, "scenes": scenes})
    data = datagen.import_data("clevr", source, "set")
    assert (data.manifest.counts, data["train"][0].questions[0].answers) == ({"train": 2, "test": 1}, ("2",))


OURS = {"world": "clevr", "vocabulary": {"shapes": ["cube"], "predicates": ["left", "right"]}, "rules": {}}


@pytest.mark.parametrize("info", [{}, {"relc": OURS}])
def test_further_relationships_get_records_without_a_rule(info):
    clevr_part("train", 2, info, near=[[1], [0]], hides=[[1], []])
    data = datagen.import_data("clevr", "clevr", "set")
    assert {(0, "near", 1), (1, "hides", 0)} < set(data["train"][0].relations)
    assert [data.vocabulary.predicate(name).rule for name in ("near", "hides")] == [None, None]
    assert (data.vocabulary.inverse("near"), data.vocabulary.inverse("hides")) == ("near", None)
    assert datagen.verify(data).faults == []


@pytest.mark.parametrize(("info", "angle"), [({}, 40 % math.tau), ({"relc": OURS}, math.radians(40))])
def test_rotation_is_in_radians_except_in_an_export_that_does_not_say_so(info, angle):
    clevr_part("train", 1, info)
    data = datagen.import_data("clevr", "clevr", "set")
    assert yaw(data) == pytest.approx(angle)
    exported = json.loads((datagen.export_data("clevr", data) / "scenes/CLEVR_train_scenes.json").read_text())
    assert exported["scenes"][0]["objects"][0]["rotation"] == pytest.approx(angle)


def test_a_set_that_was_begun_with_degrees_goes_on_so_and_exports_the_true_rotation():
    clevr_part("train")
    shard = datagen.import_data("clevr", "clevr", "set")["train"].shards[0]
    manifest = json.loads(Path("set/manifest.json").read_text())
    del manifest["config"]["rotation"]
    save("set/manifest.json", manifest)
    Path("set", shard.path).unlink()
    assert "misread as degrees" in relc("data", "import", "clevr", "clevr", "--out", "set").stderr
    assert "misread as degrees" in relc("data", "verify", "set").stderr
    assert yaw(datagen.open("set")) == pytest.approx(math.radians(40))
    assert yaw(datagen.import_data("clevr", datagen.export_data("clevr", "set"))) == pytest.approx(40 % math.tau)


def test_vqa_finds_its_pictures_under_the_names_of_coco_2017():
    folder = vqa_files("vqa", ["val2014"], 2)
    for index, part in enumerate(("train2017", "val2017")):
        (folder / part).mkdir()
        (folder / f"val2014/COCO_val2014_{index:012d}.jpg").rename(folder / part / f"{index:012d}.jpg")
    shutil.rmtree(folder / "val2014")
    assert [scene.image[0, 0].argmax() for scene in datagen.import_data("vqa", folder)["test"]] == [0, 2]


@pytest.mark.parametrize(
    ("name", "options", "counts"),
    [
        ("clevr_generation_2_relations", (), {"test": 3}),
        ("igibson_editing_1_relations", (), {"test": 3}),
        ("clevr_retrieval_3_relations", (), {"test": 3}),
        ("clevr_generation_training_data", (), {"train": 2, "test": 1}),
        ("clevr_training_data", ("--split", "val"), {"val": 3}),
    ],
)
def test_the_papers_evaluation_files_are_test_data(name, options, counts):
    np.savez(name, ims=np.zeros((3, 4, 4, 3), np.uint8), labels=np.array([[3, 0, 1]] * 3))
    assert relc_json("data", "import", "npz", f"{name}.npz", *options)["counts"] == counts
