"""Runs Cycles and takes its passes straight from memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import cycles
import numpy as np

from datagen.core.errors import RelcError

Region = tuple[int, int, int, int]  # x0, y0, x1, y1 from the top left, ends exclusive.
_BACKENDS = {
    "cpu": (),
    "auto": ("OPTIX", "CUDA", "METAL"),
    "cuda": ("OPTIX", "CUDA"),
    "mps": ("METAL",),
}
_FILTER_WIDTH = 1.5  # Blender's default, in pixels.
_NOISE_THRESHOLD = 0.05
_passes: dict[str, np.ndarray] = {}
_trace = cycles.CyclesRender.render


def _trace_and_keep(engine: Any, depsgraph: Any) -> None:
    # Blender hands a finished render to Python only through files, but the engine itself can see the buffers.
    _trace(engine, depsgraph)
    result = engine.get_result()
    for layer in result.layers[0].passes:
        values = np.empty((result.resolution_y, result.resolution_x, layer.channels), np.float32)
        layer.rect.foreach_get(values.ravel())
        _passes[layer.name] = values[::-1, :, :3]


cycles.CyclesRender.render = _trace_and_keep


def choose_device(request: str) -> str:
    """Points Cycles at the first backend that has a GPU, and returns the name of what will render."""
    preferences = bpy.context.preferences.addons["cycles"].preferences
    built = [entry[0] for entry in preferences.get_device_types(bpy.context)]
    for backend in (backend for backend in _BACKENDS[request] if backend in built):
        preferences.compute_device_type = backend
        devices = preferences.get_devices_for_type(backend)
        for device in devices:
            device.use = device.type == backend
        if names := [device.name for device in devices if device.use]:
            bpy.context.scene.cycles.device = "GPU"
            return f"{backend} ({', '.join(names)})"
    if request not in ("auto", "cpu"):
        raise RelcError(f"--device {request} was asked for, but Cycles finds no such GPU here. Use --device cpu.")
    bpy.context.scene.cycles.device = "CPU"
    return "CPU"


def configure(size: tuple[int, int], samples: int, bounces: int, persistent: bool = True) -> None:
    scene = bpy.context.scene
    render, engine, layer = scene.render, scene.cycles, scene.view_layers[0]
    render.engine = "CYCLES"
    render.resolution_percentage = 100
    render.threads_mode, render.threads = "FIXED", 1
    render.use_persistent_data = persistent
    render.use_compositing = render.use_sequencer = False
    render.use_border = render.use_crop_to_border = True
    # Both passes come from the first path of a pixel, which Cycles sends through its centre.
    layer.use_pass_object_index = layer.use_pass_z = True
    layer.cycles.denoising_store_passes = True
    engine.use_denoising = engine.use_adaptive_sampling = engine.use_light_tree = engine.use_auto_tile = False
    engine.caustics_reflective = engine.caustics_refractive = False
    engine.sampling_pattern = "BLUE_NOISE"
    engine.use_sample_subset = True
    engine.max_bounces = engine.diffuse_bounces = engine.glossy_bounces = bounces
    set_samples(samples)
    set_film(size)


def set_samples(samples: int) -> None:
    """The most that a render takes. Cycles' sampling pattern follows a change late, so a data set keeps one number."""
    bpy.context.scene.cycles.samples = samples


def set_film(size: tuple[int, int], filter_width: float = _FILTER_WIDTH) -> None:
    """Changing these costs Cycles none of what it keeps between renders."""
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.cycles.filter_width = filter_width


def use_own_noise_reduction() -> None:
    """Turns on adaptive sampling and Cycles' denoiser at its fastest, and drops the passes that ours needs."""
    scene = bpy.context.scene
    engine = scene.cycles
    engine.use_adaptive_sampling = engine.use_denoising = True
    engine.adaptive_threshold = _NOISE_THRESHOLD
    engine.denoising_quality = engine.denoising_prefilter = "FAST"
    engine.use_sample_subset = scene.view_layers[0].cycles.denoising_store_passes = False


def forget_scene() -> None:
    """Frees all that Cycles keeps between renders."""
    render = bpy.context.scene.render
    if render.use_persistent_data:
        render.use_persistent_data = False
        render.use_persistent_data = True


@contextmanager
def threads_for_compiling() -> Iterator[None]:
    """Lifts the limit of one thread on a GPU, since Cycles compiles its kernels on the same threads."""
    scene = bpy.context.scene
    scene.render.threads_mode = "AUTO" if scene.cycles.device == "GPU" else "FIXED"
    yield
    scene.render.threads_mode = "FIXED"


def trace(samples: range, seed: int, region: Region | None = None) -> dict[str, np.ndarray]:
    """Path-traces the picture or a part of it, with some of the configured samples.

    Each pass is (height, width, channels), from the top left.
    """
    scene = bpy.context.scene
    render = scene.render
    width, height = render.resolution_x, render.resolution_y
    x0, y0, x1, y1 = region or (0, 0, width, height)
    # Blender truncates a border to whole pixels; the quarter keeps rounding from losing one.
    render.border_min_x, render.border_max_x = (x0 + 0.25) / width, (x1 + 0.25) / width
    render.border_min_y, render.border_max_y = (height - y1 + 0.25) / height, (height - y0 + 0.25) / height
    scene.cycles.sample_offset, scene.cycles.sample_subset_length = samples.start, len(samples)
    scene.cycles.seed = seed
    scene.update_tag()
    _passes.clear()
    bpy.ops.render.render()
    if "Combined" not in _passes or _passes["Combined"].shape[:2] != (y1 - y0, x1 - x0):
        raise RuntimeError("Cycles returned no picture of the size asked for.")
    return dict(_passes)
