"""Run by `make soak`. It prints what it measured."""

from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest

from datagen.builder import read_recipe
from datagen.workers import RenderProcess
from datagen.worlds.catalog import load_config
from support.textured_boxes import write_box

pytestmark = [pytest.mark.soak, pytest.mark.usefixtures("blender")]


def test_memory_stays_flat_with_200_textured_meshes_and_pictures_do_not_depend_on_what_was_loaded():
    rng = np.random.default_rng(0)
    for number in range(200):
        write_box(f"things/box{number}", rng.integers(0, 256, (32, 32, 3), np.uint8).repeat(16, 0).repeat(16, 1))
    settings = "objects = [3, 3]\nsamples = 1\nbackdrop_samples = 1\nmeshes = { folder = 'things', scale = 0.6 }"
    Path("w.toml").write_text(settings)
    recipe = read_recipe(load_config(None, "w.toml"), "w.toml", None)
    with closing(RenderProcess(recipe)) as process:
        process.open("cpu", 0)
        process.warm_up()
        rows, memory = [], []
        for index in range(150):
            rows += process.call("rows", "train", index)[0]
            memory.append(psutil.Process(process._process.pid).memory_info().rss / 2**20)
        again = [process.call("rows", "train", index)[0][0] for index in range(20)]
    early, late, shown = max(memory[15:30]), max(memory[-15:]), {o.shape for row in rows for o in row.labels.objects}
    print(f"\n{len(shown)} meshes shown: {early:.0f} MB in the second tenth, {late:.0f} MB in the last")
    assert len(shown) > 160 and late <= 1.1 * early
    assert [row.image for row in again] == [row.image for row in rows[:20]]
