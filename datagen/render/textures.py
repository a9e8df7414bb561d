"""Tiling textures: gray patterns that darken a surface's colour, and floors."""

import numpy as np
from scipy.ndimage import gaussian_filter

_SIDE = 256


def pattern(name: str) -> tuple[np.ndarray, float]:
    """Factors of up to 1, (side, side), and the length in the world after which they repeat."""
    rng = np.random.default_rng(0)

    def noise(across: float, along: float) -> np.ndarray:
        field = gaussian_filter(rng.normal(size=(_SIDE, _SIDE)), (across, along), mode="wrap")
        return field / field.std()

    if name == "weave":
        return np.clip(0.9 + 0.03 * noise(3, 3) + 0.02 * noise(1, 8) + 0.02 * noise(8, 1), 0, 1), 2.0
    grain = 0.84 + 0.09 * np.sin(2.5 * noise(7, 70)) + 0.03 * noise(1.5, 30)
    if name == "grain":
        return np.clip(grain, 0, 1), 2.5
    boards, lengths = 16, 2
    row, column = np.indices((_SIDE, _SIDE))
    board = row * boards // _SIDE
    piece = (column + rng.integers(_SIDE, size=boards)[board]) % _SIDE * lengths // _SIDE
    shade = rng.uniform(0.78, 1.0, (boards, lengths))[board, piece]
    return gaussian_filter(shade * (0.66 + 0.34 * grain), 1.0, mode="wrap"), 6.0


def floor_texture(name: str) -> np.ndarray:
    """(side, side, 3) sRGB bytes, for one of `SHIPPED_FLOORS`."""
    rng, (row, column) = np.random.default_rng(0), np.indices((_SIDE, _SIDE)) / _SIDE

    def noise(*sigmas: float) -> np.ndarray:
        field = gaussian_filter(rng.normal(size=(_SIDE, _SIDE)), sigmas, mode="wrap")
        return field / field.std()

    if name in ("oak", "walnut"):
        light, dark = ((214, 176, 128), (160, 116, 72)) if name == "oak" else ((140, 98, 68), (84, 54, 38))
        share = 2.2 * (1 - pattern("planks")[0]) + 0.08 * noise(0.8, 14)
    elif name == "marble":
        light, dark = (200, 198, 194), (128, 130, 138)
        veins = np.sin(2 * np.pi * (row + 2 * column) + 1.3 * noise(18, 18) + 0.25 * noise(4, 4))
        share = 0.5 * np.exp(-5 * np.abs(veins)) + 0.05 * noise(10, 10) + 0.1
    elif name == "tiles":
        light, dark = (178, 186, 186), (124, 128, 128)
        joints = ((row * 6) % 1 < 0.05) | ((column * 6) % 1 < 0.05)
        shades = rng.uniform(0, 0.25, (6, 6))[(row * 6).astype(int), (column * 6).astype(int)]
        share = gaussian_filter(np.where(joints, 0.8, shades), 1, mode="wrap")
    elif name == "linen":
        light, dark = (216, 206, 186), (150, 138, 120)
        stripes = sum((np.sin(16 * np.pi * axis) * 4).clip(0, 1) for axis in (row, column))
        share = 0.1 + 0.2 * stripes + 0.04 * (noise(0.7, 6) + noise(6, 0.7))
    else:
        light, dark = (168, 167, 162), (104, 104, 102)
        share = 0.4 + 0.14 * noise(14, 14) + 0.08 * noise(4, 4) + 0.05 * noise(1, 1)
    return (light + share.clip(0, 1)[..., None] * np.subtract(dark, light)).astype(np.uint8)
