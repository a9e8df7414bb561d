"""The objects that perception finds in one picture, and the energy of statements about them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from datagen.language.description import Clause, Phrase
from relmodel.models.grounded.energies import SEEING_NOISE, relation_energy
from relmodel.models.grounded.layouts import VIEW_WIDTH, Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.perception import TURN_BINS, Cells

_CELLS, _HYPOTHESES = 96, 24  # The others have too little presence to change an energy.
_SAME_OBJECT = 0.8  # Cells between two that speak of one object.
_MOST_PRESENCE = 0.999


class Finding(NamedTuple):
    """A statement's energy, and the hypotheses that carry most of it."""

    energy: float
    subject: int
    object: int | None


@dataclass(frozen=True)
class Sighting:
    """Hypotheses, the likeliest first. Cells that point at the same centre are one, so no object pairs with itself."""

    network: GroundedNetwork
    layout: Layouts  # One scene, with the likeliest words.
    log_presence: Tensor  # (hypotheses,)
    log_words: list[Tensor]  # For each of `WORDS`, (hypotheses, codes).
    logits: Tensor  # (hypotheses, hypotheses, predicates)

    @classmethod
    def of(cls, network: GroundedNetwork, presence: Tensor, features: Tensor) -> "Sighting":
        """From what perception makes of one picture."""
        perception, space = network.perception, network.repertoire.space
        strongest, indices = presence.topk(min(_CELLS, len(presence)))
        cells = perception.cells(features[indices], indices)
        weights = _groups(cells.centers * perception.across) * strongest.clamp(min=-30).sigmoid()
        totals, order = weights.sum(1).sort(descending=True, stable=True)
        totals, order = totals[:_HYPOTHESES], order[:_HYPOTHESES]
        merged = Cells(*(weights[order] / totals[:, None] @ part for part in cells))

        log_words = [logits.log_softmax(-1) for logits in merged.words.split(perception.word_counts, -1)]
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
        everyone = torch.arange(len(totals), device=totals.device)
        pairs = torch.cartesian_prod(everyone, everyone).T
        noise = totals.new_full((pairs.shape[1], 1), 2 * SEEING_NOISE)
        logits = network.relations(network.relations.looks(layout), space.standard(layout.places[0]), pairs, noise)
        return cls(
            network, layout, totals.clamp(max=_MOST_PRESENCE).log(), log_words, logits.unflatten(0, (len(totals), -1))
        )

    def fits(self, phrase: Phrase) -> Tensor:
        """For each hypothesis, the log of the chance that it is there and is as the phrase says."""
        stated = zip(self.log_words, self.network.repertoire.codes(phrase), strict=False)
        return sum((chances[:, code] for chances, code in stated if code), self.log_presence).double()

    def relation_energies(self, predicate: str, negated: bool) -> Tensor:
        """(subjects, objects). A hypothesis has no relation to itself."""
        logits = self.logits[..., self.network.predicates[predicate]].double()
        return relation_energy(logits, logits.new_tensor(negated, dtype=torch.bool)).fill_diagonal_(1e3)

    def finding(self, clause: Clause) -> Finding:
        """-log of the sum, over hypotheses i and j, of p_subject(i) * exp(-relation energy(i, j)) * p_object(j)."""
        terms = self.fits(clause.subject)
        if clause.predicate is None or clause.object is None:
            return Finding(-terms.logsumexp(0).item(), int(terms.argmax()), None)
        terms = terms[:, None] - self.relation_energies(clause.predicate, clause.negated) + self.fits(clause.object)
        return Finding(-terms.logsumexp((0, 1)).item(), *divmod(int(terms.argmax()), len(terms)))

    def energies(self, descriptions: Sequence[Sequence[Clause]]) -> list[float]:
        """Each description's sum, in which a repeated statement counts once."""
        known = {clause: self.finding(clause).energy for clause in {each for row in descriptions for each in row}}
        return [math.fsum(known[clause] for clause in set(row)) for row in descriptions]


def _groups(centers: Tensor) -> Tensor:
    """(groups, cells). Cells come strongest first, and each joins the first leader that it agrees with."""
    agree = ((centers[:, None] - centers).norm(dim=-1) < _SAME_OBJECT).cpu().numpy()
    free, groups = agree[0] | True, []
    for leader, followers in enumerate(agree):
        if free[leader]:
            groups.append(torch.from_numpy(followers & free))
            free = free & ~followers
    return torch.stack(groups).to(centers.device)
