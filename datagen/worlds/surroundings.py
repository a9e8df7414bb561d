"""The HDRIs and floor textures that a world varies, and drawing them for a scene."""

from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from datagen.core.errors import require, require_range
from datagen.core.pictures import PICTURE_SUFFIXES
from datagen.core.scene import Surroundings

BLENDER_HDRIS = ("city", "courtyard", "forest", "interior", "night", "studio", "sunrise", "sunset")
SHIPPED_FLOORS = ("oak", "walnut", "marble", "tiles", "linen", "concrete")
HDRI_SUFFIXES = (".hdr", ".exr", *PICTURE_SUFFIXES)


@dataclass(frozen=True)
class SurroundingsConfig:
    hdris: tuple[str, ...] = ()  # Names of Blender's own, or equirectangular files.
    strength: tuple[float, float] = (0.85, 1.15)  # At 1, a surface shows about its own colour.
    turn: tuple[float, float] = (0.0, 360.0)  # Degrees about the vertical.
    floors: tuple[str, ...] = ()  # Names of shipped textures, or picture files.
    floor_width: float = 6.0  # Of a texture, after which it repeats.

    def __post_init__(self) -> None:
        require(self.hdris or self.floors, "hdris or floors must name something.")
        require(0 <= self.strength[0] <= self.strength[1], "strength must be [least, most], from 0 up.")
        require(self.turn[0] <= self.turn[1], "turn must be [least, most].")
        require_range("floor_width", self.floor_width, 0.01, 1000)
        for key, shipped, suffixes in (
            ("hdris", BLENDER_HDRIS, HDRI_SUFFIXES),
            ("floors", SHIPPED_FLOORS, PICTURE_SUFFIXES),
        ):
            for name in getattr(self, key):
                is_known = name in shipped or PurePath(name).suffix.lower() in suffixes
                require(
                    is_known,
                    f"{key} has {name!r}, which is no folder, no file that ends in {', '.join(suffixes[:4])} or the "
                    f"like, and none of {', '.join(shipped)}.",
                )

    def draw(self, seed: int) -> Surroundings:
        rng = np.random.default_rng(seed)
        floor = self.floors[rng.integers(len(self.floors))] if self.floors else None
        if not self.hdris:
            return Surroundings(floor=floor)
        hdri = self.hdris[rng.integers(len(self.hdris))]
        return Surroundings(hdri, rng.uniform(*self.turn), rng.uniform(*self.strength), floor)
