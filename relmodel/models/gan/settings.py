"""Everything that decides a baseline's run. The defaults are StyleGAN2's own."""

from dataclasses import dataclass

from datagen.core.errors import require, require_range
from relmodel.core.text.bank import TextSettings


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """Of the optimisation of a latent code: against the classifier, or toward a picture."""

    steps: int = 200
    rate: float = 0.1

    def __post_init__(self) -> None:
        require_range("steps", self.steps, 1, 10_000)
        require_range("rate", self.rate, 1e-6, 10)


@dataclass(frozen=True, kw_only=True)
class GanSettings:
    widths: tuple[int, ...] = (512, 512, 512, 512, 256, 128)  # At 4, 8, 16, ... px. The last makes the picture.
    latent_width: int = 512
    mapping_layers: int = 8
    batch_size: int = 32
    learning_rate: float = 2.5e-3
    betas: tuple[float, float] = (0.0, 0.99)
    epsilon: float = 1e-8
    average_decay: float = 0.998
    r1_weight: float = 0.1  # Gamma.
    r1_every: int = 16
    path_weight: float = 2.0
    path_every: int = 4
    mixing: float = 0.9  # The probability of style mixing.
    augmentation_target: float = 0.6  # ADA grows while the discriminator's mean sign on real pictures is above this.
    augmentation_images: int = 500_000  # In which its probability can go from 0 to 1.
    input_gain: float = 0.0  # An aid: above 0, both networks work on this times the difference from the mean picture.
    mismatch_weight: float = 0.0  # An aid: the discriminator also learns to refuse real pictures with another's text.
    search: SearchSettings = SearchSettings()

    def __post_init__(self) -> None:
        require_range("The number of widths", len(self.widths), 2, 9)
        for width in (*self.widths, self.latent_width):
            require_range("A width", width, 2, 4096)
        for key in ("mapping_layers", "batch_size", "r1_every", "path_every"):
            require_range(key, getattr(self, key), 2 if key == "batch_size" else 1, 4096)
        for key in ("r1_weight", "path_weight", "input_gain", "mismatch_weight"):
            require_range(key, getattr(self, key), 0, 10_000)
        for key, value in (*(("betas", each) for each in self.betas), ("average_decay", self.average_decay)):
            require_range(key, value, 0, 0.999999)
        for key in ("mixing", "augmentation_target"):
            require_range(key, getattr(self, key), 0, 1)
        positive = min(self.learning_rate, self.epsilon, self.augmentation_images) > 0
        require(positive, "learning_rate, epsilon and augmentation_images must be above 0.")

    @property
    def image_size(self) -> int:
        return 2 ** (len(self.widths) + 1)


@dataclass(frozen=True, kw_only=True)
class GuidedSettings(GanSettings):
    classifier_width: int = 64  # Of the ResNet-18's first stage.
    classifier_rate: float = 1e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("classifier_width", self.classifier_width, 1, 512)
        require(self.classifier_rate > 0, "classifier_rate must be above 0.")


@dataclass(frozen=True, kw_only=True)
class SentenceSettings(GanSettings):
    text: TextSettings = TextSettings()


@dataclass(frozen=True, kw_only=True)
class MultiSettings(SentenceSettings):
    """Each scene's sentence states one to three relations."""


@dataclass(frozen=True, kw_only=True)
class GraphSettings(GanSettings):
    betas: tuple[float, float] = (0.9, 0.999)
    epsilon: float = 1e-4
    graph_width: int = 128
    graph_layers: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("graph_width", self.graph_width, 1, 4096)
        require_range("graph_layers", self.graph_layers, 1, 32)
