import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import datagen
from datagen.core.geometry import derive_relations
from datagen.core.predicates import Predicate, Rule
from datagen.language.description import caption
from datagen.language.parser import parse
from datagen.store.writer import writing
from support.commands import refusal, relc, relc_json

FILES = {"captions": "captions.csv", "clevr": "scenes/CLEVR_val_scenes.json", "npz": "val.npz"}
FILES["coco"] = "annotations/instances_val.json"
OWN_PREDICATES = (
    Predicate(name="near", words=("close by",), inverse="near", mirrored="near", rule=Rule(kind="distance", at_most=3)),
    Predicate(name="larger", words=("larger than",), mirrored="larger", rule=Rule(kind="volume", ratio=1.5)),
    Predicate(name="facing", words=("facing",), rule=Rule(kind="facing", within=60)),
)


def contents(data):
    return {name: [(scene.caption, scene.image.tobytes()) for scene in split] for name, split in data.items()}


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


@pytest.fixture(scope="module")
def own(clevr, tmp_path_factory):
    """The scenes of `clevr`, labelled with a world's own predicates too."""
    names = (*clevr.vocabulary.predicates, *(each.name for each in OWN_PREDICATES))
    vocabulary = replace(clevr.vocabulary, predicates=names, records=OWN_PREDICATES)
    manifest = replace(clevr.manifest, vocabulary=vocabulary, shards=(), finished=False)

    def relabelled(row):
        objects = row.labels.objects
        relations = derive_relations(objects, row.labels.directions, manifest.rules, vocabulary)
        text = caption(objects, relations, row.labels.id, vocabulary)
        return replace(row, labels=replace(row.labels, relations=relations, caption=text))

    with writing(folder := tmp_path_factory.mktemp("own"), manifest) as writer:
        for name, split in clevr.items():
            writer.add(name, list(map(relabelled, split.rows())))
        writer.finish()
    return datagen.open(folder)


@pytest.mark.parametrize("with_vocabulary", [True, False])
def test_captions_come_back_with_their_splits_and_pixels(clevr, with_vocabulary):
    relc("data", "export", "captions", clevr.path, "--out", "files")
    if not with_vocabulary:
        Path("files/vocabulary.json").unlink()
    back = datagen.import_data("captions", "files")
    assert contents(back) == contents(clevr)
    for scene in back["train"]:
        assert parse(scene.caption, back.vocabulary) == parse(scene.caption, clevr.vocabulary)


def test_several_captions_and_free_text_come_back(toy):
    picture = datagen.export_data("captions", toy, "files", "val") / "images/val/000000.png"
    Path("list.json").write_text(json.dumps({str(picture): ['Dogs play, "loudly".', "a dog"]}))
    first = datagen.import_data("captions", "list.json")
    assert first["train"][0].caption == 'Dogs play, "loudly".\na dog'
    assert contents(datagen.import_data("captions", datagen.export_data("captions", first))) == contents(first)


def test_split_takes_the_whole_source(toy):
    datagen.export_data("captions", toy, "files")
    command = ("data", "import", "captions", "files")
    assert relc_json(*command, "--split", "test")["counts"] == {"test": 110}
    assert "split is" in refusal(*command)


def test_own_predicates_survive_captions(own):
    back = datagen.import_data("captions", datagen.export_data("captions", own))
    assert (back.vocabulary, contents(back)) == (own.vocabulary, contents(own))
    assert any("close by" in scene.caption for scene in back["train"])


def test_own_predicates_survive_clevrs_layout(own):
    back = datagen.import_data("clevr", datagen.export_data("clevr", own))
    assert (back.vocabulary, datagen.verify(back).faults) == (own.vocabulary, [])
    assert [scene.relations for scene in back["train"]] == [scene.relations for scene in own["train"]]


def test_own_predicates_are_listed_in_coco(own):
    listed = json.loads((datagen.export_data("coco", own) / "annotations/instances_train.json").read_text())
    assert {"near", "larger", "facing"} < {each["predicate"] for each in listed["relations"]}


def test_npz_names_the_predicates_that_it_leaves_out(own, clevr):
    assert "no code for 'near', 'larger', 'facing'" in relc("data", "export", "npz", own.path, "--out", "files").stderr
    for before, after in zip(clevr["train"], datagen.import_data("npz", "files")["train"], strict=True):
        assert after.caption in {caption(before.objects, before.relations, choice) for choice in range(99)}


@pytest.mark.parametrize("kind", FILES)
def test_an_export_moves_a_users_file_aside(clevr, kind):
    mine = Path("out", FILES[kind])
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    Path("out/notes.txt").write_text("notes")
    command = ("data", "export", kind, clevr.path, "--out", "out", "--split", "val")
    assert "relc-backup-1" in relc(*command).stderr
    assert (mine.parent / "relc-backup-1" / mine.name).read_text() == "mine"
    assert Path("out/notes.txt").read_text() == "notes"
    written = files_in("out")
    assert "backup" not in relc(*command).stderr
    assert files_in("out").keys() == written.keys()


@pytest.mark.parametrize("command", ["export npz DATA --split val --out mine.npz", "show DATA --out mine.png"])
def test_a_single_file_is_moved_aside_too(clevr, command):
    *arguments, name = ["data", *command.replace("DATA", str(clevr.path)).split()]
    Path(name).write_text("mine")
    relc(*arguments, name)
    assert "relc wrote earlier" in relc(*arguments, name).stderr
    assert [path.read_text() for path in Path().glob("relc-backup-*/*")] == ["mine"]


def test_an_export_of_other_data_replaces_all_of_the_earlier_one(clevr, toy):
    datagen.export_data("captions", toy, "out")
    assert "Replacing" in relc("data", "export", "captions", clevr.path, "--out", "out", "--split", "val").stderr
    assert len(list(Path("out/images").rglob("*.png"))) == len(clevr["val"])
    assert contents(datagen.import_data("captions", "out")) == {"val": contents(clevr)["val"]}


@pytest.mark.parametrize(("out", "file"), [("val.npz", "val.npz"), ("folder", "folder/val.npz")])
def test_exports_at_once_leave_a_whole_file(clevr, out, file):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: datagen.export_data("npz", clevr, out, "val"), range(6)))
    assert np.array_equal(np.load(file)["ims"], [scene.image for scene in clevr["val"]])
    assert not list(Path().rglob("relc-backup-*"))


def test_the_functions_give_what_the_commands_print(toy):
    overview = datagen.show(toy, "sheet.png", n=2, split="val")
    drawn = overview.sheet.read_bytes()
    printed = relc_json("data", "show", toy.path, "--out", "sheet.png", "--n", 2, "--split", "val")
    assert (printed, overview.sheet.read_bytes()) == (vars(overview) | {"sheet": "sheet.png"}, drawn)
    assert datagen.verify(toy).faults == relc_json("data", "verify", toy.path)["faults"] == []
    with pytest.raises(datagen.RelcError, match="Did you mean 'captions'"):
        datagen.export_data("caption", toy)
