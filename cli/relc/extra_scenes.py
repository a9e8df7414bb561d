"""Renders scenes that an evaluation needs. It lives here because `relmodel` never renders."""

import importlib.util
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from datagen.builder import fill
from datagen.core.errors import require
from datagen.core.vocabulary import Vocabulary
from datagen.store.dataset import Dataset
from datagen.store.manifest import MANIFEST_NAME, Manifest
from datagen.worlds.catalog import load_config
from datagen.worlds.recipe import Output, Recipe
from relc.output import note, watching
from relmodel.api.judge_selection import LEAST_SIDE
from relmodel.evaluation.plan import Plan
from relmodel.evaluation.tasks import TASKS, ZERO_SHOT_TASK, ZERO_SHOT_WORLD

_FOLDER = Path("data") / ZERO_SHOT_WORLD
_MOST_ROUNDS = 8
_MOST_JUDGE_SCENES, _JUDGE_SEED_BIT = 10_000, 2**62


def zero_shot_scenes(vocabularies: Sequence[Vocabulary | None], data: Path, plan: Plan) -> Path:
    """`data` if it holds the right world; else data/zeroshot, grown until it can supply the plan's descriptions."""
    is_other_set = data.resolve() != _FOLDER.resolve() and (data / MANIFEST_NAME).exists()
    if is_other_set and Manifest.read(data).world == ZERO_SHOT_WORLD:
        return data
    stored = Manifest.read(_FOLDER) if (_FOLDER / MANIFEST_NAME).exists() else None
    if stored and (stored.world != ZERO_SHOT_WORLD or not _can_render(stored)):
        return _FOLDER  # Nothing can be added, so what is there is used or refused.
    recipe = Recipe.stored(_FOLDER, stored.config) if stored else Recipe(load_config(ZERO_SHOT_WORLD))
    task, (least, most), split, n = TASKS[ZERO_SHOT_TASK], recipe.world.objects, plan.split, plan.descriptions
    refusals = [task.unreadable(known, recipe.world.vocabulary) for known in vocabularies]
    require(not all(refusals), f"The task {ZERO_SHOT_TASK} cannot run: {refusals[0]}")
    require(split in recipe.world.splits, f"{ZERO_SHOT_WORLD} has no {split} split: nothing is ever trained on it.")
    require(least <= 3 <= most, f"{_FOLDER} has no scenes of three objects. Move it away, and repeat the command.")

    count = stored.counts.get(split, 0) if stored else 0
    if stored and (not stored.finished or any(shard.fault(_FOLDER) for shard in stored.shards)):
        stored = _render(_FOLDER, recipe, split, max(count, 1)).manifest
    for _ in range(_MOST_ROUNDS):
        supplied = 0
        if stored and split in stored.counts:
            supplied = len(task.cases(Dataset(_FOLDER, stored), split, max(plan.relations or task.relations), n))
        if supplied == n:
            break
        count += math.ceil((n - supplied + 2) * (most - least + 1) * 1.05)
        note(f"{n:,} descriptions need about {count:,} scenes in {_FOLDER}.")
        stored = _render(_FOLDER, recipe, split, count).manifest
    return _FOLDER


def judge_scenes(data: Dataset, folder: Path) -> Dataset | None:
    """As many scenes as `data` trains on, of its world but from another seed. None where they cannot be rendered."""
    if not _can_render(data.manifest):
        return None
    recipe = Recipe.stored(data.path, data.manifest.config)
    width, height = recipe.world.size
    scale = min(1, LEAST_SIDE / min(width, height))
    # A judge has to know what a model is kept from.
    world = replace(
        recipe.world,
        size=(round(width * scale), round(height * scale)),
        hold_out=(),
        shapes={name: replace(shape, splits=("train",)) for name, shape in recipe.world.shapes.items()},
    )
    recipe = Recipe(world, Output(seed=recipe.output.seed ^ _JUDGE_SEED_BIT), recipe.own_meshes)
    return _render(folder, recipe, "train", min(_MOST_JUDGE_SCENES, max(data.manifest.counts.values())))


def _can_render(manifest: Manifest) -> bool:
    return manifest.seed is not None and bool(importlib.util.find_spec("bpy"))


def _render(folder: Path, recipe: Recipe, split: str, count: int) -> Dataset:
    with watching("Rendering") as progress:
        return fill(folder, recipe, {split: count}, progress=progress)
