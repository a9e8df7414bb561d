"""`--run hf:NAME`, on small models with random weights."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import relmodel
from relmodel.models.hub import chat, loading
from relmodel.models.hub.loading import load_hub_model
from support.commands import refusal, relc, relc_json
from support.hub_models import small_model

pytest.importorskip("transformers")
CPU = torch.device("cpu")
QUESTIONS = ["Is it red?", "Which of these is left of the blue square?", "Why?"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {kind: small_model(kind, tmp_path_factory.mktemp(kind)) for kind in ("idefics3", "llava", "clip")}


@pytest.mark.parametrize("kind", ["idefics3", "llava"])
@pytest.mark.parametrize("shares_prefix", [True, False])
def test_questions_that_share_a_picture_get_their_own_replies_and_encode_it_once(
    runs, kind, shares_prefix, monkeypatch
):
    model, encodings = load_hub_model(runs[kind], CPU), []
    pictures = np.random.default_rng(0).integers(256, size=(2, 20, 24, 3), dtype=np.uint8)
    alone = [[model.ask(picture, question) for question in QUESTIONS] for picture in pictures]
    assert len(set(alone[0])) == 3 and alone[0] != alone[1]

    if not shares_prefix:
        monkeypatch.setattr(chat, "_SHARES_PREFIX", ())
    encoder = model.network.model.vision_model if kind == "idefics3" else model.network.model.vision_tower
    encoder.register_forward_hook(lambda *_: encodings.append(1))
    assert [model.ask_each(picture, QUESTIONS) for picture in pictures] == alone
    assert len(encodings) == 2


def test_a_clip_of_transformers_ranks_by_similarity_whatever_else_is_asked(runs, toy):
    model, picture = load_hub_model(runs["clip"], CPU), toy["test"][0].image
    together = dict(model.retrieve(picture, QUESTIONS))
    assert len(set(together.values())) == 3
    for text in QUESTIONS:
        inputs = model._processor(text=[text], images=[picture], return_tensors="pt")
        assert together[text] == pytest.approx(-model.network(**inputs).logits_per_image.item(), abs=1e-3)


def test_all_kinds_of_model_share_one_table_and_resume(runs, clip, toy, toy_run, monkeypatch):
    names = [f"hf:{clip}", runs["clip"], runs["idefics3"], str(toy_run)]
    command = ["eval", *(f"--run={name}" for name in names), "--data", toy.path, "--n", 3, "--out", "report"]
    rows = relc_json(*command)["results"]
    overall = [row for row in rows if row["metric"] == "accuracy"]
    assert [row["run"] for row in overall] == names and {row["task"] for row in rows} == {"probes"}
    assert len({row["n"] for row in overall}) == 1 and overall[0]["scenes"] == 3
    (unreadable,) = (row for row in rows if row["metric"] == "unreadable")
    assert unreadable["run"] == runs["idefics3"] and unreadable["value"] > 0.5
    assert all(name in Path("report/report.html").read_text() for name in [*names, "text only"])

    for kind, method in ((chat.ChatModel, "ask_each"), (loading.OpenClipModel, "retrieve")):
        monkeypatch.setattr(kind, method, lambda *_: pytest.fail("The answer was in the cache."))
    assert relc_json(*command)["results"] == rows
    assert "text_only" in relc(*command).stdout


def test_what_cannot_be_loaded_is_refused_with_its_cause(runs, toy, monkeypatch):
    def message(name):
        return refusal("eval", "--run", f"hf:{name}", "--data", toy.path)

    assert "Give a model's name" in message("")
    assert "neither a folder nor a name" in message("./no/such/folder")
    assert "holds no model" in message(".")
    for config, cause in (
        ({"model_type": "gpt2"}, "neither a CLIP-like nor a chat"),
        ({"model_type": "mine", "auto_map": {"AutoModel": "code.Mine"}}, "code from its own repository"),
    ):
        Path("config.json").write_text(json.dumps(config))
        assert cause in message(".")

    folder = Path(shutil.copytree(runs["clip"].removeprefix("hf:"), "partial"))
    weights = load_file(folder / "model.safetensors")
    save_file(
        {name: value.clone() for name, value in weights.items() if name != "logit_scale"}, folder / "model.safetensors"
    )
    assert "lacks 1 of its weights" in message(folder)
    (folder / "model.safetensors").write_bytes(b"cut short")
    assert "could not be loaded" in message(folder)

    def offline(*_):
        raise OSError("No connection")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    assert "could not be downloaded from the Hugging Face hub (No connection)" in message("someone/model")
    monkeypatch.setattr(loading.importlib.util, "find_spec", lambda name: None)
    assert "pip install transformers" in message(folder)


@pytest.mark.soak
def test_smolvlm_gives_readable_replies(judged):
    rows = relmodel.evaluate("hf:HuggingFaceTB/SmolVLM-256M-Instruct", judged, n=2)
    assert next(row["value"] for row in rows if row["metric"] == "unreadable") < 0.2
