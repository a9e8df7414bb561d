"""Parsers on an open-vocabulary detector. A stand-in takes its place, which proposes boxes and knows no noun."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import datagen
import relmodel
from relmodel.core.open_vocabulary import Encoding, Proposals
from relmodel.models.vctree import feature_cache
from support.commands import refusal, relc, relc_json

SIDE, PATCH = 64, 8
NOUNS = {"brick": (255, 0, 0), "leaf": (0, 255, 0), "puddle": (0, 0, 255)}
UNLABELLED = (255, 255, 0)


class ColorDetector:
    """It proposes a box for each colour, also for the one that people do not label."""

    passes, limit = 0, None

    def encode(self, pixels):
        if self.passes == self.limit:
            raise KeyboardInterrupt
        self.passes += 1
        rows = []
        for color in (*NOUNS.values(), UNLABELLED):
            places = np.argwhere(np.abs(pixels.astype(int) - color).max(-1) < 90)[:, ::-1]
            rows.append([*places.min(0) / SIDE, *(places.max(0) + 1) / SIDE, *np.repeat(color, 4) / 255])
        return Encoding(torch.tensor([rows]).float(), (SIDE, SIDE))

    def detect(self, encoding, phrases):
        (features,) = encoding.tensor
        return Proposals(features[:, :4].clone(), torch.full((len(features), len(phrases)), -2.0), features)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RELC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def detector(cache, monkeypatch):
    stand_in = ColorDetector()
    monkeypatch.setattr(feature_cache, "load_owl", lambda *_: stand_in)
    return stand_in


def photographs(count):
    """An imported set, in which each picture lists two of its six true relations."""
    rng, records = np.random.default_rng(0), []
    Path("vg/VG_100K").mkdir(parents=True)
    for number in range(count):
        pixels = np.full((SIDE, SIDE, 3), 128, np.uint8)
        corners = np.column_stack([rng.permutation(4) * 16, rng.integers(0, SIDE - PATCH, 4)]).tolist()
        for color, (x, y) in zip((*NOUNS.values(), UNLABELLED), corners, strict=True):
            pixels[y : y + PATCH, x : x + PATCH] = color
        Image.fromarray(pixels).save(f"vg/VG_100K/{number}.jpg", quality=98, subsampling=0)
        things = [
            {"object_id": index, "name": noun, "x": x, "y": y, "w": PATCH, "h": PATCH}
            for index, (noun, (x, y)) in enumerate(zip(NOUNS, corners, strict=False))
        ]
        pairs = list(itertools.permutations(things, 2))
        relations = [
            {"subject": a, "predicate": "west of" if a["x"] < b["x"] else "east of", "object": b}
            for a, b in (pairs[index] for index in rng.permutation(len(pairs))[:2])
        ]
        records.append({"image_id": number, "objects": things, "relationships": relations})
    for name in ("objects", "relationships"):
        Path(f"vg/{name}.json").write_text(json.dumps(records))
    return datagen.import_data("visual-genome", "vg")


def train(out, steps=2, **options):
    folder = relmodel.train("data/vg", out, steps=steps, device="cpu", **{"model": "vctree"} | options)
    return load_file(folder / "weights.safetensors")


def scores(run):
    return {row["metric"]: row["value"] for row in relmodel.evaluate(run, tasks=["parsing"], device="cpu")}


def test_it_learns_the_sets_nouns_and_predicates_from_one_pass_for_each_photograph(detector):
    photographs(100)
    train("tree", 160)
    train("freq", 1, model="freq", config={"detector": {"run": "tree"}})
    tree, freq = scores("tree"), scores("freq")
    assert min(tree["object_recall"], tree["object_precision"], tree["sgdet_graph_pooled_mR@100"]) > 0.85
    assert tree["predcls_graph_pooled_mR@100"] > freq["predcls_graph_pooled_mR@100"] + 0.2
    graph = relc_json("parse", "vg/VG_100K/1.jpg", "--run", "tree", "--draw", "graph.png")
    assert sorted(thing["shape"] for thing in graph["objects"]) == sorted(NOUNS)
    assert detector.passes == 100


def test_reading_resumes_and_a_damaged_file_is_made_anew(detector, cache):
    count, detector.limit = len(photographs(10)["train"]), 4
    with pytest.raises(KeyboardInterrupt):
        train("broken")
    detector.limit = None
    train("broken")
    assert detector.passes == count
    features = next(path for path in cache.rglob("*.safetensors") if "-" not in path.name)
    features.write_bytes(features.read_bytes()[:-9])
    torch.testing.assert_close(train("broken", 4), train("whole", 4))
    assert detector.passes == count + 1


def test_other_nouns_need_no_new_pass(detector):
    photographs(10)
    train("all")
    passes = detector.passes
    fewer = datagen.import_data("visual-genome", "vg", "fewer", top_objects=2, split="train")
    relmodel.train(fewer, "two", model="freq", steps=1)
    assert detector.passes <= passes + 1  # The one that was held out.


def test_a_cache_that_cannot_be_written_costs_only_time(detector, cache, caplog):
    photographs(4)
    cache.write_text("mine")
    uncached = train("uncached")
    assert caplog.text.count("Set RELC_CACHE") == 1
    assert cache.read_text() == "mine"
    cache.unlink()
    torch.testing.assert_close(train("cached"), uncached)


def test_a_detector_that_cannot_be_loaded_is_named(cache):
    pytest.importorskip("transformers")
    photographs(2)
    Path("empty").mkdir()
    Path("c.toml").write_text("detector = { owl = './empty' }")
    message = refusal("train", "--data", "data/vg", "--model", "vctree", "--config", "c.toml")
    assert "./empty could not be loaded" in message
    assert not Path("runs").exists()


@pytest.mark.soak
def test_owl_vit_finds_the_nouns_of_visual_genome(real_data, cache):
    relc("data", "import", "visual-genome", real_data / "visual-genome/v1.2", "--out", "vg", "--split", "train")
    relc("train", "--data", "vg", "--model", "vctree", "--steps", 40)
    found = {row["metric"]: row["value"] for row in relc_json("eval", "--split", "train")["results"]}
    assert found["object_recall"] > 0.25  # Of the scenes that it has seen.
    assert found["predcls_graph_R@100"] > 0.5
