"""The likelihood of a caption, summed over where its objects could be. This is multiple-instance learning."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from relmodel.models.grounded.captions.targets import Targets

_VOTERS = 16  # The cells of a phrase that are asked to agree on one centre.
_VOTE_SCALE = 0.5  # In cells.
_SILENCE = 0.1  # The score of naming no relation.
_LEAST_CONTRAST, _FULL_CONTRAST = 0.02, 0.15


class Posterior(NamedTuple):
    """Which hypotheses a statement's two phrases name."""

    pairs: Tensor  # (pictures, hypotheses, hypotheses): the probability of each subject and object
    ends: Tensor  # (pictures, 2): the likeliest subject and object


def phrase_fits(log_probabilities: Sequence[Tensor], targets: Targets) -> Tensor:
    """(pictures, 2, places): the log-probability that each cell or hypothesis is as each phrase says."""
    fits = [
        table.mT.take_along_dim(codes[..., None], 1) * (codes[..., None] > 0)
        for table, codes in zip(log_probabilities, targets.words.unbind(-1), strict=False)
    ]
    return torch.stack(fits).sum(0)


def foreground(images: Tensor, median: Tensor, across: int) -> Tensor:
    """(pictures, 1, across, across), from 0 to 1: how far each cell differs from the median picture, less the tint."""
    difference = images - median
    difference = difference - difference[..., ::4, ::4].flatten(2).median(-1).values[..., None, None]
    contrast = ((difference.abs().amax(1, keepdim=True) - _LEAST_CONTRAST) / _FULL_CONTRAST).clamp(0, 1)
    fine = functional.adaptive_avg_pool2d(contrast, 2 * across)
    return functional.avg_pool2d(fine, 4, 2, 1)


def vote_agreement(log_weights: Tensor, votes: Tensor) -> Tensor:
    """(pictures, 2), from 0 to 1: how well two of a phrase's cells, drawn by `log_weights` (pictures, 2, cells), agree
    on its centre. `votes` is (pictures, cells, 2), in units of a cell."""
    strongest, voters = log_weights.topk(min(_VOTERS, votes.shape[1]))
    shares, centers = strongest.softmax(-1), votes[:, None].take_along_dim(voters[..., None], 2)
    distances = (centers[..., None, :] - centers[..., None, :, :]).square().sum(-1)
    return (shares[..., None] * shares[..., None, :] / (1 + distances / _VOTE_SCALE**2)).sum((-1, -2))


def posterior(log_fits: Tensor, log_relations: Tensor, targets: Targets) -> Posterior:
    """`log_fits` is (pictures, 2, hypotheses), presence included. `log_relations` (pictures, hypotheses, hypotheses) is
    the log-probability of the stated predicate. A statement about one object is a pair of it with itself."""
    count = log_fits.shape[-1]
    same = torch.eye(count, dtype=torch.bool, device=log_fits.device)
    has_object = targets.named[:, 1, None, None]
    terms = log_fits[:, 0, :, None] + has_object * (log_fits[:, 1, None] + log_relations)
    pairs = terms.masked_fill(same == has_object, -1e4).flatten(1).softmax(1)
    best = pairs.argmax(1)
    return Posterior(pairs.view_as(terms), torch.stack([best // count, best % count], 1))


def relation_log_likelihood(log_scores: Tensor, log_named: Tensor, present: Tensor, targets: Targets) -> Tensor:
    """(pictures,): the log-probability that a caption names the relation that it does, or none if it does not.

    `log_scores` is (pictures, subjects, objects, predicates), and `log_named` (pictures,) is that of the named one.
    """
    others = ~torch.eye(present.shape[1], dtype=torch.bool, device=present.device)
    totals = (log_scores.exp().sum(-1) * (present[:, :, None] & present[:, None] & others)).sum((1, 2))
    return torch.where(targets.unrelated, math.log(_SILENCE), log_named) - (_SILENCE + totals).log()


def mean_over(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum() / chosen.sum().clamp(min=1)
