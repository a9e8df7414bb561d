"""Whatever a reader is given, it gives a result or a RelcError. The examples are seeded."""

import copy
import json
import shutil
import tempfile
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

import datagen
import relmodel
from datagen import RelcError, export_data, import_data
from datagen.core.settings import from_plain, to_plain
from datagen.core.vocabulary import CLEVR_WORDS
from datagen.language.logic import require_possible
from datagen.language.open_words import with_nouns
from datagen.language.parser import known_words, parse
from datagen.worlds.catalog import WORLDS, load_config
from datagen.worlds.config import WorldConfig
from relmodel.api.registry import BUILT_IN, model_spec
from support.commands import ROOT, refusal
from support.vqa_files import vqa_files

STORED = ROOT / "tests/compatibility/format-1"
JUNK = [None, True, 0, -1, 1, 2**31, 10**400, 0.5, 1e308, "", " ", "x", "../x", "/x", "a\0b", "\ud800", "é" * 300]
JUNK += [[], [0], [[]], ["x", "y"], [1, 2, 3], {}, {"x": 1}]
GONE = object()


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def places(tree, path=()):
    children = tree.items() if isinstance(tree, dict) else enumerate(tree[:2]) if isinstance(tree, list) else ()
    return [each for key, child in children for each in [(*path, key), *places(child, (*path, key))]]


def spoiled(tree, random):
    """With one value, at any depth, replaced or taken out."""
    tree = copy.deepcopy(tree)
    *path, key = random.choice(places(tree))
    parent = reduce(getitem, path, tree)
    if (junk := random.choice([*JUNK, GONE])) is GONE:
        del parent[key]
    else:
        parent[key] = junk
    return tree


def texts(words):
    return st.text() | st.lists(st.sampled_from(sorted(words)) | st.text(max_size=2), max_size=14).map(" ".join)


@seeded(400)
@given(texts(known_words(CLEVR_WORDS)))
def test_descriptions(text):
    for read in (lambda: parse(text, CLEVR_WORDS), lambda: parse(text, with_nouns(CLEVR_WORDS, [text]))):
        with suppress(RelcError):
            require_possible(description := read())
            assert description.statements


@pytest.fixture(scope="module")
def answerer():
    return relmodel.load("pretrained:parser", "cpu")


@seeded(60)
@given(text=texts({"how", "many", "cubes", "is", "the", "left", "of", "what", "color", "?", ";", "'s"}))
def test_questions(answerer, text):
    with suppress(RelcError):
        assert answerer.ask(datagen.open(STORED / "scenes")["test"][0].image, text)


@pytest.mark.parametrize("name", [*WORLDS, *BUILT_IN])
@seeded(100)
@given(random=st.randoms(use_true_random=True))
def test_configs(name, random):
    usual = load_config(name) if name in WORLDS else model_spec(name).settings()
    with suppress(RelcError):
        kind = WorldConfig if name in WORLDS else type(usual)
        assert isinstance(from_plain(kind, spoiled(to_plain(usual), random)), kind)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    export_data("clevr", STORED / "scenes", folder / "clevr", ["test"])
    vqa_files(folder / "vqa", ["train2014"], 2)
    (folder / "visual-genome/VG_100K").mkdir(parents=True)
    (folder / "captions").mkdir()
    for path in ("visual-genome/VG_100K/7.jpg", "captions/7.jpg"):
        Image.new("RGB", (40, 30)).save(folder / path)
    man, hat = ({"object_id": x, "name": name, "x": x, "y": 0, "w": 9, "h": 9} for x, name in enumerate(["man", "hat"]))
    files = {
        "visual-genome/image_data.json": [{"image_id": 7, "width": 40, "height": 30}],
        "visual-genome/attributes.json": [{"image_id": 7, "attributes": [hat | {"attributes": ["red"]}]}],
        "visual-genome/relationships.json": [
            {"image_id": 7, "relationships": [{"subject": man, "predicate": "has", "object": hat}]}
        ],
        "captions/list.jsonl": {"image": "7.jpg", "description": "a red block on a blue block", "split": "train"},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def import_changed(kind, source, change):
    with tempfile.TemporaryDirectory() as scratch, suppress(RelcError):
        change(changed := Path(shutil.copytree(source, Path(scratch) / "source")))
        data = import_data(kind, changed, Path(scratch) / "out")
        assert all(scene.image.size for split in data.values() for scene in split)


@pytest.mark.parametrize("kind", ["clevr", "vqa", "visual-genome", "captions"])
@seeded(200)
@given(random=st.randoms(use_true_random=True))
def test_imported_json(sources, kind, random):
    def change(folder):
        path = random.choice(sorted(folder.rglob("*.json*")))
        path.write_text(json.dumps(spoiled(json.loads(path.read_text()), random)))

    import_changed(kind, sources / kind, change)


@seeded(150)
@given(
    st.lists(
        st.sampled_from(["7.jpg", "a cube", "val", ",", ";", '"', "\n", "\r", "\0", "..", "/"]) | st.text(max_size=2)
    )
)
def test_captions_tables(sources, cells):
    def change(folder):
        (folder / "list.jsonl").rename(folder / "list.csv").write_bytes(f"image,description\n{''.join(cells)}".encode())

    import_changed("captions", sources / "captions", change)


def test_a_name_too_long_for_a_file_is_a_missing_picture(sources, copy):
    (listed := copy(sources / "captions") / "list.csv").write_text(f"image,text\n7.jpg,a cube\n{'x' * 300},a cube")
    assert sum(import_data("captions", listed, Path("out")).manifest.skipped.values()) == 1


@seeded(200)
@given(random=st.randoms(use_true_random=True))
def test_damaged_npz_files(sources, random):
    def change(folder):
        labels = [[0, 0, 1, 0, 0, 1, 1, 2, 1, 1, random.randint(-2, 8)]]
        np.savez_compressed(
            path := folder / "a.npz", ims=np.zeros((1, 4, 4, 3), np.uint8), labels=labels, world="clevr"
        )
        content = bytearray(path.read_bytes())
        content[random.randrange(len(content))] = random.randrange(256)
        path.write_bytes(content)

    import_changed("npz", sources / "captions", change)


@seeded(300)
@given(random=st.randoms(use_true_random=True))
def test_manifests(random):
    with tempfile.TemporaryDirectory() as scratch, suppress(RelcError):
        path = Path(shutil.copytree(STORED / "scenes", Path(scratch) / "data")) / "manifest.json"
        path.write_text(json.dumps(spoiled(json.loads(path.read_text()), random)))
        data = datagen.open(path.parent)
        assert data.manifest.look != ""
        assert all(split[0].image.size and split[-1].image.size for split in data.values())


@pytest.mark.parametrize(
    ("file", "megabytes", "command"),
    [
        ("set/manifest.json", 501, "data show set"),
        ("big.toml", 11, "datagen clevr --config big.toml"),
        ("big.csv", 501, "data import captions big.csv"),
        ("clevr/scenes/CLEVR_train_scenes.json", 20_001, "data import clevr clevr"),
    ],
)
def test_a_file_past_its_limit_is_not_read(file, megabytes, command):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    with Path(file).open("wb") as hollow:
        hollow.truncate(megabytes * 10**6)
    assert f"is larger than {megabytes - 1:,} MB" in refusal(*command.split())


@pytest.mark.parametrize(
    ("file", "command"), [("manifest.json", "data show ."), ("deep.toml", "datagen clevr --config deep.toml")]
)
def test_deep_nesting(file, command):
    Path(file).write_text("a = " * file.endswith("toml") + "[" * 100_000)
    assert file in refusal(*command.split())


@pytest.mark.parametrize("path", ["../elsewhere.parquet", "/elsewhere.parquet", "..\\elsewhere.parquet"])
def test_a_manifest_cannot_lead_outside_its_folder(copy, path):
    manifest = copy(STORED / "scenes") / "manifest.json"
    content = json.loads(manifest.read_text())
    content["shards"][0]["path"] = path
    manifest.write_text(json.dumps(content))
    assert "leads outside" in refusal("data", "show", manifest.parent, "--split", content["shards"][0]["split"])
