"""Which objects of a picture the words of an edit are about."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from datagen.core.errors import RelcError, require
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Description, Phrase
from relmodel.core.edits import ObjectEdit, edit_log
from relmodel.core.grounding import Grounding, Hypotheses
from relmodel.models.grounded.detections import Detections

_ADDING_ENERGY = 4.0  # A phrase that fits nothing better than this gets a new object.
_MOVING_ENERGY = 0.25  # The most that a false relation counts for, since a move mends it.
_LIKELY, _POSSIBLE = math.log(0.5), math.log(0.05)
_FAINT_PRESENCE, _APART = 0.15, 0.08  # A fainter hypothesis, or one this near a likelier one, is never an object.


class Inventory(Hypotheses):
    """A picture's hypotheses as they are after --remove and --change, and one more, which stands for a new object."""

    def __init__(self, detections: Detections, vocabulary: Vocabulary, edits: Sequence[ObjectEdit]) -> None:
        self.detections, self._vocabulary = detections, vocabulary
        self.new = len(detections.log_presence)
        self._centers = detections.network.space.frames(detections.layout).centers[0].cpu().numpy()
        gaps = np.linalg.norm(self._centers[:, None] - self._centers, axis=-1)
        is_alone = ~np.tril(gaps < _APART, -1).any(1) & (detections.log_presence > math.log(_FAINT_PRESENCE))
        self._candidates = sorted({*detections.objects, *np.flatnonzero(is_alone).tolist()})
        self.targets: dict[int, Phrase | None] = {}  # None: it is removed.
        for edit in edits:
            for index in self._named_by(edit):
                twice = f"{edit.option}: the {self.phrase(index)} is named twice. Remove or change it once."
                require(index not in self.targets, twice)
                self.targets[index] = edit.target

    def phrase(self, index: int) -> Phrase:
        """All that perception says of a hypothesis."""
        codes = self.detections.layout.words[0, index].tolist()
        return Phrase(
            *((None, *self._vocabulary.values(name))[code] for name, code in zip(ATTRIBUTES, codes, strict=False))
        )

    def fits(self, phrase: Phrase) -> np.ndarray:
        fits = np.full(self.new + 1, -np.inf)
        for index in self._candidates:
            target = self.targets.get(index, Phrase())
            if target is not None and phrase.agrees_with(target):
                unchanged = Phrase(
                    *(None if changed else stated for stated, changed in zip(phrase, target, strict=True))
                )
                fits[index] = self.detections.fits(unchanged)[index]
        fits[self.new] = -_ADDING_ENERGY
        return fits

    def relation_energies(self, predicate: str, negated: bool) -> np.ndarray:
        energies = self.detections.relation_energies(predicate, negated).clip(max=_MOVING_ENERGY)
        return np.pad(energies, (0, 1), constant_values=_MOVING_ENERGY)

    def same_object(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return (one == other) & (one != self.new)

    def note_additions(self, grounding: Grounding) -> None:
        for phrase, index in zip(grounding.description.phrases, grounding.assigned, strict=True):
            if index == self.new:
                has_one = self.fits(phrase)[: self.new].max(initial=-np.inf) > -_ADDING_ENERGY
                lacking = f"no other {phrase}" if has_one else f"no {phrase}"
                edit_log.warning("The model finds %s in the picture, and adds one. %s", lacking, self._nearest(phrase))

    def _named_by(self, edit: ObjectEdit) -> list[int]:
        fitting = self._fitting(edit.meaning, _LIKELY) or self._fitting(edit.meaning, _POSSIBLE)
        if not fitting:
            nearest = self._nearest(edit.meaning.phrases[0])
            raise RelcError(f"{edit.option}: the model finds nothing in the picture that fits {edit.text!r}. {nearest}")
        require(
            edit.is_plural or len(fitting) == 1,
            f"{edit.option}: {edit.text!r} fits {len(fitting)} objects: {', '.join(map(self._located, fitting))}. "
            "Add an attribute or a relation to another object, or say 'every' for all of them.",
        )
        return fitting

    def _fitting(self, meaning: Description, least_fit: float) -> list[int]:
        """The hypotheses that can be its first object, with each of its relations likelier than not."""
        options = [
            [i for i in self._candidates if self.detections.fits(each)[i] > least_fit] for each in meaning.phrases
        ]
        relations = [
            (a, b, self.detections.relation_energies(predicate, negated) < -_LIKELY)
            for a, predicate, b, negated in meaning.statements
            if predicate and b is not None
        ]
        fitting = {
            chosen[0]
            for chosen in itertools.product(*options)
            if len(set(chosen)) == len(chosen) and all(holds[chosen[a], chosen[b]] for a, b, holds in relations)
        }
        return sorted(fitting, key=lambda index: self._centers[index, 0])

    def _nearest(self, phrase: Phrase) -> str:
        """A sentence that names the object with most of the phrase's attributes. The shape counts most."""

        def likeness(index: int) -> tuple[int, bool, float]:
            seen = self._after_change(index)
            shared = sum(stated == own for stated, own in zip(phrase, seen, strict=True) if stated)
            return shared, phrase.shape == seen.shape, self.detections.fits(phrase)[index]

        staying = [index for index in self.detections.objects if self.targets.get(index, Phrase()) is not None]
        if not staying:
            return "It finds no object at all."
        return f"The nearest one that is there is {self._located(max(staying, key=likeness))}."

    def _after_change(self, index: int) -> Phrase:
        return (self.targets.get(index) or Phrase()).merged(self.phrase(index))

    def _located(self, index: int) -> str:
        return "the {} at ({:.2f}, {:.2f})".format(self._after_change(index), *self._centers[index])
