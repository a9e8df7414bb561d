"""The objects that perception finds in one picture, and the energy of statements about them."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from datagen.language.description import Phrase
from relmodel.core.grounding import Hypotheses
from relmodel.models.grounded.energies import SIGMA_SCORING
from relmodel.models.grounded.layouts import VIEW_WIDTH, Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.perception import TURN_BINS, CellOutputs
from relmodel.models.grounded.spaces import PositionSpace
from relmodel.models.grounded.support import stacked_places

LEAST_PRESENCE = 0.4  # From this probability on, a hypothesis counts as an object.
_HYPOTHESES = 24
_MOST_PRESENCE = 0.999


@dataclass(frozen=True)
class Detections(Hypotheses):
    """Hypotheses, the likeliest first. Cells that point at the same centre are one, so no object pairs with itself."""

    network: GroundedNetwork
    layout: Layouts  # One scene, with the likeliest words.
    log_presence: np.ndarray  # (hypotheses,)
    log_words: list[np.ndarray]  # For each of `WORDS`, (hypotheses, codes).
    logits: np.ndarray  # (hypotheses, hypotheses, predicates)
    _fits: dict[Phrase, np.ndarray] = field(default_factory=dict)  # Many candidates share their phrases.
    _relation_energies: dict[tuple[str, bool], np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, network: GroundedNetwork, image: Tensor, widening: float = 1.0) -> "Detections":
        """`image` is (1, 3, side, side), at the painter's size. Before it was stretched to that, its width over its
        height was `widening` times that of the training pictures.
        """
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
        places = layout.places[0]
        if perception.reads_any_camera and isinstance(space, PositionSpace):
            is_object = totals > LEAST_PRESENCE
            places = stacked_places(places, layout, is_object)
            layout = replace(layout, places=places[None])
            if widening != 1:
                widened = 0.5 + (merged.centers - 0.5) * totals.new_tensor([widening, 1])
                places = stacked_places(space.locate(widened, merged.rest), layout, is_object)
        everyone = torch.arange(count, device=totals.device)
        pairs = torch.cartesian_prod(everyone, everyone).T
        sigma = totals.new_full((pairs.shape[1], 1), 2 * SIGMA_SCORING)
        logits = network.relations(network.relations.looks(layout), space.standard(places), pairs, sigma)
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


def _precise(values: Tensor) -> np.ndarray:
    """In float64, so that close candidates do not tie; and so on the CPU, since MPS has no float64."""
    return values.cpu().double().numpy()
