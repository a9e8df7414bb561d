"""Scenes that have to be rendered before an evaluation. The caller passes the renderer."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from datagen.core.errors import require
from datagen.core.progress import Progress
from datagen.core.vocabulary import Vocabulary
from datagen.store.dataset import Dataset, open_dataset
from datagen.store.manifest import MANIFEST_NAME, Manifest
from relmodel.api.stages import stage
from relmodel.evaluation.plan import Plan
from relmodel.evaluation.tasks import TASKS, ZERO_SHOT_TASK, ZERO_SHOT_WORLD

PASS_A_RENDERER = "Pass renderer=datagen.SceneRenderer(), as the command does."
_ZERO_SHOT_FOLDER = Path("data") / ZERO_SHOT_WORLD
_MAX_ROUNDS = 8
_log = logging.getLogger("relc")


class Renderer(Protocol):
    """`datagen.SceneRenderer` implements it, and documents the methods."""

    def build(self, world: str, n: int | None, folder: Path, test_n: int, size: int, progress: Progress) -> Dataset: ...

    def can_render(self, manifest: Manifest) -> bool: ...

    def world(self, name: str, folder: Path) -> Any: ...

    def extend(self, name: str, folder: Path, split: str, count: int, progress: Progress) -> Dataset: ...

    def render_unseen(self, data: Dataset, folder: Path, count: int, max_side: int, progress: Progress) -> Dataset: ...


def stored_manifest(folder: Path) -> Manifest | None:
    return Manifest.read(folder) if (folder / MANIFEST_NAME).is_file() else None


def zero_shot_scenes(
    data: Path | Dataset,
    vocabularies: Sequence[Vocabulary | None],
    plan: Plan,
    renderer: Renderer | None,
    progress: Progress,
) -> Dataset:
    """`data` if it holds the zero-shot world; else data/zeroshot, extended until it supplies the plan's descriptions.

    `vocabularies` are the models'. Nothing is rendered if none of them knows the world's words.
    """
    path, folder = data.path if isinstance(data, Dataset) else data, _ZERO_SHOT_FOLDER
    if path.resolve() != folder.resolve() and (given := stored_manifest(path)) and given.world == ZERO_SHOT_WORLD:
        return open_dataset(data)
    stored = stored_manifest(folder)
    if not renderer or (stored and (stored.world != ZERO_SHOT_WORLD or not renderer.can_render(stored))):
        require(stored, f"The task {ZERO_SHOT_TASK} needs the {ZERO_SHOT_WORLD} world in {folder}. {PASS_A_RENDERER}")
        return open_dataset(folder)

    world, task = renderer.world(ZERO_SHOT_WORLD, folder), TASKS[ZERO_SHOT_TASK]
    (fewest, most), split, n = world.objects, plan.split, plan.descriptions
    refusals = [task.unreadable(known, world.vocabulary) for known in vocabularies]
    require(not all(refusals), f"The task {ZERO_SHOT_TASK} cannot run: {refusals[0]}")
    require(split in world.splits, f"{ZERO_SHOT_WORLD} has no {split} split: nothing is ever trained on it.")
    require(fewest <= 3 <= most, f"{folder} has no scenes of three objects. Move it away, and repeat the command.")

    def extend(count: int) -> Manifest:
        with stage(progress, "Rendering") as report:
            return renderer.extend(ZERO_SHOT_WORLD, folder, split, count, report).manifest

    count = stored.counts.get(split, 0) if stored else 0
    if stored and (not stored.finished or any(shard.fault(folder) for shard in stored.shards)):
        stored = extend(max(count, 1))
    for _ in range(_MAX_ROUNDS):
        supplied = 0
        if stored and split in stored.counts:
            supplied = len(task.cases(Dataset(folder, stored), split, max(plan.relations or task.relations), n))
        if supplied == n:
            break
        # Only scenes of three objects count.
        count += math.ceil((n - supplied + 2) * (most - fewest + 1) * 1.05)
        _log.info("%s descriptions need about %s scenes in %s.", f"{n:,}", f"{count:,}", folder)
        stored = extend(count)
    return open_dataset(folder)
