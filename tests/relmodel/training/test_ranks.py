import contextlib
import json
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import relmodel
from relmodel.core.tensor_files import read_tensors
from relmodel.training.batches import Batches
from support import first_gradients
from support.commands import finish, refusal, relc, relc_json, wait_until
from support.ranks import two_ranks

MODELS = ["ebm", "grounded", "stylegan2", "stylegan2-clip", "scene-graph-gan", "vctree", "vctree-vqa", "judge"]


@pytest.fixture(scope="module")
def trained(clevr, clip, tmp_path_factory):
    """What each of two ranks saw, by model."""
    folder = tmp_path_factory.mktemp("ranks")
    with contextlib.chdir(folder), two_ranks(first_gradients.__file__, clevr.path, clip, *MODELS) as ranks:
        for rank in ranks:
            finish(rank)
    return {model: [load_file(folder / f"{model}-{rank}.safetensors") for rank in (0, 1)] for model in MODELS}


@pytest.mark.parametrize("model", MODELS)
def test_ranks_descend_the_mean_of_their_gradients_and_stay_alike(trained, model):
    first, second = trained[model]
    assert not torch.equal(first["own"], second["own"])
    torch.testing.assert_close(first["shared"], (first["own"] + second["own"]) / 2)
    assert torch.equal(first["shared"], second["shared"])
    assert torch.equal(first["weights"], second["weights"])


def test_two_ranks_give_the_gradients_of_one_with_the_doubled_batch(trained, clevr, monkeypatch):
    for module in ("core.devices", "models.ebm.frozen"):
        monkeypatch.setattr(f"relmodel.{module}.has_bfloat16", lambda device: False)
    Path("doubled.toml").write_text("batch_size = 8\nchains = { count = 8 }")
    alone = first_gradients.record(clevr, "ebm", "run", config="doubled.toml")["own"]
    assert (trained["ebm"][0]["shared"] - alone).norm() < 1e-3 * alone.norm()
    assert (trained["ebm"][0]["own"] - alone).norm() > 0.02 * alone.norm()


def position():
    return read_tensors(Path("run/state.safetensors"), "")[1] if Path("run/state.safetensors").exists() else {"step": 0}


def test_killing_a_rank_ends_the_job_and_any_number_of_ranks_resume_it(toy, monkeypatch):
    Path("often.toml").write_text("schedule = { checkpoint_seconds = 0.001 }")
    command = ("train", "--data", toy.path, "--model", "ebm", "--preset", "tiny", "--device", "cpu", "--out", "run")
    command += ("--config", "often.toml", "--steps")
    with two_ranks("-m", "relc", *command, 100_000) as (writer, other):
        wait_until(lambda: position()["step"] >= 3)
        other.kill()
        _, told = finish(writer, 1)
    assert "Error: Another rank has stopped" in told
    assert "Traceback" not in told

    reached = position()["step"]
    with two_ranks("-m", "relc", *command, reached + 2) as (writer, other):
        assert f"Resuming at step {reached:,}" in finish(writer)[1]
        assert finish(other) == ("", "")
    assert position()["scenes"] == (reached + 2) * 8

    taken, take = [], Batches.take
    monkeypatch.setattr(Batches, "take", lambda self, first, count: taken.append(first) or take(self, first, count))
    relc(*command, reached + 4)
    assert taken[:2] == [(reached + 2) * 8, (reached + 2) * 8 + 4]


def test_an_evaluation_on_two_ranks_gives_the_same_rows(toy, toy_run, monkeypatch):
    tasks = ("--task", "flipped", "--task", "retrieval", "--task", "equivalence", "--relations", 1)
    command = ("eval", "--run", toy_run, "--data", toy.path, *tasks, "--device", "cpu", "--n", 19)
    with two_ranks("-m", "relc", *command, "--out", "report", "--json") as (writer, other):
        rows = json.loads(finish(writer)[0])
        assert finish(other) == ("", "")
    assert rows == relc_json(*command)
    monkeypatch.setattr("relmodel.models.ebm.model.EnergyModel._energies", None)
    assert rows == relc_json(*command, "--out", "report")


THREADS_OF_A_JOB = """
import contextlib, pathlib, sys, torch
from relmodel.core.ranks import joined

def threads():
    return sum("gloo" in name.read_text() for name in pathlib.Path("/proc/self/task").glob("*/comm"))

with contextlib.suppress(KeyError), joined("cpu") as ranks:
    torch.optim.Adam([torch.zeros(1)])
    print(ranks.gathered(threads())[0])
    if sys.argv[1] == "fails":
        raise KeyError
print(threads())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Threads are listed by /proc.")
@pytest.mark.parametrize("ending", ["ends", "fails"])
def test_no_thread_of_a_job_is_left_to_abort_the_exit(ending):
    with two_ranks("-c", THREADS_OF_A_JOB, ending) as ranks:
        for rank in ranks:
            during, after = map(int, finish(rank)[0].split())
            assert during > after == 0


def test_the_library_leaves_a_users_own_job_alone(toy, monkeypatch):
    for key, value in {"WORLD_SIZE": "2", "RANK": "1", "MASTER_ADDR": "127.0.0.1"}.items():
        monkeypatch.setenv(key, value)
    assert relmodel.train(toy, "run", model="ebm", preset="tiny", steps=1, device="cpu").is_dir()
    assert position()["scenes"] == 4


def test_running_out_of_memory_names_the_setting_and_keeps_the_checkpoint(toy, toy_run, copy, monkeypatch):
    def too_much(*_):
        return torch.empty(2**60, dtype=torch.uint8)

    def as_on_cuda(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")

    run = copy(toy_run)
    saved = (run / "state.safetensors").read_bytes()
    for failure in (too_much, as_on_cuda):
        monkeypatch.setattr("relmodel.models.ebm.langevin.Langevin.step", failure)
        message = refusal("train", "--data", toy.path, "--preset", "tiny", "--device", "cpu", "--out", run)
        assert "Lower batch_size and chains.count" in message
        assert (run / "state.safetensors").read_bytes() == saved
        assert "Out of memory" in refusal("generate", "a square", "--run", run)
