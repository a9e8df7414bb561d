import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.commands import ENVIRONMENT, finish, refusal, relc, start, wait_until
from support.textured_boxes import write_world
from support.tiny_set import OPTIONS, checksums, first_shard

pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    """The address of a real scheduler, its two workers, and its process. Each has a folder of its own."""
    with ExitStack() as stack:

        def dask(name, *arguments):
            (tmp_path / name).mkdir()
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(command, cwd=tmp_path / name, env=ENVIRONMENT, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        card = tmp_path / "scheduler.json"
        scheduler = dask("scheduler", "scheduler", "--port", "0", "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        workers = [dask(name, "worker", address, "--nthreads", "1", "--no-nanny") for name in ("one", "two")]
        yield address, workers, scheduler


def test_a_cluster_that_loses_a_worker_gives_the_local_set(cluster, unbroken):
    address, workers, _ = cluster
    command = start(*OPTIONS, "--scheduler", address)
    wait_until(lambda: first_shard() or command.poll() is not None)
    workers[0].kill()
    finish(command)
    assert checksums("set") == unbroken
    assert not [*Path("one").rglob("*.parquet"), *Path("two").rglob("*.parquet")]


def test_a_killed_set_with_textures_views_and_twins_resumes_on_a_cluster_to_the_local_set(cluster, blender):
    options = ("datagen", "--config", write_world("mine"), "--views", 2, "--pairs", "--amodal", "--device", "cpu")
    options += ("--n", 2, "--val-n", 0, "--test-n", 8)
    relc(*options, "--out", "local", "--workers", 1)
    command = start(*options, "--out", "set", "--workers", 1)
    wait_until(lambda: first_shard() or command.poll() is not None, seconds=1800)
    command.kill()
    command.communicate()
    assert not list(Path("set").glob("test/*.parquet"))
    relc(*options, "--out", "set", "--scheduler", cluster[0])
    assert checksums("set") == checksums("local")


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr("datagen.executors._CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert f"No Dask scheduler answers at {address}" in refusal(*OPTIONS, "--scheduler", address)


def test_a_lost_scheduler_is_one_line_and_keeps_what_is_done(cluster, blender):
    address, _, scheduler = cluster
    command = start(*OPTIONS, "--n", 100_000, "--scheduler", address)
    wait_until(lambda: first_shard() or command.poll() is not None)
    scheduler.kill()
    _, err = finish(command, code=1)
    assert f"The Dask scheduler at {address} is gone" in err
    assert all(line.startswith(("Rendering", "Error:")) for line in err.splitlines()), err
    assert first_shard().is_file()
