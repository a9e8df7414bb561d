import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from torch.utils.data import DataLoader

import datagen
from datagen import RelcError
from datagen.core.pictures import encode, read_picture
from datagen.core.predicates import BUILT_IN
from datagen.store.verify import find_faults
from datagen.store.writer import writing
from support.commands import refusal, relc_json


def test_indexing_crosses_shards(toy):
    train = pickle.loads(pickle.dumps(toy["train"]))
    assert [train[index].id for index in (0, 24, 25, 59, -1, 3)] == [0, 24, 25, 59, 59, 3]
    assert [scene.id for scene in train[23:27]] == [23, 24, 25, 26]
    with pytest.raises(IndexError):
        train[60]


def test_a_data_loader_takes_a_split_as_it_is(clevr):
    batch = next(iter(DataLoader(clevr["train"], batch_size=4)))
    assert batch["image"].shape == (4, 64, 96, 3) and batch["mask"].shape == (4, 64, 96)
    assert len(json.loads(batch["labels"][3])["objects"]) == len(clevr["train"][3].objects)


def test_pyarrow_reads_a_split(clevr):
    row, scene = pq.read_table(clevr.path / "train").to_pylist()[7], clevr["train"][7]
    assert (row["id"], row["caption"], row["relations"]) == (7, scene.caption, scene["relations"])
    assert np.array_equal(read_picture(row["image"]["bytes"]), scene.image)


def test_hugging_face_datasets_reads_the_folder(clevr, tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    # The environment is read once, at import, so setting it there would leave later tests offline too.
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    loaded = datasets.load_dataset(str(clevr.path), cache_dir=str(tmp_path))
    assert loaded.num_rows == {"train": 30, "validation": 5, "test": 20}
    row, scene = loaded["test"][3], clevr["test"][3]
    assert np.array_equal(row["image"], scene.image) and np.array_equal(row["mask"], scene.mask)
    assert np.array_equal(row["depth"], scene.depth)
    assert [thing["box"] for thing in row["objects"]] == [list(thing.box) for thing in scene.objects]


def flip_relations(row):
    flipped = tuple(each._replace(predicate=BUILT_IN[each.predicate].inverse) for each in row.labels.relations)
    return replace(row, labels=replace(row.labels, relations=flipped))


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (flip_relations, "the relation"),
        (lambda row: replace(row, mask=encode(np.roll(row.decoded().mask, 1, 1))), "differs from its mask"),
        (lambda row: replace(row, labels=replace(row.labels, caption="a cube")), "caption"),
        (lambda row: replace(row, image=b"junk"), "cannot be decoded"),
    ],
)
def test_verify_finds_wrong_labels_behind_right_checksums(clevr, spoil, fault):
    assert not list(find_faults(clevr.path))
    with writing(Path("spoilt"), replace(clevr.manifest, shards=())) as writer:
        writer.add("train", [spoil(row) for row in clevr["train"].rows()])
        writer.finish()
    assert any(fault in found for found in find_faults(Path("spoilt")))


def test_reading_a_damaged_shard_is_refused(toy, copy):
    folder = copy(toy.path)
    shard = sorted(folder.glob("train/*"))[1]
    shard.write_bytes(shard.read_bytes().replace(b"PAR1", b"PAR2"))
    train = datagen.open(folder)["train"]
    assert train[0].id == 0
    with pytest.raises(RelcError, match="damaged"):
        train[30]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 2', '"format_version": 3', "Upgrade relc"),
        ("{", "", "damaged"),
        ("train/", "../", "outside"),
    ],
)
def test_a_strange_manifest_is_refused(toy, copy, old, new, message):
    manifest = copy(toy.path) / "manifest.json"
    manifest.write_text(manifest.read_text().replace(old, new, 1))
    assert message in refusal("data", "verify", manifest.parent)


def test_show_counts_labels_and_draws_a_sheet(toy):
    shown = relc_json("data", "show", toy.path, "--out", "sheet.png", "--n", 4)
    assert shown["counts"] == {"train": 60, "val": 10, "test": 40}
    assert shown["balance"]["predicate"] == {"left": 330, "right": 330}
    assert read_picture(Path("sheet.png")).shape[1] == 2 * 256 + 6
