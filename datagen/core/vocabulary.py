"""The words of a world."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from datagen.core.predicates import BUILT_IN, Predicate, default_predicate

SPLITS = ("train", "val", "test")
ATTRIBUTES = ("size", "color", "material", "shape")  # In the order of English: "large red metal cube".
PREDICATES = tuple(BUILT_IN)


@dataclass(frozen=True)
class Vocabulary:
    """The values of each attribute, and the predicates. An attribute without values is never stated."""

    shapes: tuple[str, ...]
    sizes: tuple[str, ...] = ()
    colors: tuple[str, ...] = ()
    materials: tuple[str, ...] = ()
    predicates: tuple[str, ...] = PREDICATES
    records: tuple[Predicate, ...] = ()  # One for each of `predicates`. Those that are not given get their default.

    def __post_init__(self) -> None:
        given = {each.name: each for each in self.records}
        records = tuple(given.get(name) or default_predicate(name) for name in self.predicates)
        object.__setattr__(self, "records", records)

    def predicate(self, name: str) -> Predicate:
        return self.records[self.predicates.index(name)]

    def inverse(self, name: str) -> str | None:
        """The predicate that says the same with its ends swapped, if the vocabulary has one. It may be `name`."""
        inverse = self.predicate(name).inverse
        return inverse if inverse in self.predicates else None

    def opposites(self, name: str) -> tuple[str, ...]:
        """The vocabulary's predicates that are false of a pair whenever `name` is true of it."""
        return tuple(other for other in self.predicate(name).excludes if other in self.predicates)

    @property
    def mirror_images(self) -> dict[str, str] | None:
        """What each predicate becomes in a mirrored picture, or None if that is unknown for any of them."""
        images = {
            each.name: each.mirrored for each in self.records if each.mirrored and each.mirrored in self.predicates
        }
        return images if len(images) == len(self.predicates) else None

    def values(self, attribute: str) -> tuple[str, ...]:
        return getattr(self, f"{attribute}s")

    def lacks(self, needed: "Vocabulary", attributes: Sequence[str] = ATTRIBUTES) -> str:
        """The first few predicates and values of `attributes` that only `needed` has, ready for a message."""
        kinds = (*attributes, "predicate")
        unknown = [word for kind in kinds for word in needed.values(kind) if word not in self.values(kind)]
        return ", ".join(map(repr, unknown[:5]))


CLEVR_WORDS = Vocabulary(
    ("cube", "sphere", "cylinder"),
    ("small", "large"),
    ("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"),
    ("rubber", "metal"),
)


def tidy(text: str) -> str:
    """A label from a foreign file, in lower case, with single spaces and in one Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())
