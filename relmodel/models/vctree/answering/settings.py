"""Everything that decides an answerer's run. The defaults are the cpu preset's."""

from dataclasses import dataclass
from typing import Literal

from datagen.core.errors import require_range
from datagen.core.vocabulary import Vocabulary
from relmodel.models.vctree.settings import SIDE_UNIT, HybridSettings, TreeSettings, require_widths
from relmodel.training.optimizer import OptimizerSettings


@dataclass(frozen=True, kw_only=True)
class AnswererSettings(OptimizerSettings):
    parser_run: str | None = None  # Takes that run's parser, frozen, in place of training one beside the answerer.
    parser: TreeSettings = TreeSettings()
    batch_size: int = 48  # Scenes.
    questions: int = 2  # Of each scene, in a step.
    width: int = 96
    hops: int = 4  # Rounds in which words find their objects before the tree is built. The paper's model has none.
    tree_objects: int = 10
    dropout: float = 0.0
    learning: Literal["supervised", "hybrid"] = "supervised"
    hybrid: HybridSettings = HybridSettings(samples=1)
    most_answers: int = 3000
    # These follow from the data.
    sees: Literal["labels", "photographs"] | None = None
    seen: Vocabulary | None = None  # The parser's words.
    words: tuple[str, ...] = ()
    openers: tuple[str, ...] = ()  # A question's first two words give its type.
    answers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        require_widths(self, "width")
        for key in ("batch_size", "questions", "tree_objects", "most_answers"):
            require_range(key, getattr(self, key), 1, 100_000)
        require_range("hops", self.hops, 0, 16)
        require_range("dropout", self.dropout, 0, 0.9)

    @property
    def trains_parser(self) -> bool:
        return self.sees == "labels" and not self.parser_run

    @property
    def image_size(self) -> tuple[int, int] | int:
        """In training. Beside a frozen parser the answerer learns from labels, and looks at no picture."""
        return SIDE_UNIT if self.parser_run or not self.parser.image_size else self.parser.image_size
