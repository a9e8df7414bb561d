"""Makes a data set's rows, inside a render process."""

import itertools
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np

from datagen.core.scene import Scene
from datagen.render import cycles_engine
from datagen.render.baselines import TunedCycles, usual_render
from datagen.render.labelling import make_row
from datagen.render.multires import MultiresRenderer
from datagen.render.renderer import Picture, Renderer
from datagen.store.rows import Row
from datagen.worlds.inspection import world_warnings
from datagen.worlds.recipe import Recipe
from datagen.worlds.rejection import Rejected
from datagen.worlds.sampling import candidate_layouts
from datagen.worlds.shots import Shot, ShotPlanner

_RENDERS_PER_VIEW = 5


class SceneGenerator:
    """Its public methods are what `datagen.workers` can call."""

    def __init__(self, recipe: Recipe, device: str, heartbeat: Callable[[], None]) -> None:
        self.device = cycles_engine.choose_device(device)
        self._recipe, self._heartbeat = recipe, heartbeat
        self._renderer = MultiresRenderer(recipe, recipe.multires) if recipe.multires else Renderer(recipe)

    def warm_up(self) -> None:
        self._renderer.warm_up()

    def warnings(self) -> list[str]:
        return world_warnings(self._recipe, self._heartbeat)

    def rows(self, split: str, index: int) -> tuple[list[Row], Counter[str]]:
        """A finished scene's rows, and the layouts that were rejected on the way to it."""
        rejected: Counter[str] = Counter()
        layouts = candidate_layouts(self._recipe, split, index, rejected, self._heartbeat)
        while True:
            scene, selection = next(layouts)
            try:
                planner = ShotPlanner(self._recipe, scene, selection)
                views = (self._first_visible(planner, view) for view in range(self._recipe.output.views))
                return [make_row(self._recipe, split, index, *each) for view in views for each in view], rejected
            except Rejected as rejection:
                rejected[rejection.reason] += 1

    def pixels(self, scene: Scene) -> tuple[np.ndarray, np.ndarray] | None:
        """The image and the mask of a given scene, or None if an object shows too few pixels."""
        picture = self._renderer.render(scene)
        return (picture.image, picture.mask) if picture else None

    def seconds_in_cycles(self) -> dict[str, float]:
        """The time that this process has spent tracing and denoising."""
        return dict(self._renderer.seconds)

    def cpu_seconds(self) -> float:
        return time.process_time()

    def peak_bytes(self) -> int | None:
        """The most memory that this process has held. Windows does not say."""
        if sys.platform == "win32":
            return None
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    def usual_recipe(self, scene: Scene) -> tuple[float, np.ndarray]:
        """A baseline. It takes Blender's scene over, so this process can make no rows afterwards."""
        return usual_render(self._recipe, scene)

    def tuned_recipe(self, scenes: list[Scene], samples: int) -> list[np.ndarray]:
        """Another baseline, likewise."""
        return [self._tuned_cycles.render(scene, samples) for scene in scenes]

    @cached_property
    def _tuned_cycles(self) -> TunedCycles:
        return TunedCycles(self._recipe)

    def _first_visible(self, planner: ShotPlanner, view: int) -> list[tuple[Shot, Picture]]:
        """The view's shots and their pictures, from the first camera to which every object shows enough pixels."""
        for shots in itertools.islice(planner.candidates(view), _RENDERS_PER_VIEW):
            self._heartbeat()
            pictures = list(itertools.takewhile(bool, (self._renderer.render(shot.scene) for shot in shots)))
            if len(pictures) == len(shots):
                return list(zip(shots, filter(None, pictures), strict=True))
        raise Rejected("no further view" if view else "too few pixels")
