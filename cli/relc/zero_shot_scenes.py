"""Renders the scenes that the zero-shot task needs. It lives here because `relmodel` never renders."""

import importlib.util
import itertools
import math
from collections.abc import Sequence
from pathlib import Path

from datagen.builder import fill
from datagen.core.errors import require
from datagen.store.dataset import Dataset
from datagen.store.manifest import MANIFEST_NAME, Manifest
from datagen.worlds.catalog import load_config
from datagen.worlds.recipe import Recipe
from relc.output import note, watching
from relmodel.evaluation.tasks import TASKS, ZERO_SHOT_TASK, ZERO_SHOT_WORLD, missing_words
from relmodel.model import Model

_FOLDER = Path("data") / ZERO_SHOT_WORLD
_MOST_ROUNDS = 8


def zero_shot_scenes(model: Model, data: Path | None, n: int, split: str, relations: Sequence[int] | None) -> Path:
    """`data` if it holds the right world; else data/zeroshot, grown until it can supply `n` descriptions."""
    if data and Manifest.read(data).world == ZERO_SHOT_WORLD:
        return data
    stored = Manifest.read(_FOLDER) if (_FOLDER / MANIFEST_NAME).exists() else None
    if stored and (stored.world != ZERO_SHOT_WORLD or stored.seed is None or not importlib.util.find_spec("bpy")):
        return _FOLDER  # Nothing can be added, so what is there is used or refused.
    recipe = Recipe.from_settings(stored.config) if stored else Recipe(load_config(ZERO_SHOT_WORLD))
    task, (least, most) = TASKS[ZERO_SHOT_TASK], recipe.world.objects
    refusal = missing_words(model, ZERO_SHOT_TASK, recipe.world.vocabulary)
    require(not refusal, f"The task {ZERO_SHOT_TASK} cannot run: {refusal}")
    require(split in recipe.world.splits, f"{ZERO_SHOT_WORLD} has no {split} split: nothing is ever trained on it.")
    require(least <= 3 <= most, f"{_FOLDER} has no scenes of three objects. Move it away, and repeat the command.")

    count = stored.counts.get(split, 0) if stored else 0
    if stored and (not stored.finished or any(shard.fault(_FOLDER) for shard in stored.shards)):
        stored = _render(recipe, split, max(count, 1))
    for _ in range(_MOST_ROUNDS):
        supplied = 0
        if stored and split in stored.counts:
            questions = task.questions(Dataset(_FOLDER, stored), split, max(relations or [task.relations]))
            supplied = sum(1 for _ in itertools.islice(questions, n))
        if supplied == n:
            break
        count += math.ceil((n - supplied + 2) * (most - least + 1) * 1.05)
        note(f"{n:,} descriptions need about {count:,} scenes in {_FOLDER}.")
        stored = _render(recipe, split, count)
    return _FOLDER


def _render(recipe: Recipe, split: str, count: int) -> Manifest:
    with watching("Rendering") as progress:
        return fill(_FOLDER, recipe, {split: count}, progress=progress).manifest
