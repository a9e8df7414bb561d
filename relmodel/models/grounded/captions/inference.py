"""Perception's losses under a batch of captions, and the layouts that it infers for their pictures."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from relmodel.core.devices import fast_precision
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.captions import likelihood
from relmodel.models.grounded.captions.likelihood import mean_over
from relmodel.models.grounded.captions.predicates import PredicateClassifier
from relmodel.models.grounded.captions.targets import NO_PREDICATE, Targets
from relmodel.models.grounded.detections import LEAST_PRESENCE
from relmodel.models.grounded.layouts import VIEW_WIDTH, Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.perception import Perception, augment

_SHIFT = 1 / 16
# In the warm-up, the foreground counts more and p(phrase | cell) is squared. Else, where there are few words, one cell
# that hedges between all objects of a picture is nearly as likely as a cell on each.
_FIRST_WEIGHTS = (3.0, 2.0)
_LEAST_FIT = 0.05  # Below this probability, a phrase's object counts as not found.
_ELEVATION_NOISE = 0.15  # It keeps the classifier from reading more into an elevation than its size.


class PseudoLabels(NamedTuple):
    """What perception and the captions together say of a batch."""

    layouts: Layouts
    named: Tensor  # (pictures, objects): those that the caption names
    agrees: Tensor  # (pictures,): whether all of the caption's objects were found


@dataclass(frozen=True)
class AugmentedPass:
    """Perception's output on shifted and mirrored pictures."""

    presence: Tensor  # (pictures, cells)
    features: Tensor  # (pictures, cells, width)
    shifts: Tensor  # (pictures, 2)
    mirrored: Tensor  # (pictures, 1)

    @classmethod
    def of(
        cls, perception: Perception, images: Tensor, untouched: int, mirror: bool, rng: RandomGenerator
    ) -> "AugmentedPass":
        """The first `untouched` pictures are left as they are, since the painter needs exact places for them."""
        images, rows = perception.resized(images), torch.arange(len(images), device=images.device)[:, None]
        mirrored = (rng.uniform(rows.shape) < 0.5) & (rows >= untouched) & mirror
        moved, shifts = augment(torch.where(mirrored[..., None, None], images.flip(-1), images), rng, _SHIFT)
        moved[:untouched], shifts[:untouched] = images[:untouched], 0
        with fast_precision(images.device):
            presence, features = perception(moved)
        return cls(presence, features, shifts, mirrored)

    def original(self, centers: Tensor) -> Tensor:
        """Where points (pictures, n, 2) of the augmented pictures lie in the original ones."""
        x, y = (centers - self.shifts[:, None]).unbind(-1)
        return torch.stack([torch.where(self.mirrored, 1 - x, x), y], -1)


def cell_losses(
    perception: Perception, seen: AugmentedPass, targets: Targets, foreground: Tensor, is_warming_up: bool
) -> dict[str, Tensor]:
    """The losses that find objects. `foreground` (pictures, 1, cells across, cells across) is a hint at where."""
    hint_weight, sharpness = _FIRST_WEIGHTS if is_warming_up else (1.0, 1.0)
    with fast_precision(seen.features.device):
        cells = perception.cells(seen.features)
    middles = perception.cell_centers(seen.features.device)
    grid = 2 * seen.original(middles)[:, None] - 1
    contrast = functional.grid_sample(foreground, grid, padding_mode="border", align_corners=False).flatten(1)
    log_prior = hint_weight * (contrast + 0.05).log()
    fits = sharpness * likelihood.phrase_fits(perception.log_probabilities(cells.words.float()), targets)
    log_shares = functional.logsigmoid(seen.presence).log_softmax(-1)[:, None]
    agreement = likelihood.vote_agreement(log_shares + fits.detach(), cells.centers * perception.across)
    offsets = ((cells.centers - middles) * perception.across).square().sum(-1)
    return {
        "phrases": -mean_over((log_shares + log_prior[:, None] + fits).logsumexp(-1), targets.named),
        "votes": -0.3 * mean_over(agreement.log(), targets.named),
        "offsets": 0.02 * mean_over(offsets, seen.presence.detach().sigmoid()),
    }


def infer(
    network: GroundedNetwork,
    classifier: PredicateClassifier,
    seen: AugmentedPass,
    targets: Targets,
    count: int,
    rng: RandomGenerator,
) -> tuple[dict[str, Tensor], PseudoLabels]:
    """One step of EM on `count` hypotheses a picture: which of them each caption names, and the losses given that."""
    perception, space = network.perception, network.space
    totals, merged = perception.hypotheses(seen.presence, seen.features, count)
    log_words, log_totals = perception.log_probabilities(merged.words), totals.clamp(min=1e-12).log()
    words, fits = torch.stack([each.argmax(-1) for each in log_words], -1), likelihood.phrase_fits(log_words, targets)
    places = space.locate(seen.original(merged.centers.detach()), merged.rest)
    points = space.standard(places)

    is_related, predicates = targets.predicates != NO_PREDICATE, targets.predicates.clamp(min=0)
    jittered = points + functional.pad(_ELEVATION_NOISE * rng.normal(merged.rest.shape), (2, 0))
    log_scores = classifier(words, jittered)
    log_relations = log_scores.take_along_dim(predicates[:, None, None, None], -1)[..., 0]
    log_relations = log_relations * is_related[:, None, None]
    log_fits = (log_totals.clamp(max=0)[:, None] + fits).detach()
    pairs, ends = likelihood.posterior(log_fits, log_relations.detach(), targets)
    found = (log_fits.take_along_dim(ends[..., None], 2)[..., 0].exp() > _LEAST_FIT) & targets.named
    agrees = (found == targets.named).all(1) & targets.named[:, 0]
    classifier.track(predicates, (pairs * log_relations.exp()).sum((1, 2)), (is_related & agrees).float())

    slots = torch.arange(count, device=totals.device)
    is_end = (ends[..., None] == slots) & found[..., None]
    present = (totals > LEAST_PRESENCE) | is_end.any(1) | (slots == 0)
    log_likelihood = likelihood.relation_log_likelihood(
        log_scores, (pairs * log_relations).sum((1, 2)), present, targets
    )
    losses = {
        "attributes": -0.5 * mean_over(fits.take_along_dim(ends[..., None], 2)[..., 0], found),
        # The phrases' loss fixes only the ratios of presences. This makes an object's add up to 1. It takes the
        # likeliest hypothesis alone, since under the posterior's weights it would raise those on the bare floor too.
        "presence": 0.3 * mean_over(log_totals.take_along_dim(ends, 1).square(), found),
        "predicates": -mean_over(log_likelihood, (is_related | targets.unrelated) & agrees),
        "elevation": mean_over((points[..., 2] - classifier.elevations(words, points, present)).abs(), present),
    }
    stated = (is_end[..., None] * functional.pad(targets.words, (0, 1))[:, :, None]).amax(1)
    layouts = Layouts(
        present=present,
        words=torch.where(stated > 0, stated, words),
        turns=torch.zeros_like(totals),
        extents=torch.ones_like(places),
        places=places.detach(),
        views=totals.new_zeros(len(totals), VIEW_WIDTH),
        projections=space.projection.expand(len(totals), -1, -1),
    )
    return losses, PseudoLabels(layouts, is_end.any(1), agrees)
