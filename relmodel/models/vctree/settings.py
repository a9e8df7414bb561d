"""Everything that decides a parser's run. The defaults are the cpu preset's."""

from dataclasses import dataclass
from typing import Literal

from datagen.core.errors import require, require_range
from relmodel.core.open_vocabulary import OWL_VIT
from relmodel.training.optimizer import OptimizerSettings

SIDE_UNIT = 16  # The detector halves a picture four times.


def require_widths(settings: object, *keys: str) -> None:
    for key in keys:
        require_range(key, getattr(settings, key), 4, 8192)
        require(getattr(settings, key) % 2 == 0, f"{key} must be even.")


@dataclass(frozen=True, kw_only=True)
class DetectorSettings:
    run: str | None = None  # Takes that parser's detector, frozen, in place of training one.
    # By default own for renders. For photographs open-vocabulary, or pretrained if `model` or `backbone` is changed.
    kind: Literal["own", "pretrained", "open-vocabulary"] | None = None
    owl: str = OWL_VIT  # open-vocabulary: an OWL-ViT or OWLv2, which is given the data's nouns.
    model: str = "facebook/detr-resnet-50"  # pretrained: finds the boxes. A name on the Hugging Face hub, or a folder.
    backbone: str = "microsoft/resnet-50"  # pretrained: gives the features.
    channels: int = 64  # Of the feature map. A pretrained network sets it.
    features: int = 128  # Of an object.

    def __post_init__(self) -> None:
        require_widths(self, "channels", "features")

    @property
    def is_open_vocabulary(self) -> bool:
        return self.kind == "open-vocabulary"


@dataclass(frozen=True, kw_only=True)
class HybridSettings:
    """After the first supervised phase, reinforcement and supervised phases take turns."""

    first_steps: int = 600
    reinforced_steps: int = 50
    supervised_steps: int = 250
    samples: int = 5  # Trees drawn for each scene.
    temperature: float = 0.1  # Of the softmax over edges, as a share of the scene's highest score.

    def __post_init__(self) -> None:
        for key in ("first_steps", "reinforced_steps", "supervised_steps"):
            require_range(key, getattr(self, key), 1, 10**9)
        require_range("samples", self.samples, 1, 64)
        require_range("temperature", self.temperature, 1e-4, 1e4)

    def reinforces(self, step: int) -> bool:
        turn = self.reinforced_steps + self.supervised_steps
        return step >= self.first_steps and (step - self.first_steps) % turn < self.reinforced_steps


@dataclass(frozen=True, kw_only=True)
class ParserSettings(OptimizerSettings):
    """Those of the baselines, and what VCTree shares with them."""

    image_size: tuple[int, int] | None = None  # Pictures are stretched to it. By default it follows the data.
    complete: bool | None = None  # Whether the data lists every attribute and relation. By default it follows the data.
    batch_size: int = 12
    detector: DetectorSettings = DetectorSettings()
    width: int = 96  # Of a context.
    label_width: int = 32
    pair_width: int = 128
    pairs: int = 256  # That a scene trains on. Where labels are incomplete, at most a quarter are related.
    dropout: float = 0.0
    frequency_bias: float = 1.0  # The share of FREQ's logits that a model with context starts from.

    def __post_init__(self) -> None:
        super().__post_init__()
        for side in self.image_size or ():
            require_range("image_size", side, SIDE_UNIT, 2048)
            require(side % SIDE_UNIT == 0, f"image_size must be multiples of {SIDE_UNIT}.")
        require_range("batch_size", self.batch_size, 1, 4096)
        require_widths(self, "width", "label_width", "pair_width", "pairs")
        require_range("dropout", self.dropout, 0, 0.9)
        require_range("frequency_bias", self.frequency_bias, 0, 1)


Structure = Literal["vctree", "chain", "overlap", "multi-branch"]


@dataclass(frozen=True, kw_only=True)
class TreeSettings(ParserSettings):
    structure: Structure = "vctree"
    learning: Literal["supervised", "hybrid"] = "supervised"
    hybrid: HybridSettings = HybridSettings()

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.learning == "supervised" or self.structure in ("vctree", "multi-branch"),
            f"learning cannot be hybrid with the structure {self.structure}, which grows no tree to sample.",
        )
