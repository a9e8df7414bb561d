import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import datagen
from support.commands import refusal, relc, relc_json

LEFT, RIGHT, LAMP = "a red cube left of a blue sphere", "a blue sphere right of a red cube", "a lamp"
ROWS = [("a.png", LEFT), ("a.png", RIGHT), ("b.png", LAMP)]
GRAYS = {"a.png": 10, "b.png": 20}
LISTS = {"a.png": [LEFT, RIGHT], "b.png": [LAMP]}
COCO = {
    "images": [{"id": gray, "file_name": name} for name, gray in GRAYS.items()],
    "annotations": [{"image_id": GRAYS[name], "caption": text} for name, text in ROWS],
}
KARPATHY = [
    {"filepath": "val2014", "filename": name, "split": "restval", "sentences": [{"raw": text} for text in texts]}
    for name, texts in LISTS.items()
]


def rows(header, row):
    return header + "".join(row.format(name, text) for name, text in ROWS)


def save(files):
    for name, content in files.items():
        (path := Path("set", name)).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            Image.new("L", (4, 4), content).save(path)
        else:
            text = content if isinstance(content, str) else json.dumps(content)
            path.write_text(text.replace("HERE", Path("set").resolve().as_posix()))


def pictures_in(folder):
    return {f"{folder}/{name}": gray for name, gray in GRAYS.items()}


def scenes(data):
    return {name: [(scene.image[0, 0, 0], scene.caption) for scene in split] for name, split in data.items()}


EXPECTED = {"train": [(10, f"{LEFT}\n{RIGHT}")], "test": [(20, LAMP)]}


@pytest.mark.parametrize(
    ("folder", "name", "content"),
    [
        ("Images", "captions.txt", rows("image,caption\n", "{},{}\n")),
        ("Flicker8k_Dataset", "Flickr8k_text/Flickr8k.token.txt", rows("", "{}#0\t{}\n")),
        ("flickr30k-images", "results_20130124.token", rows("", "{}#0\t{}\n")),
        ("flickr30k_images", "results.csv", rows("image_name| comment_number| comment\n", "{}| 0| {}\n")),
        ("train2017", "annotations/captions_train2017.json", COCO),
        ("images/val", "annotations/captions_val.json", COCO),
        ("val2014", "dataset_coco.json", {"images": KARPATHY}),
        ("jpg", "train.tsv", rows("filepath\ttitle\n", "HERE/jpg/{}\t{}\n")),
        (".", "list.json", [{"image": name, "caption": text} for name, text in ROWS]),
        (".", "list.json", LISTS),
        (".", "list.json", {name[0]: {"captions": texts} for name, texts in LISTS.items()}),
        (".", "list.csv", f"image,caption_1,caption_2\na.png,{LEFT},{RIGHT}\nb.png,{LAMP},\n"),
        (".", "list.csv", f'image,title,text\na.png,One,"{LISTS["a.png"]}"\nb.png,Two,{LAMP}\n'),
        (".", "list.csv", f'image,text\na.png,"{LEFT}\n{RIGHT}"\nb.png,"a\nlamp"\n'),
    ],
)
def test_each_tools_list_gives_the_same_set(folder, name, content):
    save(pictures_in(folder) | {name: content, "README.md": "Pictures"})
    assert scenes(datagen.import_data("captions", f"set/{name}", "by-file")) == EXPECTED
    assert scenes(datagen.import_data("captions", "set", "by-folder")) == EXPECTED


def test_a_text_file_beside_each_picture():
    save(pictures_in("shots") | {"shots/a.txt": f"{LEFT}\r\n{RIGHT}\r\n", "shots/b.png.txt": LAMP, "shots/c.png": 0})
    assert "c.png has no description" in relc("data", "import", "captions", "set").stderr
    assert scenes(datagen.open("data/set")) == EXPECTED
    Path("set/shots/a.txt").write_text(LAMP)
    assert "other settings" in refusal("data", "import", "captions", "set")


@pytest.mark.parametrize(
    "lists",
    [
        {
            "train/metadata.jsonl": {"file_name": "0.png", "text": LAMP},
            "test/metadata.csv": f"file_name,text\n0.png,{LEFT}",
        },
        {"metadata.csv": f"file_name,text\ntest/0.png,{LEFT}\ntrain/0.png,{LAMP}"},
        {"train.csv": f"image,text\ntrain/0.png,{LAMP}", "test.csv": f"image,text\ntest/0.png,{LEFT}"},
        {"train/0.txt": LAMP, "test/0.txt": LEFT},
    ],
)
def test_folders_and_lists_name_the_splits(lists):
    save({"train/0.png": 10, "test/0.png": 20} | lists)
    assert scenes(datagen.import_data("captions", "set")) == {"train": [(10, LAMP)], "test": [(20, LEFT)]}


def test_metadata_may_be_parquet():
    save(pictures_in("."))
    pq.write_table(pa.table({"file_name": list(LISTS), "text": list(LISTS.values())}), "set/metadata.parquet")
    assert scenes(datagen.import_data("captions", "set")) == EXPECTED


@pytest.mark.parametrize("start", ["HERE/shots/", "../shots/", "C:\\Users\\me\\shots\\", "/other/machine/shots/"])
def test_a_path_may_leave_the_lists_folder_only_for_the_one_that_is_named(start):
    save(pictures_in("shots") | {"lists/a.csv": rows("image,text\n", start + "{},{}\n")})
    assert "--images" in refusal("data", "import", "captions", "set/lists/a.csv")
    assert "--images" in refusal("data", "import", "captions", "set/lists/a.csv", "--images", "set/lists")
    assert scenes(datagen.import_data("captions", "set/lists/a.csv", images="set/shots")) == EXPECTED


def test_empty_rows_are_named_and_counted():
    save(pictures_in(".") | {"a.csv": rows("image,text\nb.png,\n,a cup\n", "{},{}\n")})
    told = relc("data", "import", "captions", "set").stderr
    assert "row 2 has no description" in told
    assert "row 3 has no image" in told
    skipped = relc_json("data", "import", "captions", "set")["skipped"]
    assert skipped == {"rows with no description": 1, "rows with no image": 1}


def test_a_list_without_any_description_is_refused():
    save(pictures_in(".") | {"a.csv": "image,text\na.png,\nb.png,\n"})
    assert "2 rows with no description" in refusal("data", "import", "captions", "set")


def test_a_few_free_captions_are_named_and_the_others_give_labels():
    save(pictures_in(".") | {"a.csv": "image,text\n" + f"a.png,{LEFT}\n" * 40 + "a.png,dogs play\nb.png,dogs play\n"})
    assert "row 42 is free text" in relc("data", "import", "captions", "set").stderr
    data = datagen.open("data/set")
    assert (data.manifest.counts, sum(data.manifest.skipped.values())) == ({"train": 1}, 1)
    assert (data["train"][0].relations, data["train"][0].caption[-9:]) == (((0, "left", 1),), "dogs play")


def test_a_vocabulary_that_no_longer_fits_is_named_and_not_used():
    save(pictures_in(".") | {"a.csv": rows("image,text\n", "{},{}\n"), "vocabulary.json": {"shapes": ["cube"]}})
    assert "vocabulary.json is not used" in relc("data", "import", "captions", "set").stderr
    assert datagen.open("data/set").vocabulary.shapes == ("cube", "lamp", "sphere")
