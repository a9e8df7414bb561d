"""Counts, references and choices, and what the commands say of them, with the shipped weights."""

from pathlib import Path

import numpy as np
import pytest

import relmodel
from datagen.language.parser import parse
from datagen.worlds.catalog import load_config
from relmodel.api.load import load_any
from support.commands import refusal, relc, relc_json

CUBE, BALL, CAN = "large red rubber cube", "large blue metal sphere", "large green rubber cylinder"


@pytest.fixture(scope="module")
def model():
    return relmodel.load("pretrained:clevr", "cpu")


@pytest.fixture(scope="module")
def row(model):
    """A cube, a sphere and a second cube, from left to right."""
    return model.generate(f"a {CUBE} left of a {BALL} and the {BALL} left of a large yellow rubber cube")[0]


def share_that_holds(pictures, text):
    judge = load_any("pretrained:judge-clevr", "cpu")
    readings = judge.read(list(pictures), load_config("clevr").rules)
    return np.mean([each.satisfies(parse(text, judge.vocabulary)) for each in readings])


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("two cubes", "three cubes"),
        ("a cube and another cube", "a sphere and another sphere"),
        (
            "a cube left of a sphere and another cube right of the sphere",
            "a cube left of a sphere and the cube right of the sphere",
        ),
        ("a sphere between two cubes", "a red cube between a sphere and a yellow cube"),
    ],
)
def test_energies_respect_counts_and_references(model, row, true, false):
    assert model.energy(row, true)[0] < 0.5 and model.energy(row, false)[0] > 2


def test_or_is_a_soft_minimum(model, row):
    one, other = f"a {CUBE} left of a {BALL}", f"a {CUBE} behind a {BALL}"
    expected = -np.logaddexp(-model.energy(row, one), -model.energy(row, other))
    assert model.energy(row, f"a {CUBE} left of or behind a {BALL}") == pytest.approx(expected)


def test_between_comes_in_both_orders_whatever_the_batch(model):
    text = f"a {CUBE} between a {BALL} and a {CAN}"
    pictures = model.generate(text, 24)
    assert share_that_holds(pictures, text) >= 0.85
    assert 0.2 <= share_that_holds(pictures, f"a {BALL} left of a {CAN}") <= 0.8
    assert np.abs(pictures[7].astype(int) - model.generate(text, seed=7)[0]).max() <= 1


def test_the_model_names_the_statement_that_fails(model, row):
    assert model.check(row, "a red cube left of a sphere") == []
    text = "a red cube left of a sphere and the sphere right of a yellow cube"
    assert model.check(row, text) == ["a sphere right of a yellow cube"]


def test_generate_says_how_it_read_and_whether_the_pictures_match():
    text = "A red ball is sitting behind a cube."
    assert "Reading: a red sphere behind a cube." in relc("generate", text, "--dry-run").stderr
    assert not list(Path().iterdir())
    assert "cannot hold" in refusal("generate", "a cube left of a ball and the ball left of the cube", "--dry-run")

    made = relc_json("generate", text, "--n", 2, "--seed", 3, "--out", "out")
    assert made["reading"]["relations"] == [{"subject": 0, "predicate": "behind", "object": 1}]
    assert [(each["shape"], each["color"]) for each in made["reading"]["objects"]] == [
        ("sphere", "red"),
        ("cube", None),
    ]
    assert made["pictures"][1] == {"file": str(Path("out/00001.png")), "seed": 4, "matches": True}


def test_a_miss_is_not_silent():
    Path("deaf.toml").write_text("planner = { relation_weight = 0, retries = 0 }")
    made = relc_json("generate", "a red cube above a blue cube", "--n", 12, "--config", "deaf.toml")
    misses = [each["matches"] for each in made["pictures"]].count(False)
    assert misses >= 4 and made["warnings"][0].startswith(f"{misses} of 12 pictures miss the description")
    assert "'a red cube above a blue cube'" in made["warnings"][0]


def test_words_lists_what_the_model_reads():
    known = relc_json("words", "--run", "pretrained:igibson")
    assert "couch" in known["nouns"]["sofa"] and "above" not in known["relations"]
    assert "in front of" in relc("words").stdout
    for example in known["examples"]:
        assert relmodel.generate(example, run="pretrained:igibson", dry_run=True)["reading"]


def test_an_edit_leaves_a_render_alone_whose_caption_holds(model, judged):
    scenes = judged["test"][:20]
    assert sum((model.edit(scene.image, scene.caption) == scene.image).all() for scene in scenes) >= 18


def test_a_batch_of_descriptions_gives_the_pictures_of_single_calls(model):
    texts = ["a cube behind a sphere", "a cylinder", "a red sphere on a cube", "a ball between two cubes", "two balls"]
    for seed, (text, picture) in enumerate(zip(texts, model.sample_each(texts, range(5)), strict=True)):
        assert np.abs(picture.astype(int) - model.generate(text, seed=seed)[0]).max() <= 1
