"""`relc render`: layouts to a data set, or one layout to a scene in memory."""

import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from datagen.builder import keep_sources
from datagen.core.errors import require_choice, require_range
from datagen.core.geometry import derive_relations
from datagen.core.machine import DEVICES, versions
from datagen.core.pictures import encode, mask_extent
from datagen.core.progress import Progress, unwatched
from datagen.core.scene import Scene
from datagen.core.settings import from_plain, to_plain
from datagen.executors import local_executor
from datagen.language.description import caption
from datagen.language.logic import holds
from datagen.layouts.files import LayoutSource, SceneLayout, read_layouts
from datagen.layouts.scenes import StagedLayout, stage_layout
from datagen.layouts.wording import choose_recipe, read_description
from datagen.store.dataset import Dataset, open_dataset
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels, Row, Sample
from datagen.store.shards import ROWS_PER_SHARD, read_rows
from datagen.store.writer import writing
from datagen.workers import GPU_PROCESSES, Job, RenderProcess, run_on_process
from datagen.worlds.recipe import Output, Recipe

_SPLIT = "test"
_MAX_WORKERS, _MOST_LISTED = 256, 5
_log = logging.getLogger("relc")

Size = int | tuple[int, int]


class _GivenScenesRecipe(Recipe):
    @property
    def min_pixels(self) -> int:
        """A given scene has no replacement, so it is rendered however little an object shows."""
        return 0


def render_layouts(
    layouts: LayoutSource,
    out: str | Path | None = None,
    *,
    size: Size = 512,
    world: str | None = None,
    config: str | Path | None = None,
    seed: int = 0,
    quality: str = "standard",
    workers: int | None = None,
    device: str = "auto",
    progress: Progress = unwatched,
) -> Dataset:
    """Renders layouts as the `test` split of a data set, and opens it. The arguments are the options of `relc render`.

    `layouts` is a file, or its lines as dicts. Scene i is layout i, and has its objects in their order.
    """
    require_choice("device", device, DEVICES)
    require_range("--workers", 1 if workers is None else workers, 1, _MAX_WORKERS)
    folder = Path(out or Path("data") / (Path(layouts).stem if isinstance(layouts, str | Path) else "layouts"))
    given = read_layouts(layouts)
    recipe = _recipe(given, choose_recipe(given, world, config, folder), size, seed, quality)
    staged = _staged(given, recipe)
    labels: list[Labels] = []
    with writing(folder, _manifest(given, recipe)) as writer:
        recipe = keep_sources(folder, recipe)
        starts = range(0, len(given), ROWS_PER_SHARD)
        if missing := [start for start in starts if (_SPLIT, start) not in writer.sound]:
            job = Job(recipe, device, workers or GPU_PROCESSES)
            with local_executor(job, workers) as (executor, _):
                for start in missing:
                    scenes = [each.scene for each in staged[start : start + ROWS_PER_SHARD]]
                    rows, devices = [], set()
                    for row, used in executor.map(partial(_render, job), scenes, range(start, len(given))):
                        rows.append(row)
                        devices.add(used)
                        progress(start + len(rows), len(given))
                    writer.add(_SPLIT, rows, devices)
        else:
            _log.info("%s already holds these scenes.", folder)
        writer.finish()
        for shard in writer.manifest.shards_of(_SPLIT):
            labels += [row.labels for row in read_rows(folder / shard.path)]
    _warn_of_differences(given, staged, labels, recipe)
    return open_dataset(folder)


def render_layout(
    layout: Mapping[str, Any],
    size: Size = 512,
    *,
    world: str | None = None,
    config: str | Path | None = None,
    seed: int = 0,
    quality: str = "standard",
    device: str = "auto",
) -> Sample:
    """One layout's picture, mask and labels, as `render_layouts` would store them. It writes nothing."""
    require_choice("device", device, DEVICES)
    given = read_layouts([layout])
    recipe = _recipe(given, choose_recipe(given, world, config, None), size, seed, quality)
    staged, job = _staged(given, recipe), Job(recipe, device)
    with local_executor(job, 1):
        row, _ = _render(job, staged[0].scene, 0)
    _warn_of_differences(given, staged, [row.labels], recipe)
    return row.decoded()


def _recipe(layouts: Sequence[SceneLayout], chosen: Recipe, size: Size, seed: int, quality: str) -> Recipe:
    """One number as `size` is the longer side of a picture of the layouts' own shape."""
    if np.ndim(size) == 0:
        side = from_plain(int, size, "size")
        width, height = next((each.picture_size for each in layouts if each.picture_size), (1, 1))
        size = (round(side * width / max(width, height)), round(side * height / max(width, height)))
    world = replace(chosen.world, size=from_plain(tuple[int, int], size, "size"))
    output = from_plain(Output, {"seed": seed, "quality": quality})
    parts: dict[str, Any] = {each.name: getattr(chosen, each.name) for each in fields(chosen)}
    parts.update(world=world, output=output)
    return _GivenScenesRecipe(**parts)


def _staged(layouts: Sequence[SceneLayout], recipe: Recipe) -> list[StagedLayout]:
    return [
        stage_layout(layout, recipe, np.random.default_rng([index, recipe.output.seed]))
        for index, layout in enumerate(layouts)
    ]


def _manifest(layouts: Sequence[SceneLayout], recipe: Recipe) -> Manifest:
    content = json.dumps([to_plain(replace(each, place="", data=None)) for each in layouts])
    return Manifest(
        world=recipe.world.name,
        seed=recipe.output.seed,
        vocabulary=recipe.world.vocabulary,
        rules=recipe.world.relation_rules,
        config=recipe.settings | {"layouts": hashlib.sha256(content.encode()).hexdigest()[:16]},
        versions=versions("relc", "bpy", "numpy", "scipy", "pillow", "pyarrow"),
    )


def _render(job: Job, scene: Scene, index: int) -> tuple[Row, str]:
    """The row, and the device that rendered it. An object that does not show at all gets no label."""

    def draw(process: RenderProcess) -> tuple[np.ndarray, np.ndarray, str]:
        process.scenes += 1
        image, mask = process.call("pixels", scene)
        return image, mask, process.device

    image, mask, device = run_on_process(job, draw)
    shown = np.union1d(mask, [0])
    mask, world = np.searchsorted(shown, mask).astype(np.uint8), job.recipe.world
    objects = []
    for number, mask_id in enumerate(shown[1:], 1):
        box, pixels = mask_extent(mask == number)
        objects.append(replace(scene.objects[mask_id - 1], box=box, pixels=pixels))
    relations = derive_relations(objects, scene.camera.directions, world.relation_rules, world.vocabulary)
    labels = Labels(
        id=index,
        name=f"{_SPLIT}_{index:06d}.png",
        width=world.size[0],
        height=world.size[1],
        objects=tuple(objects),
        relations=relations,
        caption=caption(objects, relations, scene.seed, world.vocabulary),
        camera=scene.camera,
        directions=scene.camera.directions,
        lights=scene.lights,
    )
    return Row(labels, encode(image), encode(mask)), device


def _warn_of_differences(
    layouts: Sequence[SceneLayout], staged: Sequence[StagedLayout], labels: Sequence[Labels], recipe: Recipe
) -> None:
    scenes: defaultdict[str, list[int]] = defaultdict(list)
    for index, (layout, placed, row) in enumerate(zip(layouts, staged, labels, strict=True)):
        description = read_description(layout, recipe.world.vocabulary)
        if description and not holds(description, row.objects, row.relations):
            scenes["The render does not meet its description"].append(index)
        if layout.description and not description:
            scenes[f"The description cannot be read in the world {recipe.world.name}, and is not checked"].append(index)
        if len(row.objects) < len(layout.objects):
            scenes["An object is wholly hidden or out of view, and so has no label"].append(index)
        elif placed.is_displaced:
            scenes["An object could not stand where the layout has it, and was moved"].append(index)
    for fault, indices in scenes.items():
        listed = ", ".join(map(str, indices[:_MOST_LISTED])) + (", ..." if len(indices) > _MOST_LISTED else "")
        _log.warning("%s, in %s of %s scenes: %s.", fault, f"{len(indices):,}", f"{len(layouts):,}", listed)
