"""Run by `make soak`, on an idle machine. Each test prints what it measured."""

import json
import random
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from support.commands import ENVIRONMENT, finish, relc, start
from support.tiny_set import OPTIONS, checksums

pytestmark = [pytest.mark.soak, pytest.mark.usefixtures("blender")]


def watched_run(scenes):
    """Seconds a scene, and the megabytes and open files of all processes over time, under a limit of 256 files."""
    counts = ("--n", scenes, "--val-n", 0, "--test-n", 0)
    started, samples = time.monotonic(), []
    command = start(
        *("datagen", "clevr", *counts, "--size", 16, "--out", f"set-{scenes}"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
        stderr=subprocess.DEVNULL,
    )
    parent = psutil.Process(command.pid)
    while command.poll() is None:
        with suppress(psutil.Error):
            family = [parent, *parent.children()]
            samples.append((sum(p.memory_info().rss for p in family) / 2**20, sum(p.num_fds() for p in family)))
        time.sleep(0.25)
    finish(command)
    return (time.monotonic() - started) / scenes, *np.array(samples).T


def tenth(values, number):
    return np.array_split(values, 10)[number - 1]


def test_memory_and_open_files_stay_flat():
    (short_time, short_memory, _), (long_time, long_memory, files) = watched_run(2000), watched_run(20_000)
    print(f"\n2,000 scenes: {short_time * 1000:.1f} ms a scene, {short_memory.max():.0f} MB at most")
    print(f"20,000 scenes: {long_time * 1000:.1f} ms a scene, {long_memory.max():.0f} MB, {files.max():.0f} open files")
    for memory in (short_memory, long_memory):
        assert tenth(memory, 10).max() <= 1.1 * tenth(memory, 2).max()
    assert long_memory.max() <= 1.1 * short_memory.max()
    assert np.median(tenth(files, 10)) <= np.median(tenth(files, 2))


def test_physics_memory_stays_flat():
    code = """
import collections, psutil
from datagen.worlds.catalog import load_config
from datagen.worlds.recipe import Recipe
from datagen.worlds.sampling import candidate_scenes
recipe, memory = Recipe(load_config("blocks")), []
for index in range(5000):
    next(candidate_scenes(recipe, "train", index, collections.Counter()))
    memory.append(psutil.Process().memory_info().rss / 2**20)
open("memory.json", "w").write(str(memory))
"""
    subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, check=True, capture_output=True)
    memory = json.loads(Path("memory.json").read_text())
    early, late = tenth(memory, 2).max(), tenth(memory, 10).max()
    print(f"\n5,000 physics scenes: {early:.0f} MB in the second tenth, {late:.0f} MB in the last")
    assert late <= 1.1 * early


@pytest.mark.parametrize("number", range(20))
def test_small_runs_exit_cleanly(number):
    printed, _ = finish(start("datagen", ("clevr", "zeroshot")[number % 2], "--n", 2, "--size", 32, "--seed", number))
    assert "holds" in printed


def test_kills_at_random_moments():
    options, rng = (*OPTIONS, "--n", 1000), random.Random(0)
    relc(*options, "--out", "unbroken")
    for _ in range(12):
        command = start(*options, "--workers", rng.randint(1, 3))
        time.sleep(rng.uniform(0.2, 8))
        command.kill()
        command.communicate()
    relc(*options)
    assert checksums("set") == checksums("unbroken")
