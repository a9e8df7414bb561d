"""Times the standard quality beside two plain uses of Cycles, and measures what the speed costs in fidelity."""

import itertools
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import Any

import numpy as np

from datagen.core.errors import require_range
from datagen.core.machine import processor, usable_cores
from datagen.core.pictures import read_picture
from datagen.core.progress import Progress, unwatched
from datagen.core.scene import Scene
from datagen.core.settings import from_plain
from datagen.store.rows import Row
from datagen.store.shards import write_shard
from datagen.workers import RenderProcess
from datagen.worlds.catalog import WORLDS, load_config
from datagen.worlds.config import WorldConfig
from datagen.worlds.recipe import Recipe

_WARM_UP_SCENES = 12
_PATIENCE_SECONDS = 1800
_VIEWS = 3
_TUNED_SAMPLES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 48, 64, 128)
_TUNED_TURNS = 3
_REFERENCE_SEED, _TUNED_SEED = 0, 10**6


@dataclass
class _Measures:
    ours: list[float] = field(default_factory=list)  # Seconds for a scene, on one core.
    baseline: list[float] = field(default_factory=list)
    squared_errors: list[float] = field(default_factory=list)
    references: list[tuple[Row, np.ndarray]] = field(default_factory=list)
    tracing: float = 0.0
    denoising: float = 0.0
    peaks: tuple[int, ...] = ()  # Bytes, of our worker and of the baseline's.


def bench_datagen(n: int = 8, progress: Progress = unwatched) -> list[dict[str, Any]]:
    """Times `relc datagen` against both baselines. Returns a row for each world, from its first `n` scenes."""
    n = from_plain(int, n, "n")
    require_range("--n", n, 1, 1000)
    done = itertools.count(1)
    progress(0, n * len(WORLDS))
    rows = []
    for recipe in (Recipe(load_config(name)) for name in WORLDS):
        rows.append(bench_world(recipe, n, lambda: progress(next(done), n * len(WORLDS))))
        if recipe.world.surroundings:
            rows[-1] |= bench_options(recipe, Recipe(_without_surroundings(recipe.world)), n)
    return rows


def bench_options(recipe: Recipe, plain: Recipe, n: int) -> dict[str, float]:
    """`cost`, the CPU time of a scene over that of a `plain` one, and `view_cost`, that of a further view over it."""
    recipes = (recipe, plain, replace(recipe, output=replace(recipe.output, views=_VIEWS)))
    seconds = np.zeros(len(recipes))
    with ExitStack() as stack:
        processes = [stack.enter_context(closing(RenderProcess(each))) for each in recipes]
        for process in processes:
            process.open("cpu", 0)
            process.warm_up()
            _make_shard(process, "train", range(n, n + _WARM_UP_SCENES))
        for index, (place, process) in itertools.product(range(n), enumerate(processes)):
            started = process.call("cpu_seconds")
            process.call("rows", "train", index)
            seconds[place] += process.call("cpu_seconds") - started
    one_view, plain_view, all_views = seconds.tolist()
    return {"cost": one_view / plain_view, "view_cost": (all_views - one_view) / (_VIEWS - 1) / one_view}


def _without_surroundings(world: WorldConfig) -> WorldConfig:
    """The same objects and cameras, on a plain floor, with the lamp of `clevr` and its paths for the backdrop."""
    clevr = load_config("clevr")
    return replace(world, surroundings=None, lights=clevr.lights, backdrop_samples=clevr.backdrop_samples)


def bench_world(recipe: Recipe, n: int, after_scene: Callable[[], None] = lambda: None) -> dict[str, Any]:
    cores = min(n, usable_cores())
    with ThreadPoolExecutor(cores) as threads:
        parts = list(threads.map(lambda slot: _measure(recipe, range(slot, n, cores), slot, after_scene), range(cores)))
    ours, baseline, errors = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("ours", "baseline", "squared_errors")
    )
    tracing, denoising = (sum(getattr(part, name) for part in parts) / ours.sum() for name in ("tracing", "denoising"))
    turns = [
        theirs / own
        for part in parts
        for own, theirs in zip(part.ours[:: len(part.baseline)], part.baseline, strict=True)
    ]
    references = [each for part in parts for each in part.references]
    tuned = _against_tuned(recipe, references, errors.mean())
    return {
        "name": f"datagen {recipe.world.name}",
        "ours": float(ours.mean() / cores),
        "baseline": float(baseline.mean() / cores),
        "unit": "s/scene",
        "speedup": float(baseline.mean() / ours.mean()),
        "speedup_low": float(min(turns)),
        "speedup_high": float(max(turns)),
        "tuned": float(tuned["tuned_speedup"] * ours.mean() / cores),
        **tuned,
        "memory": parts[0].peaks[0],
        "baseline_memory": parts[0].peaks[1],
        "psnr": _psnr(errors.mean()),
        "worst_psnr": _psnr(errors.max()),
        "outside_cycles": float(1 - tracing - denoising),
        "denoising": float(denoising),
        "world": recipe.world.name,
        "n": n,
        "cores": cores,
        "processor": processor(),
    }


def _against_tuned(recipe: Recipe, references: list[tuple[Row, np.ndarray]], our_error: float) -> dict[str, float]:
    """Finds the fewest samples at which tuned Cycles has our PSNR. The two then take turns on one core."""
    rows, pictures = zip(*references, strict=True)
    scenes, indices = [_scene_of(row, _TUNED_SEED) for row in rows], [row.labels.id for row in rows]
    with closing(RenderProcess(recipe)) as fast, closing(RenderProcess(recipe)) as tuned:
        for process in (fast, tuned):
            process.open("cpu", 0)
            process.warm_up()
        for samples in _TUNED_SAMPLES:
            render = partial(tuned.call, "tuned_recipe", scenes, samples, patience=_PATIENCE_SECONDS)
            if (error := _squared_error(np.stack(render()), np.stack(pictures))) <= our_error:
                break
        ours = partial(_make_shard, fast, _split_of(recipe), indices)
        ours()
        ratios = [timeit(render, number=1) / timeit(ours, number=1) for _ in range(_TUNED_TURNS)]
    return {"tuned_speedup": float(np.median(ratios)), "tuned_samples": samples, "tuned_psnr": _psnr(error)}


def _measure(recipe: Recipe, indices: Sequence[int], slot: int, after_scene: Callable[[], None]) -> _Measures:
    """On one core. The two recipes take turns, so that a change in the machine's speed meets both."""
    split, measures = _split_of(recipe), _Measures()
    with closing(RenderProcess(recipe)) as fast, closing(RenderProcess(recipe)) as usual:
        for process in (fast, usual):
            process.open("cpu", slot)
            process.warm_up()
        _make_shard(fast, split, range(indices[-1] + 1, indices[-1] + 1 + _WARM_UP_SCENES))
        before = fast.call("seconds_in_cycles")
        for turn in range(len(indices)):
            started = time.perf_counter()
            rows = _make_shard(fast, split, indices)
            measures.ours += [(time.perf_counter() - started) / len(rows)] * len(rows)

            scene = _scene_of(rows[turn], _REFERENCE_SEED)
            seconds, reference = usual.call("usual_recipe", scene, patience=_PATIENCE_SECONDS)
            measures.baseline.append(seconds)
            measures.squared_errors.append(_squared_error(read_picture(rows[turn].image), reference))
            measures.references.append((rows[turn], reference))
            after_scene()
        after = fast.call("seconds_in_cycles")
        measures.peaks = tuple(process.call("peak_bytes") for process in (fast, usual))
    measures.tracing, measures.denoising = (after[work] - before[work] for work in ("tracing", "denoising"))
    return measures


def _make_shard(process: RenderProcess, split: str, indices: Sequence[int]) -> list[Row]:
    rows = [row for index in indices for row in process.call("rows", split, index)[0]]
    with tempfile.TemporaryDirectory() as folder:
        write_shard(Path(folder) / "shard.parquet", rows)
    return rows


def _split_of(recipe: Recipe) -> str:
    return "train" if "train" in recipe.world.splits else "test"


def _scene_of(row: Row, first_seed: int) -> Scene:
    """With another seed than the row's own, so that no two of the pictures that are compared share their noise."""
    labels = row.labels
    assert labels.camera
    seed = first_seed + labels.id
    return Scene(labels.objects, labels.relations, labels.camera, labels.lights, seed, labels.surroundings)


def _squared_error(pixels: np.ndarray, reference: np.ndarray) -> float:
    return float(np.mean((pixels / 255 - reference / 255) ** 2))


def _psnr(squared_error: float) -> float:
    return -10 * math.log10(max(squared_error, 1e-10))
