"""Render processes: what they leave behind, and how a pool treats a GPU, for which a stand-in plays Blender."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import datagen
from datagen import RelcError, workers
from datagen.core.errors import RenderFailure
from datagen.workers import Job, RenderProcess, release, render_chunk
from datagen.worlds.catalog import load_config
from datagen.worlds.recipe import Recipe
from datagen.worlds.sampling import candidate_scenes
from support.commands import ENVIRONMENT, wait_until


@pytest.fixture
def gpu(monkeypatch):
    class Process:
        opened, fails_in, alive, most_alive = [], None, set(), 0

        def __init__(self, recipe):
            self.device, self.is_ready, self.scenes = "", False, 0
            self.alive.add(self)
            Process.most_alive = max(self.most_alive, len(self.alive))

        def open(self, device, core):
            self.device, self.core = "CPU" if device == "cpu" else "CUDA (stand-in)", core

        def warm_up(self):
            self.opened.append(self)
            self.call("warm_up")
            self.is_ready = True

        def call(self, method, *arguments):
            if method == self.fails_in and self.device != "CPU":
                raise RenderFailure("It crashed.")
            time.sleep(0.01)
            return [arguments], Counter()

        def close(self, keep_log):
            self.alive.discard(self)

    monkeypatch.setattr(workers, "RenderProcess", Process)
    return Process


def render(device, threads=12):
    job = Job(Recipe(load_config("clevr")), device)
    try:
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(lambda index: render_chunk(job, "train", range(index, index + 1)), range(36)))
    finally:
        release(job.token)


def test_many_threads_share_few_processes_on_a_gpu_and_the_first_compiles_on_all_cores(gpu):
    assert [chunk.rows for chunk in render("auto")] == [[("train", index)] for index in range(36)]
    assert 1 < gpu.most_alive <= 4
    assert [process.core is None for process in gpu.opened[:2]] == [True, False]
    render("cpu")
    assert gpu.most_alive > 4


@pytest.mark.parametrize("step", ["warm_up", "rows"])
def test_auto_falls_back_to_the_cpu_with_a_warning_and_cuda_does_not(gpu, step):
    gpu.fails_in = step
    chunks = render("auto", threads=1)
    assert {(chunk.device, chunk.warning) for chunk in chunks} == {
        ("CPU", "CUDA (stand-in) failed, so rendering goes on with the CPU. It crashed.")
    }
    with pytest.raises(RenderFailure):
        render("cuda", threads=1)


def test_a_killed_process_leaves_no_files(blender, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    process = RenderProcess(Recipe(load_config("clevr")))
    process.open("cpu", 0)
    assert list(tmp_path.rglob("blender_*"))
    process.close()
    assert not list(tmp_path.iterdir())


def test_killing_a_command_with_all_its_processes_leaves_no_temporary_files(blender, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    code = (
        "import datagen; datagen.build('clevr', 9999, size=16, workers=1, progress=lambda n, _: n and print(flush=1))"
    )
    command = subprocess.Popen(
        [sys.executable, "-c", code], env=ENVIRONMENT | {"TMPDIR": str(scratch)}, stdout=-1, start_new_session=True
    )
    assert command.stdout.readline()
    children = psutil.Process(command.pid).children()
    os.killpg(command.pid, signal.SIGKILL)
    command.communicate()
    wait_until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    assert not list(scratch.iterdir())


def test_a_world_with_physics_says_how_to_get_pybullet(monkeypatch):
    monkeypatch.setitem(sys.modules, "pybullet", None)
    assert next(candidate_scenes(Recipe(load_config("clevr")), "train", 0, Counter()))
    with pytest.raises(RelcError, match="pip install pybullet"):
        next(candidate_scenes(Recipe(load_config("blocks")), "train", 0, Counter()))


def test_numpy_numbers_are_arguments_like_any_other(blender):
    one, zero = np.int64(1), np.uint8(0)
    numbers = {"val_n": zero, "test_n": zero, "seed": np.int32(3), "workers": one, "questions": one, "depth": np.True_}
    data = datagen.build("clevr", one, "set", size=np.int16(24), objects=np.array([1, 2]), **numbers)
    plain = {name: value.item() for name, value in numbers.items()}
    assert datagen.build("clevr", 1, "set", size=24, objects=(1, 2), **plain).manifest == data.manifest
    assert data["train"][zero].image.shape == (24, 24, 3) and Path("set/manifest.json").is_file()
