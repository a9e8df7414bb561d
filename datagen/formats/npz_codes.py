"""The numbers in the `labels` of the paper's .npz files. The code after a field's last word is "none"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import ATTRIBUTES, CLEVR_WORDS, Vocabulary

_FIELDS = ("shape", "size", "color", "material")
_PREDICATES = ("left", "right", "front", "behind", "below", "above")
_ABSENT_SLOT = 2
_FURNITURE = Vocabulary(
    ("sofa", "coffee table", "bottom cabinet", "stool"),
    ("large",),
    ("blue", "gray", "red", "maple", "garden walnut"),
    ("fabric", "leather", "wood"),
    _PREDICATES[:4],
)

CodedStatement = tuple[SceneObject, str | None, SceneObject | None]


@dataclass(frozen=True)
class Codes:
    """Eleven numbers: shape, size, colour, material and slot of the subject, the same of the object, the predicate."""

    vocabulary: Vocabulary
    width: int = 11

    def encode(self, subject: SceneObject, predicate: str | None, other: SceneObject | None) -> list[int]:
        ends = [(subject, 0), (other, 1) if other else (SceneObject(), _ABSENT_SLOT)]
        numbers = [
            number
            for thing, slot in ends
            for number in (*(_code(self.vocabulary.values(name), getattr(thing, name)) for name in _FIELDS), slot)
        ]
        return [*numbers, _code(_PREDICATES, predicate)]

    def decode(self, numbers: Sequence[int]) -> CodedStatement:
        return self._checked(self._object(numbers[:4]), _word(_PREDICATES, numbers[10]), self._object(numbers[5:9]))

    def covers_objects(self, vocabulary: Vocabulary) -> bool:
        return all(set(vocabulary.values(name)) <= set(self.vocabulary.values(name)) for name in ATTRIBUTES)

    def predicates_without_code(self, vocabulary: Vocabulary) -> list[str]:
        return [name for name in vocabulary.predicates if name not in self.vocabulary.predicates]

    def decodes_fully(self, rows: np.ndarray) -> bool:
        """Whether under these codes each row states all attributes of one object, or of two with a relation."""
        try:
            stated = [self.decode(row) for row in rows.tolist()]
        except ValueError:
            return False
        things = [thing for subject, _, other in stated for thing in (subject, other) if thing]
        return all(getattr(thing, name) for thing in things for name in _FIELDS if self.vocabulary.values(name))

    def _object(self, numbers: Sequence[int]) -> SceneObject:
        shape, size, color, material = map(_word, map(self.vocabulary.values, _FIELDS), numbers)
        return SceneObject(shape, size, color, material)

    def _checked(self, subject: SceneObject, predicate: str | None, other: SceneObject) -> CodedStatement:
        alone = other == SceneObject()
        if (
            subject == SceneObject()
            or alone != (predicate is None)
            or predicate not in (None, *self.vocabulary.predicates)
        ):
            raise ValueError("These codes are no statement.")
        return subject, predicate, None if alone else other


class TowerCodes(Codes):
    """Three numbers: colour, predicate, colour."""

    def encode(self, subject: SceneObject, predicate: str | None, other: SceneObject | None) -> list[int]:
        first, second = (_code(self.vocabulary.colors, thing.color) for thing in (subject, other or SceneObject()))
        return [first, _code(_PREDICATES[4:], predicate), second]

    def decode(self, numbers: Sequence[int]) -> CodedStatement:
        colors = (_word(self.vocabulary.colors, code) for code in numbers[::2])
        subject, other = (SceneObject(shape=color and "cube", color=color) for color in colors)
        return self._checked(subject, _word(_PREDICATES[4:], numbers[1]), other)


CODES = {
    "blocks": TowerCodes(Vocabulary(("cube",), (), ("red", "green", "blue", "yellow"), (), ("above", "below")), 3),
    "clevr": Codes(CLEVR_WORDS),
    "igibson": Codes(_FURNITURE),
}


def scene_of(
    statements: Sequence[CodedStatement], vocabulary: Vocabulary
) -> tuple[tuple[SceneObject, ...], tuple[Relation, ...]]:
    """Equal attributes mean one object, except at the two ends of one relation. Inverses follow what is stated."""
    numbered: dict[tuple[SceneObject, bool], int] = {}
    relations = []
    for subject, predicate, other in statements:
        first = numbered.setdefault((subject, False), len(numbered))
        if predicate and other:
            relations.append(Relation(first, predicate, numbered.setdefault((other, other == subject), len(numbered))))
    relations += [Relation(b, inverse, a) for a, name, b in relations if (inverse := vocabulary.inverse(name))]
    return tuple(thing for thing, _ in numbered), tuple(dict.fromkeys(relations))


def _code(words: tuple[str, ...], word: str | None) -> int:
    return (*words, None).index(word)


def _word(words: tuple[str, ...], code: int) -> str | None:
    if not 0 <= code <= len(words):
        raise ValueError(f"No word has the code {code}.")
    return (*words, None)[code]
