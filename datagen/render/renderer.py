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
from datagen.render.denoiser import Denoiser
from datagen.render.stage import Stage
from datagen.worlds.recipe import Recipe

REFERENCE_SAMPLES, REFERENCE_BOUNCES = 512, 8
_BOUNCES = 3
_DENOISER_INPUTS = ("Combined", "Denoising Albedo", "Denoising Normal")
_SKY_DEPTH = 1e9  # Cycles writes 1e10 where a path meets nothing.
_REGION_BORDER = 2  # Pixels around an object, for its antialiased edge.
_PATHS_PER_CALL = 1500  # What starting a render costs, in paths traced.


@dataclass(frozen=True)
class Picture:
    image: np.ndarray  # (height, width, 3) sRGB bytes
    mask: np.ndarray  # (height, width): 0 is background and i + 1 is object i
    depth: np.ndarray  # (height, width) along the viewing axis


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
            world.size, self._object_samples, REFERENCE_BOUNCES if quality == "reference" else _BOUNCES
        )
        self._stage = Stage(recipe)
        self._denoise = Denoiser(world.size, "high" if quality == "reference" else "fast")

    def warm_up(self) -> None:
        """Makes Cycles load its kernels and start its threads."""
        with cycles_engine.threads_for_compiling():
            cycles_engine.trace(range(1), 0, (0, 0, 8, 8))

    def render(self, scene: Scene) -> Picture | None:
        """None if an object shows too few pixels."""
        self._stage.arrange(scene)
        with self._timed("tracing"):
            whole = cycles_engine.trace(range(self._backdrop_samples), scene.seed)
        mask = whole["IndexOB"][..., 0].round().astype(np.uint8)
        extents = [mask_extent(mask == index + 1) for index in range(len(scene.objects))]
        if any(pixels < self._recipe.min_pixels for _, pixels in extents):
            return None

        sums = np.stack([whole[name] for name in _DENOISER_INPUTS]) * self._backdrop_samples
        paths = np.full((*mask.shape, 1), self._backdrop_samples, np.float32)
        if extra := range(self._backdrop_samples, self._object_samples):
            boxes = [*(box for box, _ in extents), self._skyline(whole["Depth"][..., 0])]
            for region in _cover([box for box in boxes if box], mask.shape, len(extra)):
                with self._timed("tracing"):
                    part = cycles_engine.trace(extra, scene.seed, region)
                x0, y0, x1, y1 = region
                sums[:, y0:y1, x0:x1] += np.stack([part[name] for name in _DENOISER_INPUTS]) * len(extra)
                paths[y0:y1, x0:x1] += len(extra)
        with self._timed("denoising"):
            light = self._denoise(*sums / paths)
        return Picture(to_srgb(light), mask, whole["Depth"][..., 0])

    def trace_afresh(self, scene: Scene, samples: int, bounces: int) -> dict[str, np.ndarray]:
        """Renders as the usual generators do, keeping nothing from one scene to the next. For comparison only."""
        cycles_engine.configure(self._recipe.world.size, samples, bounces, persistent=False)
        self._stage = Stage(self._recipe)
        self._stage.arrange(scene)
        return cycles_engine.trace(range(samples), scene.seed)

    def denoise_finely(self, passes: dict[str, np.ndarray]) -> np.ndarray:
        return to_srgb(Denoiser(self._recipe.world.size, "high")(*(passes[name] for name in _DENOISER_INPUTS)))

    def _skyline(self, depth: np.ndarray) -> Region | None:
        """The box of the edges against an HDRI, which are as sharp as an object's."""
        surroundings, is_sky = self._recipe.world.surroundings, depth > _SKY_DEPTH
        return mask_extent(is_sky[1:] != is_sky[:-1])[0] if surroundings and surroundings.hdris else None

    @contextmanager
    def _timed(self, work: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[work] += time.perf_counter() - started


def _cover(boxes: list[Region], shape: tuple[int, ...], samples: int) -> list[Region]:
    """Rectangles around the boxes, joined wherever one render is cheaper than two."""

    def cost(region: np.ndarray) -> int:
        return _PATHS_PER_CALL + samples * (region[2] - region[0]) * (region[3] - region[1])

    grown = np.array(boxes, int).reshape(-1, 4) + np.array([-1, -1, 1, 1]) * _REGION_BORDER
    waiting = list(np.clip(grown, 0, [shape[1], shape[0]] * 2))
    done: list[np.ndarray] = []
    while waiting:
        region = waiting.pop()
        for index, other in enumerate(done):
            joined = np.concatenate([np.minimum(region, other)[:2], np.maximum(region, other)[2:]])
            if cost(joined) <= cost(region) + cost(other):
                waiting.append(joined)
                del done[index]
                break
        else:
            done.append(region)
    return [tuple(region.tolist()) for region in done]
