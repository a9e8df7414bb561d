"""Tiling gray patterns that darken a surface's colour."""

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
