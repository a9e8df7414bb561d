"""Plans the missing shards, has an executor render them, and stores them."""

import itertools
import logging
import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from datagen.core.errors import require, require_choice, require_range
from datagen.core.machine import DEVICES, versions
from datagen.core.mesh import Mesh
from datagen.core.progress import Progress, unwatched
from datagen.core.settings import from_plain
from datagen.core.vocabulary import SPLITS
from datagen.executors import Capacity, cluster_executor, local_executor
from datagen.store.dataset import Dataset, open_dataset
from datagen.store.manifest import MANIFEST_NAME, Manifest, Shard
from datagen.store.shards import ROWS_PER_SHARD, read_rows
from datagen.store.writer import Writer, writing
from datagen.workers import GPU_PROCESSES, Chunk, Job, inspect_world, mesh_importer, render_chunk
from datagen.worlds.catalog import config_path, load_config
from datagen.worlds.config import WorldConfig
from datagen.worlds.mesh_files import SUFFIXES, read_mesh, store_meshes
from datagen.worlds.recipe import Output, Recipe

MAX_SCENES = 10_000_000
MAX_WORKERS = 256
_SCENES_PER_TASK, _PIXELS_PER_TASK = 10, 200_000
_TASKS_AHEAD = 4  # For each worker, so that none waits while a shard is written.
_log = logging.getLogger("relc")


def build(
    world: str | None = None,
    n: int | None = None,
    out: str | Path | None = None,
    *,
    test_n: int | None = None,
    val_n: int | None = None,
    size: int | tuple[int, int] | None = None,
    seed: int = 0,
    quality: str = "standard",
    objects: tuple[int, int] | None = None,
    where: str | None = None,
    depth: bool = False,
    image_format: str = "png",
    questions: int = 0,
    config: str | Path | None = None,
    workers: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    progress: Progress = unwatched,
) -> Dataset:
    """Renders a data set, or what is missing of it, and opens it. The arguments are the options of `relc datagen`."""
    n, val_n, test_n, workers = (
        None if value is None else from_plain(int, value, name)
        for name, value in {"n": n, "val_n": val_n, "test_n": test_n, "workers": workers}.items()
    )
    settings = load_config(world, config)
    if size is not None:
        sides = (size, size) if np.ndim(size) == 0 else size
        settings = replace(settings, size=from_plain(tuple[int, int], sides, "size"))
    if objects is not None:
        settings = replace(settings, objects=from_plain(tuple[int, int], objects, "objects"))
    content = {"seed": seed, "quality": quality, "where": where, "questions": questions}
    output = from_plain(Output, content | {"depth": depth, "image_format": image_format})
    folder, counts = Path(out or Path("data") / settings.name), _counts(settings, n, val_n, test_n)
    meshes = _read_meshes(settings, config_path(config).parent if config else Path(), folder)
    return fill(folder, Recipe(settings, output, meshes), counts, workers, device, scheduler, progress)


def _read_meshes(world: WorldConfig, source: Path, out: Path) -> dict[str, Mesh]:
    """The mesh files that the world names, relative to `source`."""
    ups = {
        name: shape.up for shape in world.shapes.values() for name in shape.designs if name.lower().endswith(SUFFIXES)
    }
    if not ups:
        return {}
    stored = Manifest.read(out) if (out / MANIFEST_NAME).is_file() else None
    digests = stored.config.get("meshes", {}) if stored and stored.shards else {}
    with mesh_importer() as importer:
        return {
            name: read_mesh(source / name.replace("\\", "/"), up, importer, digests.get(name))
            for name, up in ups.items()
        }


def _counts(world: WorldConfig, n: int | None, val_n: int | None, test_n: int | None) -> dict[str, int]:
    n = world.scenes if n is None else n
    require_range("--n", n, 1, MAX_SCENES)
    usual = {"train": n, "val": math.ceil(n / 50), "test": math.ceil(n / 10) if "train" in world.splits else n}
    counts = {split: usual[split] for split in world.splits}
    for split, count in (("val", val_n), ("test", test_n)):
        if count is not None:
            require_range(f"--{split}-n", count, 0, MAX_SCENES)
            require(split in world.splits or not count, f"No shape of {world.name} occurs in the {split} split.")
            counts[split] = count
    require(any(counts.values()), "These counts ask for no scene at all.")
    return counts


def fill(
    folder: Path,
    recipe: Recipe,
    counts: Mapping[str, int],
    workers: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    progress: Progress = unwatched,
) -> Dataset:
    """Gives each split at least its count of scenes. Nothing that is already there is dropped."""
    require_choice("device", device, DEVICES)
    require_range("--workers", 1 if workers is None else workers, 1, MAX_WORKERS)
    require(not (workers and scheduler), "--workers is for this machine. With --scheduler, start more Dask workers.")
    asked = Manifest(
        world=recipe.world.name,
        seed=recipe.output.seed,
        vocabulary=recipe.world.vocabulary,
        rules=recipe.world.relation_rules,
        config=recipe.settings,
        versions=versions("relc", "bpy", "pybullet", "numpy", "scipy", "pillow", "pyarrow"),
    )
    with writing(folder, asked) as writer:
        store_meshes(folder, recipe.own_meshes)
        if todo := list(_missing_shards(writer, counts)):
            job = Job(recipe, device, workers or GPU_PROCESSES)
            with (
                cluster_executor(job, scheduler) if scheduler else local_executor(job, workers) as (executor, capacity)
            ):
                for warning in executor.submit(inspect_world, job).result():
                    _log.warning(warning)
                tasks = (task for shard in todo for task in _tasks(shard, recipe))
                _store(writer, todo, _in_order(executor, capacity, job, tasks), progress)
        else:
            _log.info("%s already holds these scenes.", folder)
        writer.finish()
    return open_dataset(folder)


@dataclass(frozen=True)
class _MissingShard:
    """A shard that is missing, damaged or shorter than it should be."""

    split: str
    missing: range
    head: Shard | None  # The sound, shorter shard that holds the scenes before `missing`.


def _missing_shards(writer: Writer, counts: Mapping[str, int]) -> Iterator[_MissingShard]:
    for split in SPLITS:
        total = max(counts.get(split, 0), writer.manifest.counts.get(split, 0))
        for start in range(0, total, ROWS_PER_SHARD):
            head = writer.sound.get((split, start))
            if missing := range(start + (head.rows if head else 0), min(total, start + ROWS_PER_SHARD)):
                yield _MissingShard(split, missing, head)


def _tasks(shard: _MissingShard, recipe: Recipe) -> Iterator[tuple[str, range]]:
    width, height = recipe.world.size
    step = min(_SCENES_PER_TASK, math.ceil(_PIXELS_PER_TASK / width / height))
    if recipe.output.quality == "reference":
        step = 1
    return ((shard.split, shard.missing[first : first + step]) for first in range(0, len(shard.missing), step))


def _in_order(executor: Executor, capacity: Capacity, job: Job, tasks: Iterable[tuple[str, range]]) -> Iterator[Chunk]:
    """Results in the order of the tasks, with only a few in memory at a time."""
    tasks = iter(tasks)
    running: deque[Future[Chunk]] = deque()
    try:
        while True:
            room = max(0, _TASKS_AHEAD * capacity() - len(running))
            running.extend(executor.submit(render_chunk, job, *task) for task in itertools.islice(tasks, room))
            if not running:
                return
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def _store(writer: Writer, todo: list[_MissingShard], chunks: Iterator[Chunk], progress: Progress) -> None:
    done, total = 0, sum(len(shard.missing) for shard in todo)
    warned = set()
    progress(done, total)
    for shard in todo:
        rows = read_rows(writer.folder / shard.head.path) if shard.head else []
        devices = set(shard.head.devices if shard.head else ())
        rejected = Counter(shard.head.rejected if shard.head else {})
        while len(rows) < (shard.head.rows if shard.head else 0) + len(shard.missing):
            chunk = next(chunks)
            if chunk.warning and chunk.warning not in warned:
                warned.add(chunk.warning)
                _log.warning(chunk.warning)
            rows += chunk.rows
            devices.add(chunk.device)
            rejected += chunk.rejected
            done += len(chunk.rows)
            progress(done, total)
        writer.add(shard.split, rows, devices, rejected)
