"""The energy of a description in one picture: a sum over assignments of object hypotheses to its phrases."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from datagen.language.description import Description, Phrase

IMPOSSIBLE = 1e3  # The energy of giving one object to two phrases.


class Grounding(NamedTuple):
    """Which objects of a picture a description is about."""

    description: Description  # One alternative.
    assigned: list[int]  # The hypothesis of each phrase.
    energies: list[float]  # Of each statement.


class Hypotheses:
    """The objects that a picture may hold. A subclass says how well each fits a phrase, and each pair a relation."""

    beam_width = 64

    def fits(self, phrase: Phrase) -> np.ndarray:
        """(hypotheses,): the log-probability that each is there and is as the phrase says. At least one is finite."""
        raise NotImplementedError

    def relation_energies(self, predicate: str, negated: bool) -> np.ndarray:
        """(subjects, objects): -log p, or -log(1 - p) for a relation that is denied."""
        raise NotImplementedError

    def same_object(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Whether two hypotheses cannot both be assigned, for arrays of their indices that broadcast."""
        return one == other

    def energy(self, description: Description) -> float:
        """For "or", it is -log of the sum of exp(-energy) over the alternatives."""
        return float(-np.logaddexp.reduce([-self._search(each)[0] for each in description.alternatives]))

    def ground(self, description: Description) -> Grounding:
        """The alternative of the lowest energy, under its likeliest assignment."""
        _, assigned, chosen = min(
            ((*self._search(each), each) for each in description.alternatives), key=lambda x: x[0]
        )
        energies = []
        for a, predicate, b, negated in chosen.statements:
            energy = -self.fits(chosen.phrases[a])[assigned[a]]
            if predicate and b is not None:
                energy -= self.fits(chosen.phrases[b])[assigned[b]]
                energy += self.relation_energies(predicate, negated)[assigned[a], assigned[b]]
            energies.append(float(energy))
        return Grounding(chosen, assigned, energies)

    def _search(self, description: Description) -> tuple[float, list[int]]:
        """The energy of a description without a choice, and the likeliest hypothesis for each phrase.

        The energy is -log of the sum, over assignments of different hypotheses to the phrases, of the product over
        statements of p_subject(i) * exp(-relation energy(i, j)) * p_object(j). Where each phrase fits one object, that
        is the sum of the statements' energies. Beam search finds the assignments that carry the sum.
        """
        statements = list(dict.fromkeys(description.statements))
        mentions = Counter(end for a, _, b, _ in statements for end in (a, b))
        scores, assigned = np.zeros(1), np.zeros((1, 0), int)
        for index, phrase in enumerate(description.phrases):
            fits = self.fits(phrase)
            (options,) = (fits != -np.inf).nonzero()
            grown = scores[:, None] + mentions[index] * fits[options]
            if index:
                grown -= IMPOSSIBLE * self.same_object(assigned.T[:, :, None], options).any(0)
            for a, predicate, b, negated in statements:
                if predicate and b is not None and max(a, b) == index:
                    table = self.relation_energies(predicate, negated)
                    grown -= (table[assigned[:, a]] if b == index else table.T[assigned[:, b]])[:, options]
            kept = np.argpartition(-grown, min(self.beam_width, grown.size) - 1, axis=None)[: self.beam_width]
            rows, columns = np.divmod(kept, len(options))
            scores, assigned = grown[rows, columns], np.column_stack([assigned[rows], options[columns]])
        return float(-grown.max() - np.log(np.exp(grown - grown.max()).sum())), assigned[scores.argmax()].tolist()
