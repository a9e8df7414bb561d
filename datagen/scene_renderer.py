"""Renders the scenes that an evaluation needs. `relmodel` is handed one of these, and so imports no Blender."""

import importlib.util
from dataclasses import replace
from pathlib import Path

from datagen.builder import build, fill
from datagen.core.progress import Progress
from datagen.store.dataset import Dataset
from datagen.store.manifest import MANIFEST_NAME, Manifest
from datagen.worlds.catalog import load_config
from datagen.worlds.config import WorldConfig
from datagen.worlds.recipe import Output, Recipe

_OTHER_SEED_BIT = 2**62


class SceneRenderer:
    """Pass one as `renderer` to `relmodel.evaluate` or `relmodel.reproduce`. Only they call its methods."""

    def build(self, world: str, n: int | None, folder: Path, test_n: int, size: int, progress: Progress) -> Dataset:
        return build(world, n, folder, test_n=test_n, size=size, progress=progress)

    def can_render(self, manifest: Manifest) -> bool:
        """Whether this machine can render more scenes of that data set."""
        return manifest.look is not None and bool(importlib.util.find_spec("bpy"))

    def world(self, name: str, folder: Path) -> WorldConfig:
        """The world of the data set in `folder`, or where there is none the shipped world `name`."""
        return _recipe(name, folder).world

    def extend(self, name: str, folder: Path, split: str, count: int, progress: Progress) -> Dataset:
        """Gives `split` of the data set in `folder` at least `count` scenes of `self.world(name, folder)`."""
        return fill(folder, _recipe(name, folder), {split: count}, progress=progress)

    def render_unseen(self, data: Dataset, folder: Path, count: int, max_side: int, progress: Progress) -> Dataset:
        """Train scenes of the world of `data` from another seed, with its held-out objects among them.

        Their shorter side is `max_side` at most.
        """
        recipe = Recipe.stored(data.path, data.manifest.config)
        width, height = recipe.world.size
        scale = min(1, max_side / min(width, height))
        world = replace(
            recipe.world,
            size=(round(width * scale), round(height * scale)),
            hold_out=(),
            shapes={name: replace(shape, splits=("train",)) for name, shape in recipe.world.shapes.items()},
        )
        recipe = replace(recipe, world=world, output=Output(seed=recipe.output.seed ^ _OTHER_SEED_BIT))
        return fill(folder, recipe, {"train": count}, progress=progress)


def _recipe(name: str, folder: Path) -> Recipe:
    if (folder / MANIFEST_NAME).exists():
        return Recipe.stored(folder, Manifest.read(folder).config)
    return Recipe(load_config(name))
