"""The settings of the two judges. The defaults are the cpu preset's."""

from dataclasses import dataclass
from typing import Literal

from datagen.core.errors import require, require_range
from relmodel.judges.augmentation import Augmentation
from relmodel.judges.crops import Cropping


@dataclass(frozen=True, kw_only=True)
class JudgeSettings:
    image_size: int = 64
    width: int = 64
    batch_size: int = 32
    learning_rate: float = 3e-3
    decay_steps: int = 20_000  # The rate falls along a cosine for this long.
    weight_decay: float = 0.05
    average_decay: float = 0.995
    distortion: Augmentation = Augmentation()

    def __post_init__(self) -> None:
        require_range("image_size", self.image_size, 16, 512)
        require(self.image_size % 8 == 0, "image_size must be a multiple of 8.")
        require_range("width", self.width, 4, 1024)
        require_range("batch_size", self.batch_size, 2, 4096)
        require_range("decay_steps", self.decay_steps, 1, 10**9)
        require_range("weight_decay", self.weight_decay, 0, 1)
        require_range("average_decay", self.average_decay, 0, 0.999999)
        require(self.learning_rate > 0, "learning_rate must be above 0.")


@dataclass(frozen=True, kw_only=True)
class DetectorSettings(JudgeSettings):
    # If so, it estimates each picture's camera, and reads pictures of any shape. `image_size` is then only the size
    # at which training pictures are held for cropping. Otherwise it learns the data's camera and shape.
    any_camera: bool = False
    cropping: Cropping = Cropping()  # Only with `any_camera`.


@dataclass(frozen=True, kw_only=True)
class ClassifierSettings(JudgeSettings):
    # "paper": false relations come only from other pictures, and can mostly be told by their attributes alone.
    negatives: Literal["hard", "paper"] = "hard"
