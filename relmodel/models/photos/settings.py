"""The settings of the model for photographs."""

from dataclasses import dataclass, replace

from datagen.core.errors import require, require_range
from relmodel.core.open_vocabulary import OWL_VIT
from relmodel.training.corpus import Corpus
from relmodel.training.optimizer import OptimizerSettings
from relmodel.training.places import has_boxes

MAX_NOUNS = 5000


@dataclass(frozen=True, kw_only=True)
class PhotosSettings(OptimizerSettings):
    image_size: int = 8  # Training reads boxes, and no pixels.
    batch_size: int = 32
    width: int = 64
    average_decay: float = 0.99
    jitter: float = 0.04  # The noise on a box's edges in training, as a share of its sides. It stands for a detector's.
    complete_labels: bool | None = None  # Whether an unlisted relation is false. By default it follows from the data.
    # Training reads none of the rest.
    detector: str = OWL_VIT
    threshold: float = 0.1  # The detector's score from which `parse` lists an object.
    objects: tuple[str, ...] = ()  # What `parse` looks for. By default the nouns of the training data.

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("image_size", self.image_size, 1, 4096)
        require_range("batch_size", self.batch_size, 1, 100_000)
        require_range("width", self.width, 1, 4096)
        require_range("jitter", self.jitter, 0, 0.25)
        require_range("threshold", self.threshold, 0.001, 0.999)
        require(len(self.objects) <= MAX_NOUNS, f"objects may have {MAX_NOUNS:,} nouns at most.")

    def fitted(self, corpus: Corpus) -> "PhotosSettings":
        remedy = "Import a data set that has them, as with 'relc data import visual-genome'."
        require(
            all(map(has_boxes, corpus.first_scenes)), f"This model learns from boxes, and this data has none. {remedy}"
        )
        require(corpus.vocabulary.predicates, f"This model learns from relations, and this data has none. {remedy}")
        return replace(self, complete_labels=corpus.is_complete) if self.complete_labels is None else self
