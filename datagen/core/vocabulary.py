"""The words of a world."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

SPLITS = ("train", "val", "test")
ATTRIBUTES = ("size", "color", "material", "shape")  # In the order of English: "large red metal cube".
PREDICATES = ("left", "right", "front", "behind", "above", "below")
INVERSE = {"left": "right", "right": "left", "front": "behind", "behind": "front", "above": "below", "below": "above"}


@dataclass(frozen=True)
class Vocabulary:
    """The values of each attribute, and the predicates. An attribute without values is never stated."""

    shapes: tuple[str, ...]
    sizes: tuple[str, ...] = ()
    colors: tuple[str, ...] = ()
    materials: tuple[str, ...] = ()
    predicates: tuple[str, ...] = PREDICATES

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
