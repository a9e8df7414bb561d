"""The objects that perception finds in one picture, and the energy of statements about them."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from datagen.language.description import Description, Phrase
from relmodel.models.grounded.energies import SIGMA_SCORING
from relmodel.models.grounded.layouts import VIEW_WIDTH, Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.perception import TURN_BINS, CellOutputs

LEAST_PRESENCE = 0.4  # From this probability on, a hypothesis counts as an object.
_HYPOTHESES, _BEAM = 24, 64
_IMPOSSIBLE = 1e3  # The energy of giving one hypothesis to two phrases.
_MOST_PRESENCE = 0.999


class Grounding(NamedTuple):
    """Which objects of a picture a description is about."""

    description: Description  # One alternative.
    assigned: list[int]  # The hypothesis of each phrase.
    energies: list[float]  # Of each statement.


@dataclass(frozen=True)
class Detections:
    """Hypotheses, the likeliest first. Cells that point at the same centre are one, so no object pairs with itself."""

    network: GroundedNetwork
    layout: Layouts  # One scene, with the likeliest words.
    log_presence: np.ndarray  # (hypotheses,)
    log_words: list[np.ndarray]  # For each of `WORDS`, (hypotheses, codes).
    logits: np.ndarray  # (hypotheses, hypotheses, predicates)
    _fits: dict[Phrase, np.ndarray] = field(default_factory=dict)  # Many candidates share their phrases.
    _relation_energies: dict[tuple[str, bool], np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, network: GroundedNetwork, image: Tensor) -> "Detections":
        """`image` is (1, 3, side, side), at the painter's size."""
        perception, space = network.perception, network.space
        presence, features = perception(perception.resized(image))
        totals, merged = perception.hypotheses(presence, features, _HYPOTHESES)
        count = int((totals > 0).sum())
        totals, merged = totals[0, :count], CellOutputs(*(part[0, :count] for part in merged))
        log_words = perception.log_probabilities(merged.words)
        layout = Layouts(
            present=torch.ones_like(totals, dtype=torch.bool),
            words=torch.stack([each.argmax(-1) for each in log_words], -1),
            turns=merged.turns.argmax(-1) * math.tau / TURN_BINS,
            extents=merged.log_extents.exp(),
            places=space.locate(merged.centers, merged.rest),
            views=totals.new_zeros(VIEW_WIDTH),
            projections=space.projection,
            centers=merged.centers,
        )[None]
        if network.encoder:
            layout = network.encoder(image, layout, space)
        everyone = torch.arange(count, device=totals.device)
        pairs = torch.cartesian_prod(everyone, everyone).T
        sigma = totals.new_full((pairs.shape[1], 1), 2 * SIGMA_SCORING)
        logits = network.relations(network.relations.looks(layout), space.standard(layout.places[0]), pairs, sigma)
        log_presence, logits = totals.clamp(max=_MOST_PRESENCE).log(), logits.unflatten(0, (count, -1))
        return cls(network, layout, _precise(log_presence), list(map(_precise, log_words)), _precise(logits))

    @property
    def objects(self) -> list[int]:
        """The hypotheses that count as objects."""
        return np.flatnonzero(np.exp(self.log_presence) > LEAST_PRESENCE).tolist()

    def fits(self, phrase: Phrase) -> np.ndarray:
        """(hypotheses,): the log-probability that each is there and is as the phrase says."""
        if phrase not in self._fits:
            stated = zip(self.log_words, self.network.prior.codes(phrase), strict=False)
            self._fits[phrase] = sum((table[:, code] for table, code in stated if code), self.log_presence)
        return self._fits[phrase]

    def relation_energies(self, predicate: str, negated: bool) -> np.ndarray:
        """(subjects, objects): -log p, or -log(1 - p) for a relation that is denied."""
        if (predicate, negated) not in self._relation_energies:
            logits = self.logits[..., self.network.predicates[predicate]]
            self._relation_energies[predicate, negated] = np.logaddexp(0, logits if negated else -logits)
        return self._relation_energies[predicate, negated]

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
            grown = scores[:, None] + mentions[index] * self.fits(phrase)
            grown[np.arange(len(grown))[:, None], assigned] -= _IMPOSSIBLE
            for a, predicate, b, negated in statements:
                if predicate and b is not None and max(a, b) == index:
                    table = self.relation_energies(predicate, negated)
                    grown -= table[assigned[:, a]] if b == index else table.T[assigned[:, b]]
            kept = np.argpartition(-grown, min(_BEAM, grown.size) - 1, axis=None)[:_BEAM]
            rows, columns = np.divmod(kept, grown.shape[1])
            scores, assigned = grown[rows, columns], np.column_stack([assigned[rows], columns])
        return float(-grown.max() - np.log(np.exp(grown - grown.max()).sum())), assigned[scores.argmax()].tolist()


def _precise(values: Tensor) -> np.ndarray:
    """In float64, so that close candidates do not tie; and so on the CPU, since MPS has no float64."""
    return values.cpu().double().numpy()
