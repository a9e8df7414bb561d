"""Everything that decides a grounded model's run. The defaults are the cpu preset's."""

from dataclasses import dataclass, replace
from typing import Literal

from datagen.core.errors import require, require_range
from relmodel.core.text.bank import TextSettings
from relmodel.training.corpus import Corpus
from relmodel.training.optimizer import OptimizerSettings
from relmodel.training.places import has_boxes, has_positions

SIDE_UNIT = 16  # The networks halve a picture, or a crop of half its side, three times.


def _require_counts(settings: object, most: int, *keys: str) -> None:
    for key in keys:
        require_range(key, getattr(settings, key), 1, most)


@dataclass(frozen=True, kw_only=True)
class PerceptionSettings:
    image_size: int = 64  # It sees pictures at this side, and has a cell for every 4 x 4 pixels.
    width: int = 64
    images: int = 16  # How many of a batch it learns from.

    def __post_init__(self) -> None:
        _require_counts(self, 4096, "images")
        require_range("width", self.width, 4, 1024)
        require_range("image_size", self.image_size, SIDE_UNIT, 1024)
        require(self.image_size % SIDE_UNIT == 0, f"image_size must be a multiple of {SIDE_UNIT}.")


@dataclass(frozen=True, kw_only=True)
class PlannerSettings:
    width: int = 96
    copies: int = 3  # Noised copies of each layout in a training step.
    levels: int = 24  # Of noise, in sampling. Each has `langevin_steps` and one step down to the next.
    langevin_steps: int = 1
    relation_weight: float = 2.0
    chains: int = 6  # Layouts planned for a picture. The one of the lowest energy is painted.
    editing_chains: int = 96
    spare_objects: int = 1  # It places this many more objects than the fullest training scene has.

    def __post_init__(self) -> None:
        _require_counts(self, 1024, "width", "copies", "levels", "chains", "editing_chains")
        for key in ("langevin_steps", "relation_weight", "spare_objects"):
            require_range(key, getattr(self, key), 0, 100)


@dataclass(frozen=True, kw_only=True)
class PainterSettings:
    sprite_width: int = 32
    width: int = 32  # The denoiser's.
    images: int = 12  # How many of a batch it learns from.
    steps: int = 3  # Of denoising, in sampling.

    def __post_init__(self) -> None:
        _require_counts(self, 4096, "images", "steps")
        for key in ("sprite_width", "width"):
            require_range(key, getattr(self, key), 4, 1024)


@dataclass(frozen=True, kw_only=True)
class GroundedSettings(OptimizerSettings):
    encoder: Literal["learned", "clip"] = "learned"
    text: TextSettings = TextSettings()  # For clip, which puts unknown phrases into known words.
    places: Literal["positions", "boxes"] | None = None  # By default positions, where the data has them.
    image_size: int = 128  # Pictures are stretched to a square of this side, or of the data's if that is smaller.
    batch_size: int = 28  # The planner learns from all of a batch.
    perception: PerceptionSettings = PerceptionSettings()
    planner: PlannerSettings = PlannerSettings()
    painter: PainterSettings = PainterSettings()

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("image_size", self.image_size, SIDE_UNIT, 1024)
        require(self.image_size % SIDE_UNIT == 0, f"image_size must be a multiple of {SIDE_UNIT}.")
        require_range("batch_size", self.batch_size, 2, 4096)

    def fitted(self, corpus: Corpus) -> "GroundedSettings":
        scenes = corpus.first_scenes
        offered = [name for name, has in (("positions", has_positions), ("boxes", has_boxes)) if all(map(has, scenes))]
        require(
            self.places in offered if self.places else offered,
            f"The grounded model needs objects with {self.places or 'positions or boxes'}, and this data has none. "
            "Use --model ebm.",
        )
        side = min(self.image_size, -(-max(scenes[0].width, scenes[0].height) // SIDE_UNIT) * SIDE_UNIT)
        return replace(self, places=self.places or offered[0], image_size=side)  # type: ignore[arg-type]
