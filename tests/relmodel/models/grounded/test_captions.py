"""The grounded model from pictures and captions alone."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import datagen
import relmodel
from datagen.core.pictures import encode, read_picture, write_picture
from datagen.core.scene import Relation
from datagen.store.writer import writing
from relmodel.core.run_folder import WEIGHTS_NAME, RunConfig
from relmodel.core.tensor_files import read_tensors
from support.commands import refusal, relc
from support.patches import NEAR, centers, patches

NEAR_TEXT, FAR_TEXT = "a red patch near a blue patch", "a red patch not near a blue patch"
QUICK = {"captions": {"warmup_steps": 3}}


def train(data, out, steps, **options):
    return relmodel.train(data, out, model="grounded", preset="tiny", steps=steps, device="cpu", **options)


def weights(run):
    return read_tensors(run / WEIGHTS_NAME, "")[0]


def are_equal(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)


def rewritten(data, folder, change):
    with writing(folder, replace(data.manifest, shards=(), finished=False)) as writer:
        for shard in data["train"].shards:
            writer.add("train", [change(row) for row in data["train"].read(shard)])
        writer.finish()
    return datagen.open(folder)


def test_no_other_label_changes_the_weights(clevr):
    rng, scenes = random.Random(0), list(clevr["train"])

    def scrambled(row):
        other = rng.choice(scenes)
        labels = replace(
            row.labels,
            objects=other.objects[::-1],
            relations=tuple(Relation(a, rng.choice(clevr.vocabulary.predicates), b) for a, _, b in other.relations),
            camera=other.camera,
            directions=other.directions,
            lights=other.lights,
        )
        return replace(row, labels=labels, mask=encode(other.mask), depth=None)

    def recaptioned(row):
        return replace(row, labels=replace(row.labels, caption=rng.choice(scenes).caption))

    plain, same, different = (
        weights(train(data, name, 12, supervision="captions", config=QUICK))
        for name, data in {
            "plain": clevr,
            "same": rewritten(clevr, Path("scrambled"), scrambled),
            "different": rewritten(clevr, Path("recaptioned"), recaptioned),
        }.items()
    )
    assert are_equal(plain, same) and not are_equal(plain, different)


def test_a_resumed_run_equals_an_unbroken_one(toy):
    options = {"supervision": "captions", "config": QUICK}
    for steps in (2, 9, 14):  # In the warm-up, and after it.
        train(toy, "resumed", steps, **options)
    assert are_equal(weights(Path("resumed")), weights(train(toy, "unbroken", 14, **options)))


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    """Plain files and a captions.csv, with a predicate that no code knows."""
    folder = tmp_path_factory.mktemp("patches")
    scenes = patches(folder / "made", {"train": 600, "test": 80})
    for scene in scenes["train"]:
        write_picture(folder / "files" / scene.name, scene.image)
    lines = [f"{scene.name},{scene.caption}\n" for scene in scenes["train"]]
    (folder / "files" / "captions.csv").write_text("".join(["file,caption\n", *lines]))
    relc("data", "import", "captions", folder / "files" / "captions.csv", "--out", folder / "data")
    return folder / "data", [scene.image for scene in scenes["test"] if are_near(scene.image) is not None]


@pytest.fixture(scope="module")
def run(imported, tmp_path_factory):
    return train(imported[0], tmp_path_factory.mktemp("run"), 600, config={"captions": {"warmup_steps": 200}})


@pytest.fixture(scope="module")
def model(run):
    return relmodel.load(run, "cpu")


def are_near(picture):
    """None unless both show."""
    found = centers(picture)
    return bool(np.linalg.norm(found["red"] - found["blue"]) < NEAR) if {"red", "blue"} <= found.keys() else None


@pytest.mark.parametrize(("text", "wanted"), [(NEAR_TEXT, True), (FAR_TEXT, False)])
def test_generation_obeys_the_users_predicate(model, text, wanted):
    assert [are_near(picture) for picture in model.generate(text, 40)].count(wanted) >= 30


def test_retrieval_reads_it(model, imported):
    said_near = [model.retrieve(each, [NEAR_TEXT, FAR_TEXT])[0].description == NEAR_TEXT for each in imported[1]]
    truth = list(map(are_near, imported[1]))
    assert np.mean(np.equal(said_near, truth)) >= 0.75 > max(np.mean(truth), 1 - np.mean(truth))


def test_editing_obeys_it(model, imported):
    far = [picture for picture in imported[1] if not are_near(picture)][:15]
    assert [are_near(model.edit(picture, NEAR_TEXT)) for picture in far].count(True) >= 9


def test_the_run_says_what_it_learned_from_and_shows_what_it_found(run, model, imported):
    assert RunConfig.read(run).settings["supervision"] == "captions"
    found = model.draw_detections([scene.image for scene in datagen.open(imported[0])["train"][:12]])
    grid = read_picture(max((run / "samples").iterdir()))
    assert np.abs(grid[-len(found) :, : found.shape[1]].astype(int) - found).mean() < 0.5
    assert model.explain(imported[1][0], NEAR_TEXT).shape[1] == 320


def test_labels_are_refused_where_there_are_none(imported):
    message = refusal("train", "--data", imported[0], "--model", "grounded", "--supervision", "labels")
    assert "no positions or boxes. Use --supervision captions" in message


def test_the_shipped_weights_draw_what_is_asked(judged):
    model = relmodel.load("pretrained:clevr-captions", "cpu")
    assert model.loaded_run.config.settings["supervision"] == "captions"
    rows = relmodel.evaluate(model, judged, tasks=["generation"], relations=[1], n=30)
    assert {row["metric"]: row["value"] for row in rows}["accuracy"] >= 0.8
