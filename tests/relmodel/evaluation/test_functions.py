"""`relmodel.evaluate` and its companions do what `relc eval` does."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import datagen
import relmodel
from datagen import RelcError
from datagen.core.pictures import write_picture
from datagen.store.dataset import Dataset
from relmodel.core.ranks import Ranks
from relmodel.evaluation.tasks import TASKS
from support.commands import ROOT, refusal, relc_json


def test_runs_by_name_give_the_commands_rows(toy, toy_run):
    rows = relc_json("eval", "--run", toy_run, "--task", "flipped", "--task", "retrieval", "--n", 5)["results"]
    with torch.inference_mode():
        ours = relmodel.evaluate(toy_run, tasks=["flipped", "retrieval"], n=np.int64(5))
    assert json.loads(json.dumps(ours)) == rows
    twins = relmodel.evaluate([relmodel.load(toy_run), relmodel.load(toy_run)], toy, "flipped", n=5)
    assert [row["value"] for row in twins] == [rows[0]["value"]] * 2 and twins[0]["run"] != twins[1]["run"]


def test_the_function_takes_the_commands_judges(blender):
    data = datagen.build(None, 3, val_n=0, test_n=4, size=32, config=ROOT / "examples/own_world/world.toml")
    rows = relmodel.evaluate(None, data, "judge", relations=1, renderer=datagen.SceneRenderer())
    assert rows[0]["independent"] and relmodel.evaluate(None, data, "judge", relations=1) == rows
    assert relc_json("eval", "--task", "judge", "--data", data.path, "--relations", 1)["results"] == rows


def test_what_has_to_be_rendered_asks_for_a_renderer():
    with pytest.raises(RelcError, match="SceneRenderer"):
        relmodel.evaluate("pretrained:clevr", zero_shot=True)
    with pytest.raises(RelcError, match="SceneRenderer"):
        relmodel.reproduce("tiny", rows="grounded")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["{id}_{sample}.png", "{id}-seed{sample}.jpg", "{id}/samples/000{sample}.png"])
def test_several_samples_of_each_prompt(judged, name):
    options = {"n": 5, "relations": 1}
    assert relmodel.write_prompts("prompts.jsonl", judged, **options) == {"prompts": "prompts.jsonl", "n": 5}
    for case in TASKS["generation"].cases(judged, "test", 1, 5):
        for sample, pixels in enumerate([case.picture(), np.zeros_like(case.picture()), case.picture()]):
            write_picture(last := Path("made", name.format(id=case.id, sample=sample)), pixels)
    rows = relmodel.evaluate(None, judged, ["generation", "similarity"], images="made", **options)
    found = {row["metric"]: row for row in rows}
    accuracy = found["accuracy"]
    assert (accuracy["n"], accuracy["samples"]) == (15, 3) and 0.5 < accuracy["value"] <= 2 / 3
    assert accuracy["high"] - accuracy["low"] > 0.6  # As for 5 pictures. For 15 it would be 0.44.
    assert found["rsim"]["value"] == pytest.approx(2 / 3 * found["rsim_real"]["value"], abs=0.1)
    last.unlink()
    message = refusal("eval", "--data", judged.path, "--images", "made", "--n", 5, "--relations", 1)
    assert "2 of prompts that do not have 3 like the rest" in message


def test_a_model_of_imported_captions_is_scored_on_the_rendered_set(judged):
    datagen.export_data("captions", judged.path, "files")
    for listing in Path("files").glob("*.json"):  # As a user's own files, which say nothing of attributes.
        listing.unlink()
    captions = Path("files/captions.csv")  # By chance, none of these few has "above".
    captions.write_text(captions.read_text().replace(" below ", " above ", 1))
    imported = datagen.import_data("captions", "files", "imported", split="train")
    run = relmodel.train(imported, model="ebm", preset="tiny", steps=1)
    printed = relc_json("eval", "--run", run, "--data", judged.path, "--task", "generation", "--relations", 1, "--n", 2)
    row = printed["results"][0]
    assert row["n"] == 2 and row["judges"][0] == "pretrained:judge-clevr" and row["independent"]
    assert "has trained on scenes of the test split" in printed["warnings"][0]  # The import took those too.


def test_a_word_that_no_scene_has_need_not_be_known(toy, toy_run):
    more = replace(toy.vocabulary, shapes=("square", "circle"), predicates=(*toy.vocabulary.predicates, "above"))
    data = Dataset(toy.path, replace(toy.manifest, vocabulary=more))
    assert relmodel.evaluate(toy_run, data, "flipped", n=4)[0]["n"] == 4
    with pytest.raises(RelcError, match="does not know 'above'"):  # It is among the false candidates.
        relmodel.evaluate(toy_run, data, "retrieval", relations=1)


def test_parsers_and_judges_make_no_float64_tensor(judged, monkeypatch):
    """MPS has none."""

    class Refusing(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            assert getattr(result, "dtype", None) != torch.float64, function
            return result

    monkeypatch.setattr(Ranks, "mean", lambda self, values: values)  # Its tensor never leaves the CPU.
    with Refusing():
        assert relmodel.evaluate("pretrained:parser", judged, n=1)[0]["n"]
        assert relmodel.evaluate(None, judged, "judge", n=2, relations=1)[0]["n"]
        for model in ("judge", "classifier", "vctree-vqa"):
            relmodel.train(judged, model=model, preset="tiny", steps=1)
