"""Makes a data set's rows, inside a render process."""

import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from datagen.core.pictures import encode, mask_extent
from datagen.core.scene import Scene
from datagen.language.description import caption
from datagen.language.questioning import generate_questions
from datagen.render import cycles_engine
from datagen.render.renderer import REFERENCE_BOUNCES, REFERENCE_SAMPLES, Picture, Renderer
from datagen.store.rows import Labels, Row
from datagen.worlds.inspection import world_warnings
from datagen.worlds.recipe import Recipe
from datagen.worlds.sampling import candidate_scenes


class SceneGenerator:
    """Its public methods are what `datagen.workers` can call."""

    def __init__(self, recipe: Recipe, device: str, heartbeat: Callable[[], None]) -> None:
        self.device = cycles_engine.choose_device(device)
        self._recipe, self._heartbeat = recipe, heartbeat
        self._renderer = Renderer(recipe)

    def warm_up(self) -> None:
        self._renderer.warm_up()

    def warnings(self) -> list[str]:
        return world_warnings(self._recipe, self._heartbeat)

    def row(self, split: str, index: int) -> tuple[Row, Counter[str]]:
        """A finished scene, and the layouts that were rejected on the way to it."""
        rejected: Counter[str] = Counter()
        scene, picture = self._first_visible_scene(split, index, rejected)
        extents = (mask_extent(picture.mask == number + 1) for number in range(len(scene.objects)))
        output, (width, height) = self._recipe.output, self._recipe.world.size
        posed = generate_questions(
            scene.objects, scene.relations, self._recipe.world.vocabulary, output.questions, scene.seed
        )
        labels = Labels(
            id=index,
            name=f"{split}_{index:06d}.{output.image_format}",
            width=width,
            height=height,
            objects=tuple(
                replace(thing, box=box, pixels=pixels)
                for thing, (box, pixels) in zip(scene.objects, extents, strict=True)
            ),
            relations=scene.relations,
            caption=caption(scene.objects, scene.relations, scene.seed, self._recipe.world.vocabulary),
            camera=scene.camera,
            directions=scene.camera.directions,
            lights=scene.lights,
            questions=tuple(each.question for each in posed) or None,
        )
        depth = encode(np.ascontiguousarray(picture.depth), "tiff") if output.depth else None
        return Row(labels, encode(picture.image, output.image_format), encode(picture.mask), depth), rejected

    def seconds_in_cycles(self) -> dict[str, float]:
        """The time that this process has spent tracing and denoising."""
        return dict(self._renderer.seconds)

    def peak_bytes(self) -> int | None:
        """The most memory that this process has held. Windows does not say."""
        if sys.platform == "win32":
            return None
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    def usual_recipe(self, scene: Scene) -> tuple[float, np.ndarray]:
        """Builds the scene afresh and traces it to convergence. Returns the seconds taken, and the picture denoised."""
        started = time.perf_counter()
        passes = self._renderer.trace_afresh(scene, REFERENCE_SAMPLES, REFERENCE_BOUNCES)
        seconds = time.perf_counter() - started
        return seconds, self._renderer.denoise_finely(passes)

    def _first_visible_scene(self, split: str, index: int, rejected: Counter[str]) -> tuple[Scene, Picture]:
        scenes = candidate_scenes(self._recipe, split, index, rejected, self._heartbeat)
        while (picture := self._renderer.render(scene := next(scenes))) is None:
            rejected["too few pixels"] += 1
        return scene, picture
