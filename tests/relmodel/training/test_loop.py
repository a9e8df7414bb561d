import json
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import relmodel
from relmodel.core.run_folder import RunConfig
from relmodel.core.tensor_files import read_tensors
from relmodel.training.batches import Batches
from support.commands import refusal, relc, start, wait_until
from support.patches import patches


def training(toy, *more, model="ebm"):
    return ("train", "--data", toy.path, "--model", model, "--preset", "tiny", "--device", "cpu", "--out", "run", *more)


def state(folder="run"):
    return read_tensors(Path(folder) / "state.safetensors", "")


def test_a_run_holds_its_config_curves_and_samples(toy, toy_run):
    config = json.loads((toy_run / "config.json").read_text())
    assert (config["format_version"], config["data"]["fingerprint"]) == (2, toy.manifest.fingerprint("train"))
    assert "loss" in EventAccumulator(str(toy_run / "tensorboard")).Reload().Tags()["scalars"]
    assert (toy_run / "samples" / "00000004.png").is_file()


@pytest.mark.parametrize("model", ["grounded", "ebm"])
def test_a_killed_run_resumes_to_the_same_state(toy, model):
    Path("often.toml").write_text("schedule = { checkpoint_seconds = 0.001 }")
    command = start(*training(toy, "--steps", 100_000, "--config", "often.toml", model=model))
    wait_until(lambda: Path("run/state.safetensors").exists() and state()[1]["step"] >= 3)
    assert "Another command is writing" in refusal(*training(toy))
    command.kill()
    command.communicate()

    reached = state()[1]["step"]
    assert f"Resuming at step {reached:,}" in relc(*training(toy, "--steps", reached + 3, model=model)).stderr
    unbroken = relmodel.train(toy, "unbroken", model=model, preset="tiny", steps=reached + 3, device="cpu")
    torch.testing.assert_close(state()[0], state(unbroken)[0], rtol=0, atol=0)


def test_minutes_end_a_run_and_count_in_total(toy):
    assert "for 0.01 minutes" in relc(*training(toy, "--minutes", 0.01)).stderr
    assert state()[1]["seconds"] >= 0.6
    assert "trained that long already" in relc(*training(toy, "--minutes", 0.01)).stderr


def test_other_settings_are_refused(toy, toy_run):
    assert "seed is 0 there and 1 now" in refusal(*training(toy, "--seed", 1, "--out", toy_run))


def test_the_model_is_grounded_unless_the_command_can_only_mean_the_papers(toy, toy_run, copy):
    def trained(data, out, **options):
        return RunConfig.read(relmodel.train(data, out, preset="tiny", steps=5, device="cpu", **options)).model

    Path("chains.toml").write_text("chains = { steps = 2 }")
    placeless = patches(Path("placeless"), {"train": 20}, boxes=False)
    assert trained(toy, "plain") == "grounded"
    assert (
        trained(toy, copy(toy_run)) == trained(toy, "set", config="chains.toml") == trained(placeless, "bare") == "ebm"
    )
    assert (
        "--model grounded learns from the captions alone"
        in relc("train", "--data", placeless.path, "--preset", "tiny", "--steps", 1).stderr
    )
    assert trained(placeless, "named", model="grounded") == trained(toy, "own", supervision="captions") == "grounded"
    assert {RunConfig.read(Path(run)).settings["supervision"] for run in ("named", "own")} == {"captions"}


def test_a_diverged_run_keeps_its_last_good_checkpoint(toy):
    Path("wild.toml").write_text("learning_rate = 1e4")
    assert "diverged" in refusal(*training(toy, "--config", "wild.toml"))
    assert all(weights.abs().max() < 100 for weights in relmodel.load("run").network.parameters())


@pytest.mark.parametrize("damage", [lambda content: content[:-40], lambda content: content[:-4] + b"oops"])
def test_damaged_checkpoints_are_named_and_left_alone(toy, toy_run, copy, damage):
    run = copy(toy_run)
    weights, resumable = run / "weights.safetensors", run / "state.safetensors"
    weights.write_bytes(damage(weights.read_bytes()))
    assert f"{weights} is damaged" in refusal("generate", "a square", "--run", run)
    relc(*training(toy, "--steps", 4, "--out", run))
    relc("generate", "a square", "--run", run)

    resumable.write_bytes(damaged := damage(resumable.read_bytes()))
    assert f"{resumable} is damaged" in refusal(*training(toy, "--out", run))
    assert resumable.read_bytes() == damaged


def test_each_epoch_has_every_scene_once_in_a_new_order(toy, monkeypatch):
    monkeypatch.setattr("relmodel.training.batches._SHARDS_PER_WINDOW", 2)
    ids = [scene.id for scene in Batches(toy["train"], 8, seed=0).take(0, 120).scenes]
    assert sorted(ids[:60]) == sorted(ids[60:]) == list(range(60))
    assert ids[:60] != ids[60:]
    assert [scene.id for scene in Batches(toy["train"], 8, seed=0).take(55, 10).scenes] == ids[55:65]


def test_only_so_many_shards_stay_in_memory(toy, monkeypatch):
    monkeypatch.setattr("relmodel.training.batches._SHARDS_PER_WINDOW", 1)
    monkeypatch.setattr("relmodel.training.batches._SHARDS_KEPT", 1)
    batches = Batches(toy["train"], 8, seed=0)
    batches.take(0, 60)
    assert (batches._shard.cache_info().currsize, batches._shard.cache_info().misses) == (1, 3)
