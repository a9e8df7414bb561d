"""Equirectangular pictures of the light from all around, as arrays (height, 2 * height, 3) from the bottom row up."""

from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from datagen.core.errors import require
from datagen.core.pictures import read_picture
from datagen.render.colors import to_linear

MAX_WIDTH = 2048
_BRIGHTEST = 1.5  # Of what stays in the panorama. A picture shows it as white.
_AMBIENT_WIDTH, _AMBIENT_BLUR = 32, 3  # In texels.
_SUN_DEGREES = (12, 40)


class Lighting(NamedTuple):
    """An HDRI in the parts that few paths can trace: the brightest light as one sun, and the rest as a panorama."""

    panorama: np.ndarray  # For the camera and for reflections.
    ambient: np.ndarray  # A blurred panorama, for diffuse surfaces.
    sun_direction: np.ndarray  # (3,), toward the sun.
    sun_power: np.ndarray  # (3,), for each channel.
    sun_degrees: float


def blender_hdri(name: str) -> Path:
    return Path(bpy.utils.system_resource("DATAFILES", path="studiolights/world")) / f"{name}.exr"


def read_hdri(path: Path) -> np.ndarray:
    """Linear light in 16 bits, exposed and white-balanced as a camera would, so that a red mug looks red in any."""
    if path.suffix.lower() in (".hdr", ".exr"):
        light = _read_floats(path)
    else:
        light = to_linear(np.arange(256)).astype(np.float32)[read_picture(path)[::-1]]
    height, width = light.shape[:2]
    require(1.8 <= width / height <= 2.2, f"It is {width} x {height}, and a panorama is twice as wide as it is high.")
    light = reduced(np.nan_to_num(light, posinf=0).clip(0), MAX_WIDTH)

    # Between the light on the floor and the light on upright sides.
    elevations = np.pi * ((np.arange(len(light)) + 0.5) / len(light) - 0.5)
    weights = np.cos(elevations) * (elevations > 0) * (np.sin(elevations) + 0.5)
    white = np.average(light.mean(1, dtype=float), axis=0, weights=weights)
    require(white.max() > 0, "It is black above the horizon, so it gives no light.")
    return (light / white.clip(white.max() / 4)).clip(max=np.finfo(np.float16).max).astype(np.float16)


def split_lighting(light: np.ndarray, width: int) -> Lighting:
    """The sun has the direction, spread and vector irradiance of all that is brighter than the panorama keeps."""
    light = reduced(light, width)
    panorama = light * (_BRIGHTEST / light.mean(2, keepdims=True).clip(_BRIGHTEST))
    excess, ambient = reduced(light - panorama, 4 * _AMBIENT_WIDTH), reduced(panorama, _AMBIENT_WIDTH)
    rows, columns = np.indices(excess.shape[:2]) + 0.5
    elevation, azimuth = np.pi * (rows / len(excess) - 0.5), 2 * np.pi * (0.5 - columns / excess.shape[1])
    directions = np.dstack(
        [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    )
    solid_angles = np.cos(elevation) * (elevation > 0) * 2 * np.pi**2 / rows.size
    power = np.einsum("hwc,hw->c", excess, solid_angles)
    toward = np.einsum("hwd,hw->d", directions, excess.mean(2) * solid_angles) + np.array([0, 0, 1e-9])
    focus = min(1, np.linalg.norm(toward) / max(power.mean(), 1e-9))  # 1 for a point, and 1/2 for a hemisphere.
    ambient[len(ambient) // 2 :] += (1 - focus) * power / (2 * np.pi)
    ambient = gaussian_filter(ambient, (_AMBIENT_BLUR / 2, _AMBIENT_BLUR, 0), mode=("nearest", "wrap", "nearest"))
    degrees = float(np.clip(2 * np.degrees(np.arccos(2 * focus - 1)), *_SUN_DEGREES))
    return Lighting(panorama, ambient, toward / np.linalg.norm(toward), focus * power, degrees)


def reduced(light: np.ndarray, width: int) -> np.ndarray:
    """At most `width` wide, in 32 bits. Averaging keeps the power of a small sun."""
    size = (min(width, light.shape[1]), min(width // 2, light.shape[0]))
    channels = (Image.fromarray(light[..., channel].astype(np.float32)) for channel in range(3))
    return np.dstack([channel.resize(size, Image.Resampling.BOX) for channel in channels])  # type: ignore[misc]


def _read_floats(path: Path) -> np.ndarray:
    image = bpy.data.images.load(str(path))
    try:
        require(min(image.size) > 0, "It is damaged, or is not a Radiance or OpenEXR picture.")
        pixels = np.empty((image.size[1], image.size[0], image.channels), np.float32)
        image.pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.images.remove(image)
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., [0, 0, 0]]
