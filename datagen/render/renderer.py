"""A `Scene` to pixels."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from datagen.core.pictures import mask_extent
from datagen.core.scene import Scene
from datagen.render import cycles_engine
from datagen.render.colors import to_srgb
from datagen.render.cycles_engine import Region
from datagen.render.denoiser import Denoiser, input_passes
from datagen.render.regions import cover
from datagen.render.stage import Stage
from datagen.worlds.recipe import Recipe

REFERENCE_SAMPLES, REFERENCE_BOUNCES = 512, 8
BOUNCES = 3
_SKY_DEPTH = 1e9  # Cycles writes 1e10 where a path meets nothing.
_REGION_BORDER = 2  # Pixels around an object, for its antialiased edge.


@dataclass(frozen=True)
class Picture:
    image: np.ndarray  # (height, width, 3) sRGB bytes
    mask: np.ndarray  # (height, width): 0 is background and i + 1 is object i
    depth: np.ndarray | None  # (height, width) along the viewing axis, if the recipe asks for it


class Renderer:
    """Traces the whole picture with few paths a pixel, adds more where the objects are, and denoises the sum.

    Most of a picture is smooth floor, which the denoiser recovers from a path or two. Edges and metal need more.
    """

    def __init__(self, recipe: Recipe) -> None:
        world, quality = recipe.world, recipe.output.quality
        self.seconds = {"tracing": 0.0, "denoising": 0.0}
        self._recipe = recipe
        self._backdrop_samples, self._object_samples = {
            "draft": (1, 3),
            "standard": (world.backdrop_samples, world.samples),
            "reference": (REFERENCE_SAMPLES, REFERENCE_SAMPLES),
        }[quality]
        cycles_engine.configure(
            world.size, self._object_samples, REFERENCE_BOUNCES if quality == "reference" else BOUNCES
        )
        self._stage = Stage(recipe)
        self._denoise = Denoiser("high" if quality == "reference" else "fast")

    def warm_up(self) -> None:
        """Makes Cycles load its kernels and start its threads."""
        with cycles_engine.threads_for_compiling():
            cycles_engine.trace(range(1), 0, (0, 0, 8, 8))

    def render(self, scene: Scene) -> Picture | None:
        """None if an object shows too few pixels."""
        self._stage.arrange(scene)
        whole = self._trace(range(self._backdrop_samples), scene)
        mask = whole["IndexOB"][..., 0].round().astype(np.uint8)
        if not self._shows_all(scene, mask):
            return None

        sums, depth = input_passes(whole) * self._backdrop_samples, whole["Depth"][..., 0]
        paths = np.full((*mask.shape, 1), self._backdrop_samples, np.float32)
        if extra := range(self._backdrop_samples, self._object_samples):
            boxes = [*(mask_extent(mask == index + 1)[0] for index in range(len(scene.objects))), self._skyline(depth)]
            for region in cover([box for box in boxes if box], _REGION_BORDER, self._recipe.world.size, len(extra)):
                x0, y0, x1, y1 = region
                sums[:, y0:y1, x0:x1] += input_passes(self._trace(extra, scene, region)) * len(extra)
                paths[y0:y1, x0:x1] += len(extra)
        with self._timed("denoising"):
            light = self._denoise(sums / paths)
        return Picture(to_srgb(light), mask, depth if self._recipe.output.depth else None)

    def _trace(self, samples: range, scene: Scene, region: Region | None = None) -> dict[str, np.ndarray]:
        with self._timed("tracing"):
            return cycles_engine.trace(samples, scene.seed, region)

    def _shows_all(self, scene: Scene, mask: np.ndarray) -> bool:
        pixels = np.bincount(mask.ravel(), minlength=len(scene.objects) + 1)[1:]
        return bool((pixels >= self._recipe.min_pixels).all())

    def _skyline(self, depth: np.ndarray) -> Region | None:
        """The box of the edges against an HDRI, which are as sharp as an object's."""
        surroundings, is_sky = self._recipe.world.surroundings, depth > _SKY_DEPTH
        return mask_extent(is_sky[1:] != is_sky[:-1])[0] if surroundings and surroundings.hdris else None

    @contextmanager
    def _timed(self, work: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[work] += time.perf_counter() - started
