"""The objects that a split has. A false caption names only such objects, so that it sounds as likely as a true one."""

import random
from collections import Counter
from collections.abc import Callable, Sequence

from datagen.core.scene import SceneObject
from datagen.language.description import Phrase

_ADJECTIVES = ("color", "material", "size")  # The easiest to see comes first.
_MIN_UNIQUE = 0.6  # The share of objects that their phrase has to tell from the others of their scene.


class Inventory:
    def __init__(self, scenes: Sequence[Sequence[SceneObject]]) -> None:
        self._whole = Counter(Phrase.of(thing) for objects in scenes for thing in objects)
        varying = [name for name in _ADJECTIVES if len({getattr(each, name) for each in self._whole} - {None}) > 1]
        # All phrases state the same attributes: one that grew only where it had to would hint at what else is there.
        enough = (n for n in range(1, len(varying)) if _unique_share(scenes, ["shape", *varying[:n]]) >= _MIN_UNIQUE)
        count = next(enough, len(varying))
        self.stated, self.unstated = varying[:count], varying[count:]
        self.has_one_shape = len({each.shape for each in self._whole}) == 1
        self._counts: dict[str | None, Counter[Phrase]] = {
            extra: Counter(self.phrase(thing, extra) for objects in scenes for thing in objects)
            for extra in (None, *self.unstated)
        }

    def phrase(self, thing: SceneObject, extra: str | None = None) -> Phrase:
        """The shape, the `stated` attributes, and the attribute `extra`."""
        return Phrase.of(thing, ["shape", *self.stated, *filter(None, [extra])])

    def has(self, phrase: Phrase) -> bool:
        return phrase in self._counts[None]

    def draw(self, accepts: Callable[[Phrase], bool], rng: random.Random, extra: str | None = None) -> Phrase | None:
        """One of the accepted phrases, each as often as the split has it."""
        counts = {phrase: count for phrase, count in self._counts[extra].items() if accepts(phrase)}
        return rng.choices(list(counts), list(counts.values()))[0] if counts else None


def _unique_share(scenes: Sequence[Sequence[SceneObject]], attributes: Sequence[str]) -> float:
    counts = [n for objects in scenes for n in Counter(Phrase.of(each, attributes) for each in objects).values()]
    return counts.count(1) / max(1, sum(counts))
