"""Plans the missing shards, has an executor render them, and stores them."""

import itertools
import logging
import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from datagen.core.errors import require, require_choice, require_range
from datagen.core.machine import DEVICES, versions
from datagen.core.progress import Progress, unwatched
from datagen.core.settings import from_plain
from datagen.core.vocabulary import SPLITS
from datagen.executors import Capacity, cluster_executor, fetch_assets, local_executor
from datagen.file_reader import FileReader
from datagen.store.dataset import Dataset, open_dataset
from datagen.store.manifest import MANIFEST_NAME, Manifest, Shard
from datagen.store.shards import ROWS_PER_SHARD, read_rows
from datagen.store.writer import Writer, writing
from datagen.workers import GPU_PROCESSES, Chunk, Job, inspect_world, render_chunk
from datagen.worlds.assets import ASSETS_NAME
from datagen.worlds.catalog import config_files, load_config, world_name
from datagen.worlds.config import WorldConfig
from datagen.worlds.mesh_files import store_meshes
from datagen.worlds.recipe import Output, Recipe
from datagen.worlds.sources import BegunSet, read_sources

MAX_SCENES = 10_000_000
MAX_WORKERS = 256
_ROWS_PER_TASK, _PIXELS_PER_TASK = 10, 200_000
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
    views: int = 1,
    pairs: bool = False,
    amodal: bool = False,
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
    folder = Path(out or Path("data") / world_name(world, config))
    settings = load_config(world, config, _begun(folder).kept_files)
    if size is not None:
        sides = (size, size) if np.ndim(size) == 0 else size
        settings = replace(settings, size=from_plain(tuple[int, int], sides, "size"))
    if objects is not None:
        settings = replace(settings, objects=from_plain(tuple[int, int], objects, "objects"))
    content = {"seed": seed, "quality": quality, "where": where, "questions": questions, "depth": depth}
    content |= {"image_format": image_format, "views": views, "pairs": pairs, "amodal": amodal}
    # A set whose captions do not state its --where goes on as it began.
    earlier = _begun(folder).settings.get("output", {})
    content["states_where"] = where is not None and (not earlier.get("where") or "states_where" in earlier)
    output, counts = from_plain(Output, content), _counts(settings, n, val_n, test_n)
    return fill(folder, read_recipe(settings, config, folder, output), counts, workers, device, scheduler, progress)


def read_recipe(
    world: WorldConfig, config: str | Path | None, out: Path | None, output: Output | None = None
) -> Recipe:
    """The world with the files that `config` names, for a data set in `out`."""
    begun = _begun(out)
    if begun.settings and "multires" not in begun.settings.get("world", {}):  # A set goes on as it began.
        world = replace(world, multires=None)
    with closing(FileReader()) as blender:
        meshes, assets = read_sources(world, config_files(config, begun.kept_files), begun, blender)
    return Recipe(world, output or Output(), meshes, assets)


def _begun(folder: Path | None) -> BegunSet:
    stored = Manifest.read(folder) if folder and (folder / MANIFEST_NAME).is_file() else None
    return BegunSet(folder, stored.config) if folder and stored and stored.shards else BegunSet()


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
        recipe = keep_sources(folder, recipe)
        if todo := list(_missing_shards(writer, counts)):
            job = Job(recipe, device, workers or GPU_PROCESSES)
            if scheduler and recipe.assets.digests:
                job = replace(job, localise=fetch_assets)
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


def keep_sources(folder: Path, recipe: Recipe) -> Recipe:
    """Gives the data set in `folder` a copy of the world's files. Returns the recipe that reads that copy."""
    store_meshes(folder, recipe.own_meshes)
    return replace(recipe, assets=recipe.assets.copied_to(folder / ASSETS_NAME))


@dataclass(frozen=True)
class _MissingShard:
    """A shard that is missing, damaged or shorter than it should be."""

    split: str
    missing: range  # Of scenes. All rows of a scene lie in one shard.
    head: Shard | None  # The sound, shorter shard that holds the scenes before `missing`.


def _missing_shards(writer: Writer, counts: Mapping[str, int]) -> Iterator[_MissingShard]:
    rows_per_scene = writer.manifest.rows_per_scene
    scenes_per_shard = ROWS_PER_SHARD // rows_per_scene
    for split in SPLITS:
        total = max(counts.get(split, 0), writer.manifest.scene_counts.get(split, 0))
        for start in range(0, total, scenes_per_shard):
            head = writer.sound.get((split, start * rows_per_scene))
            present = head.rows // rows_per_scene if head else 0
            if missing := range(start + present, min(total, start + scenes_per_shard)):
                yield _MissingShard(split, missing, head)


def _tasks(shard: _MissingShard, recipe: Recipe) -> Iterator[tuple[str, range]]:
    width, height = recipe.world.size
    step = math.ceil(min(_ROWS_PER_TASK, _PIXELS_PER_TASK / width / height) / recipe.output.rows_per_scene)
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
    warned, rows_per_scene = set(), writer.manifest.rows_per_scene
    progress(done, total)
    for shard in todo:
        rows = read_rows(writer.folder / shard.head.path) if shard.head else []
        devices = set(shard.head.devices if shard.head else ())
        rejected = Counter(shard.head.rejected if shard.head else {})
        while len(rows) < (shard.head.rows if shard.head else 0) + len(shard.missing) * rows_per_scene:
            chunk = next(chunks)
            if chunk.warning and chunk.warning not in warned:
                warned.add(chunk.warning)
                _log.warning(chunk.warning)
            rows += chunk.rows
            devices.add(chunk.device)
            rejected += chunk.rejected
            done += len(chunk.rows) // rows_per_scene
            progress(done, total)
        writer.add(shard.split, rows, devices, rejected)
