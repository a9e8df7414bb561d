"""Plain uses of Cycles, which `relc bench datagen` compares relc's rendering with."""

import time

import numpy as np

from datagen.core.scene import Scene
from datagen.render import cycles_engine
from datagen.render.colors import to_srgb
from datagen.render.denoiser import Denoiser, input_passes
from datagen.render.renderer import BOUNCES, REFERENCE_BOUNCES, REFERENCE_SAMPLES
from datagen.render.stage import Stage
from datagen.worlds.recipe import Recipe


def usual_render(recipe: Recipe, scene: Scene) -> tuple[float, np.ndarray]:
    """Builds the scene afresh and traces it to convergence. Returns the seconds taken, and the picture denoised."""
    started = time.perf_counter()
    cycles_engine.configure(recipe.world.size, REFERENCE_SAMPLES, REFERENCE_BOUNCES, persistent=False)
    Stage(recipe).arrange(scene)
    passes = cycles_engine.trace(range(REFERENCE_SAMPLES), scene.seed)
    seconds = time.perf_counter() - started
    return seconds, to_srgb(Denoiser("high")(input_passes(passes)))


class TunedCycles:
    """Cycles with persistent data, adaptive sampling and its own denoiser, on relc's pooled objects and few bounces."""

    def __init__(self, recipe: Recipe) -> None:
        cycles_engine.configure(recipe.world.size, 1, BOUNCES)
        cycles_engine.use_own_noise_reduction()
        self._stage = Stage(recipe)

    def render(self, scene: Scene, samples: int) -> np.ndarray:
        cycles_engine.set_samples(samples)
        self._stage.arrange(scene)
        return to_srgb(cycles_engine.trace(range(samples), scene.seed)["Combined"])
