"""Everything that decides a grounded model's run. The defaults are the cpu preset's."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from datagen.core.errors import require, require_range
from relmodel.core.text.bank import TextSettings
from relmodel.training.corpus import Corpus
from relmodel.training.optimizer import OptimizerSettings
from relmodel.training.places import has_boxes, has_positions

Part = Literal["perception", "planner", "painter"]
SIDE_UNIT = 16  # The networks halve a picture, or a crop of half its side, three times.


def _require_counts(settings: object, most: int, *keys: str) -> None:
    for key in keys:
        require_range(key, getattr(settings, key), 1, most)


@dataclass(frozen=True, kw_only=True)
class PerceptionSettings:
    image_size: int = 64  # It sees pictures at this side, and has a cell for every 4 x 4 pixels.
    width: int = 64
    images: int = 16  # How many of a batch it learns from.
    # "strong" also varies the zoom, the picture's shape, the floor and the light, for pictures from elsewhere.
    augmentation: Literal["light", "strong"] = "light"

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
    hiding_penalty: float = 15.0  # In the choice among chains, for an object that is wholly hidden or out of view.
    stacking_penalty: float = 0.0  # Likewise, for a stack that the description does not state.
    chains: int = 6  # Layouts planned for a picture. The one of the lowest energy is painted.
    retries: int = 0  # Wider searches, with the unstated attributes drawn again, while the best layout is poor.
    tilt: float = 0.0  # Degrees by which the camera may tilt up for a tall tower. The backdrop has to be plain.
    editing_chains: int = 96
    spare_objects: int = 1  # It places this many more objects than the fullest training scene has.

    def __post_init__(self) -> None:
        _require_counts(self, 1024, "width", "copies", "levels", "chains", "editing_chains")
        for key in (
            "langevin_steps",
            "relation_weight",
            "hiding_penalty",
            "stacking_penalty",
            "spare_objects",
            "retries",
            "tilt",
        ):
            require_range(key, getattr(self, key), 0, 100)


@dataclass(frozen=True, kw_only=True)
class PainterSettings:
    sprite_width: int = 32
    width: int = 32  # The denoiser's.
    images: int = 12  # How many of a batch it learns from.
    steps: int = 3  # Of denoising, in sampling.
    floor_weight: float = 1.0  # In the denoiser's loss. Errors on objects are far larger, and drown those in shadows.

    def __post_init__(self) -> None:
        require_range("floor_weight", self.floor_weight, 0, 1000)
        _require_counts(self, 4096, "images", "steps")
        for key in ("sprite_width", "width"):
            require_range(key, getattr(self, key), 4, 1024)


@dataclass(frozen=True, kw_only=True)
class CaptionSettings:
    warmup_steps: int = 300  # Perception trains alone for these, since the other parts learn from what it finds.
    latent_width: int = 6  # Numbers for what an object's words leave open, such as its turn.
    width: int = 32  # Of the encoder that infers them.
    most_objects: int = 10  # That are looked for in a training picture.
    mirror: bool = True  # Perception also sees mirrored pictures. Turn it off where a mirror changes an attribute.

    def __post_init__(self) -> None:
        _require_counts(self, 1024, "latent_width", "width")
        require_range("warmup_steps", self.warmup_steps, 0, 10**9)
        require_range("most_objects", self.most_objects, 2, 24)


@dataclass(frozen=True, kw_only=True)
class GroundedSettings(OptimizerSettings):
    encoder: Literal["learned", "clip"] = "learned"
    text: TextSettings = TextSettings()  # For clip, which puts unknown phrases into known words.
    supervision: Literal["labels", "captions"] | None = None  # By default labels, where they have positions or boxes.
    designs: int = 63  # The most meshes that it tells apart. Data with more raises it.
    captions: CaptionSettings = CaptionSettings()
    places: Literal["positions", "boxes"] | None = None  # By default positions, where the data has them.
    image_size: int = 128  # Pictures are stretched to a square of this side, or of the data's if that is smaller.
    parts: tuple[Part, ...] = get_args(Part)  # Those that learn. With --init, the others stay as they were.
    batch_size: int = 28  # The planner learns from all of a batch.
    perception: PerceptionSettings = PerceptionSettings()
    planner: PlannerSettings = PlannerSettings()
    painter: PainterSettings = PainterSettings()

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("image_size", self.image_size, SIDE_UNIT, 1024)
        require(self.image_size % SIDE_UNIT == 0, f"image_size must be a multiple of {SIDE_UNIT}.")
        require_range("designs", self.designs, 1, 100_000)
        require_range("batch_size", self.batch_size, 2, 4096)
        require(self.parts, "parts must name at least one part.")
        require(
            self.supervision != "captions" or self.trains_all_parts,
            "From captions, all parts learn together. Leave parts out.",
        )

    @property
    def trains_all_parts(self) -> bool:
        return set(self.parts) == set(get_args(Part))

    def fitted(self, corpus: Corpus) -> "GroundedSettings":
        scenes = corpus.first_scenes
        offered = [name for name, has in (("positions", has_positions), ("boxes", has_boxes)) if all(map(has, scenes))]
        side = min(self.image_size, -(-max(scenes[0].width, scenes[0].height) // SIDE_UNIT) * SIDE_UNIT)
        if self.supervision == "captions" or not (offered or self.supervision or self.places):
            require(not self.places, "places does not apply to a model that learns from captions. Leave it out.")
            return replace(self, supervision="captions", image_size=side)
        require(
            self.places in offered if self.places else offered,
            f"This data's objects have no {self.places or 'positions or boxes'}. Use --supervision captions.",
        )
        places: Any = self.places or offered[0]
        designs = max(self.designs, _design_count(corpus))
        return replace(self, supervision="labels", places=places, designs=designs, image_size=side)


def _design_count(corpus: Corpus) -> int:
    """How many meshes the data's worlds draw objects with. Imported data has none."""
    worlds = [each.manifest.config["world"] for each in corpus.sets if each.manifest.look]
    return len({design for world in worlds for shape in world["shapes"].values() for design in shape["designs"]})
