import json
from pathlib import Path

import pytest

from datagen.core.questions import Question
from datagen.store.dataset import open_dataset
from support.commands import refusal, relc, relc_json
from support.vqa_files import ANNOTATIONS, QUESTIONS, vqa_files


def test_vqa_joins_questions_and_answers_in_any_order():
    assert relc_json("data", "import", "vqa", vqa_files("vqa"))["counts"] == {"train": 6, "test": 6}
    scene = open_dataset("data/vqa")["test"][1]
    assert (scene.name, scene.objects) == ("COCO_val2014_000000000001.jpg", ())
    assert set(scene.questions) == {
        Question("What color is the wall?", ("blue",) * 9 + ("dark",), "other"),
        Question("Is it wet?", ("no",) * 10, "yes/no"),
    }
    relc("data", "verify", "data/vqa")
    assert relc_json("data", "show", "data/vqa")["balance"]["question"] == {"other": 12, "yes/no": 12}
    assert "labels no objects" in refusal("data", "export", "coco", "data/vqa")


def test_vqa_counts_what_it_leaves_out():
    folder = vqa_files("vqa", ["train2014"])
    (folder / "train2014/COCO_train2014_000000000000.jpg").unlink()
    content = json.loads((path := folder / ANNOTATIONS.format("train2014")).read_text())
    del content["annotations"][0]["answers"]
    (folder / "Annotations").mkdir()
    path.rename(folder / "Annotations" / path.name).write_text(json.dumps(content), encoding="utf-8-sig")
    told = relc_json("data", "import", "vqa", folder)
    assert told["counts"] == {"train": 4, "test": 1}
    assert told["skipped"] == {
        "scenes without a picture": 1,
        "annotations that are malformed or fit no question": 1,
        "questions without answers": 1,
    }


@pytest.mark.parametrize("missing", [QUESTIONS.format("val2014"), ANNOTATIONS.format("train2014"), "val2014"])
def test_a_missing_part_of_vqa_is_named(missing):
    (vqa_files("vqa") / missing).rename("elsewhere")
    assert missing in refusal("data", "import", "vqa", "vqa")
    assert not Path("data").exists()


def add_questions(folder):
    asked = [
        ("Is it red?", True, {"function": "equal_color"}),
        ("How many?", "3", {"type": "count"}),
        ("Why?", None, {}),
    ]
    entries = [
        {"image_filename": "CLEVR_train_000005.png", "question": text, "answer": answer, "program": [last]}
        for text, answer, last in asked
    ]
    (folder / "CLEVR_v1.0/questions").mkdir()
    (folder / "CLEVR_v1.0/questions/CLEVR_train_questions.json").write_text(json.dumps({"questions": entries}))
    return folder


def test_clevr_brings_its_questions(real_data, copy):
    told = relc_json("data", "import", "clevr", add_questions(copy(real_data / "clevr-mini")), "--out", "set")
    assert told["skipped"] == {"questions with missing or malformed fields": 1}
    first, second, _ = open_dataset("set")["train"]
    assert first.questions == (Question("Is it red?", ("yes",), "compare"), Question("How many?", ("3",), "count"))
    assert second.questions == ()


def test_an_import_that_began_without_questions_can_be_repeated(real_data, copy):
    source = copy(real_data / "clevr-mini")
    before = relc_json("data", "import", "clevr", source, "--out", "set")
    assert relc_json("data", "import", "clevr", add_questions(source), "--out", "set") == before


def test_rendered_questions_survive_the_way_through_clevrs_layout(blender):
    relc("datagen", "clevr", "--n", 4, "--size", 32, "--questions", 3, "--workers", 1)
    relc("data", "export", "clevr", "data/clevr", "--out", "files")
    relc("data", "import", "clevr", "files")
    made, read = ([each.questions for each in open_dataset(f"data/{n}")["train"]] for n in ("clevr", "files"))
    assert made == read
    assert list(map(len, made)) == [3] * 4


def test_a_set_without_questions_says_nothing_of_them(clevr):
    assert "questions" not in clevr.manifest.config["output"]
    assert "questions" not in clevr["train"][0].plain()
