"""Every kind of parser and answerer, through the commands."""

from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import relmodel
from support.commands import refusal, relc, relc_json
from support.patches import patches


def train(data, out, settings="", model="vctree", steps=3):
    Path("settings.toml").write_text(settings)
    options = ("--preset", "tiny", "--steps", steps, "--config", "settings.toml", "--device", "cpu")
    relc("train", "--data", data.path, "--model", model, "--out", out, *options)
    return load_file(Path(out, "weights.safetensors"))


def scores(*arguments):
    return {row["metric"]: row["value"] for row in relc_json("eval", *arguments)["results"]}


def test_a_parser_learns_a_predicate_of_the_datas_own():
    data = patches(Path("patches"), {"train": 240, "test": 30})
    train(data, "run", "image_size = [48, 48]\nbatch_size = 8\naverage_decay = 0.9", steps=150)
    found = scores("--run", "run")
    assert min(found["object_recall"], found["object_precision"], found["sgdet_axis_R@true"]) > 0.8


BORROWING = "detector = { run = 'first' }\n"
VARIANTS = [("freq", ""), ("motifs", "")]
VARIANTS += [("vctree", f"structure = '{name}'") for name in ("vctree", "chain", "overlap", "multi-branch")]


@pytest.mark.parametrize(("model", "settings"), VARIANTS)
def test_each_variant_trains_on_a_borrowed_detector_and_leaves_it_alone(clevr, model, settings):
    lent, own = train(clevr, "first", steps=1), train(clevr, "second", BORROWING + settings, model)
    for name in (name for name in lent if name.startswith("detector.")):
        torch.testing.assert_close(own[name], lent[name])
    found = scores("--run", "second", "--n", 4)
    assert found["predcls_none_R@100"] > 0.8  # Few of these scenes have more candidates.
    assert 0 < found["predcls_graph_R@100"] < 0.7  # Most pairs have two true predicates, and may offer one.


@pytest.mark.parametrize(("model", "scorer"), [("vctree", "scorer."), ("vctree-vqa", "answerer.gate.")])
def test_hybrid_phases_take_turns(clevr, model, scorer):
    hybrid = "learning = 'hybrid'\naverage_decay = 0\nhybrid = { first_steps = 8, reinforced_steps = 6, samples = 4 }"
    first, reinforced, supervised = (train(clevr, "run", hybrid, model, steps) for steps in (8, 14, 16))

    def changed(before, after):
        return {name.startswith(scorer) for name in before if not torch.allclose(before[name], after[name], 0, 1e-7)}

    assert changed(first, reinforced) == {True}
    assert changed(reinforced, supervised) == {False}


@pytest.mark.parametrize("model", ["vctree", "vctree-vqa"])
def test_a_resumed_run_equals_an_unbroken_one(clevr, model):
    train(clevr, "broken", model=model, steps=2)
    torch.testing.assert_close(
        train(clevr, "broken", model=model, steps=4), train(clevr, "whole", model=model, steps=4)
    )


def test_a_run_learns_the_words_of_all_its_data_sets(clevr):
    other = patches(Path("patches"), {"train": 8})
    run = relmodel.train([clevr, other], "run", model="freq", preset="tiny", steps=1)
    assert relmodel.load(run).vocabulary.shapes == ("cube", "sphere", "cylinder", "patch")


def test_what_cannot_be_learned_is_refused():
    data = patches(Path("patches"), {"train": 4}, boxes=False).path
    assert "boxes" in refusal("train", "--data", data, "--model", "vctree")
    assert "no questions" in refusal("train", "--data", data, "--model", "vctree-vqa")
    Path("c.toml").write_text("structure = 'chain'\nlearning = 'hybrid'")
    assert "no tree to sample" in refusal("train", "--data", data, "--model", "vctree", "--config", "c.toml")
    assert not Path("runs").exists()
