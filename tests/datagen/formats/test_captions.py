import json
from pathlib import Path

import pytest
from PIL import Image

import datagen
from support.commands import refusal, relc

ROWS = [
    ("a.png", "a red block on a blue block"),
    ("b.png", "A café table, and a lamp next to the table"),
    ("c.png", "a lamp"),
]
CLEAN = "image,description\n" + "".join(f'{image},"{text}"\n' for image, text in ROWS)


@pytest.fixture(autouse=True)
def pictures(in_empty_folder):
    for name, _ in ROWS:
        Image.new("RGB", (20, 16), "red").save(name)


def imported(content, name="list.csv", out="set"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    result = relc("data", "import", "captions", name, "--out", out)
    return [scene.plain() for split in datagen.open(out).values() for scene in split], result.stderr


def test_descriptions_become_objects_and_relations():
    (first, lone, held_out), _ = imported(CLEAN + "a.png,the blue block on a green block\n")
    assert [(thing["color"], thing["shape"]) for thing in first["objects"]] == [
        (c, "cube") for c in ("red", "blue", "green")
    ]
    assert [tuple(each.values()) for each in first["relations"]] == [(0, "above", 1), (1, "above", 2)]
    assert (lone["caption"], lone["relations"]) == ("a lamp", [])
    assert held_out["relations"][0]["predicate"] == "next to"
    relc("data", "verify", "set")
    assert "--model ebm" in relc("train", "--data", "set", "--preset", "tiny", "--steps", 1).stderr
    relc("generate", "a green block on a lamp", "--n", 1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("list.csv", CLEAN.replace("\n", "\r")),
        ("LIST.CSV", "File Name;CAPTION\n" + "".join(f"{image};{text}\n" for image, text in ROWS)),
        ("list.tsv", "text\tnote\timage\n" + "".join(f"{text}\t\t.\\{image}\n" for image, text in ROWS)),
        ("list.csv", "My photos,,\nsep=,\n\n" + CLEAN.replace("\n", ",\n,,\n\n")),
        ("list.csv", CLEAN.replace(',"', ', "').replace("image,", " Image , ")),
        (
            "list.jsonl",
            "\ufeff" + "\r\n\r\n".join(json.dumps({"Image": image, "caption": text}) for image, text in ROWS),
        ),
    ],
)
def test_a_file_as_people_save_it_equals_a_clean_one(name, content):
    assert imported(content, name)[0] == imported(CLEAN, "clean.csv", "clean")[0]


def test_rows_without_a_usable_image_are_named():
    Path("c.png").write_text("not a picture")
    scenes, told = imported(CLEAN + "\ngone.jpg,a lamp\n")
    assert len(scenes) == 2
    assert "row 6: the image gone.jpg is missing" in told
    assert "row 4: the image c.png cannot be read" in told


@pytest.mark.parametrize(("listed", "stored"), [("\u00e9.png", "e\u0301.png"), ("e\u0301.png", "\u00e9.png")])
def test_an_accent_in_a_file_name_may_be_spelled_either_way(listed, stored):
    Path("a.png").rename(stored)
    scenes, _ = imported(CLEAN.replace("a.png", listed))
    assert len(scenes) == len(ROWS)


def test_a_column_may_give_the_split():
    imported("image,description,Split\na.png,a lamp,TEST\nb.png,a lamp,validation\nc.png,a lamp,\n")
    assert {name: split[0].name for name, split in datagen.open("set").items()} == {
        "test": "a.png",
        "val": "b.png",
        "train": "c.png",
    }


def test_free_text_is_kept_for_the_sentence_encoder(clip):
    scenes, told = imported(CLEAN + "c.png,Two children are flying their kite at dusk.\n")
    assert "row 5 is free text" in told
    assert scenes[1]["caption"] == "a lamp\nTwo children are flying their kite at dusk."
    command = ("train", "--data", "set", "--preset", "tiny", "--steps", 1)
    assert "--encoder clip-sentence" in refusal(*command)
    Path("c.toml").write_text("loss = { ranking = 1.0 }")
    relc(*command, "--encoder", "clip-sentence", "--text-model", clip, "--config", "c.toml")
    relc("generate", "children fly a kite", "--n", 1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("list.csv", CLEAN.encode("cp1252"), "not text in UTF-8"),
        ("list.csv", CLEAN.encode("utf-16"), "not text in UTF-8"),
        ("list.csv", CLEAN.partition("\n")[2], "no header"),
        ("list.csv", CLEAN.replace('"', ""), "row 3 has more cells"),
        ("list.csv", CLEAN[:-2], "quote"),
        ("list.csv", CLEAN + "../a.png,a lamp\n", "row 5: give the path"),
        ("list.csv", "image,text,caption\na.png,x,y\n", "2 columns could be the description"),
        ("list.csv", "image,text,split\na.png,a lamp,train\na.png,a cup,test\n", "two splits"),
        ("list.csv", "image,description\n", "lists no picture"),
        ("list.jsonl", '{"image": "a.png", "text": [7]}', "must be text"),
        ("list.jsonl", '\n[{"image": "a.png"}]', "row 2 is not one JSON object"),
        ("list.xlsx", "", "Give a file that ends in"),
    ],
)
def test_what_is_ambiguous_is_refused(name, content, message):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    assert message in refusal("data", "import", "captions", name)
    assert not Path("data").exists()
