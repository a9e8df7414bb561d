"""The rows of the comparison, and what each preset spends on them."""

from dataclasses import dataclass, field

from datagen.core.settings import from_plain, read_toml
from relc_assets import ASSETS
from relmodel.core.text.models import short_name


@dataclass(frozen=True, kw_only=True)
class Row:
    title: str
    model: str | None = None  # None: the text model's own similarity, which is not trained.
    encoder: str | None = None
    supervision: str | None = None
    learns_from: str
    published: dict[str, tuple[float, ...]] = field(default_factory=dict)  # By world.

    @property
    def reads_text(self) -> bool:
        return "{text}" in self.title

    def titled(self, text_model: str) -> str:
        return self.title.format(text=short_name(text_model))


@dataclass(frozen=True, kw_only=True)
class Budget:
    scenes: int | None = None
    test_scenes: int
    size: int
    minutes: float | None = None
    steps: int | None = None
    n: int
    tasks: dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Recipe:
    rows: dict[str, Row]
    presets: dict[str, Budget]

    @classmethod
    def read(cls) -> "Recipe":
        return from_plain(cls, read_toml(ASSETS / "reproduction.toml"))
