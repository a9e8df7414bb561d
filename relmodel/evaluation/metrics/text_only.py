"""A model that sees only the text of probes, to show whether the text gives their answers away."""

import functools
import itertools
from collections.abc import Hashable, Sequence

import numpy as np
from scipy import optimize, sparse

from datagen.language.description import Description
from datagen.probes.contrasts import YES_NO
from datagen.probes.probe_set import Probe

_FOLDS, _MAX_ITERATIONS = 5, 40
_WEIGHT_DECAY = 10.0


def text_only_credits(probes: Sequence[Probe], scenes: Sequence[int]) -> np.ndarray:
    """(probes,): 1 where a classifier that trained on the other scenes is right. A tie shares the credit.

    It is a multinomial logistic regression on each choice's place, word n-grams and ordered pairs of words, with
    five-fold cross-validation. All probes of one scene are in one fold.
    """
    features, counts = _features(probes), np.array([len(probe.captions) for probe in probes])
    answers = np.array([probe.answer for probe in probes])
    folds, credits = np.unique(scenes, return_inverse=True)[1] % _FOLDS, 1 / counts
    for fold in np.unique(folds):
        held_out = folds == fold
        if held_out.all():
            break
        weights = _fit(features[np.repeat(~held_out, counts)], counts[~held_out], answers[~held_out])
        logits = _by_probe(features[np.repeat(held_out, counts)] @ weights, counts[held_out])
        is_best = logits > logits.max(1, keepdims=True) - 1e-9
        credits[held_out] = is_best[np.arange(len(logits)), answers[held_out]] / is_best.sum(1)
    return credits


def _fit(features: sparse.csr_array, counts: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The weights (features,). `features` has a row for each choice, and `counts` the choices of each probe."""
    right, transposed = counts.cumsum() - counts + answers, features.T

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ weights
        log_probabilities = logits - np.repeat(np.logaddexp.reduce(_by_probe(logits, counts), 1), counts)
        errors = np.exp(log_probabilities)
        errors[right] -= 1
        loss = _WEIGHT_DECAY * weights @ weights / 2 - log_probabilities[right].sum()
        return loss, transposed @ errors + _WEIGHT_DECAY * weights

    start, options = np.zeros(features.shape[1]), {"maxiter": _MAX_ITERATIONS, "ftol": 1e-5}
    return optimize.minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options).x


def _by_probe(logits: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(probes, most choices), with -inf where a probe has fewer."""
    table = np.full((len(counts), counts.max()), -np.inf)
    table[np.arange(counts.max()) < counts[:, None]] = logits
    return table


def _features(probes: Sequence[Probe]) -> sparse.csr_array:
    """(choices, features), of ones and zeros."""
    columns: dict[Hashable, int] = {}

    @functools.cache
    def columns_of(claim: Description | str) -> list[int]:
        words = ["<start>", *str(claim).replace(",", "").split(), "<end>"]
        ngrams = [" ".join(words[first : first + n]) for n in (1, 2, 3) for first in range(len(words) - n + 1)]
        found = dict.fromkeys([len(words), *ngrams, *itertools.combinations(words[1:-1], 2)])
        return [columns.setdefault(each, len(columns)) for each in found]

    rows = [
        [*columns_of(claim), columns.setdefault(("place", place), len(columns))]
        for probe in probes
        for place, claim in enumerate(_claims(probe))
    ]
    indices, starts = np.fromiter(itertools.chain(*rows), int), np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(indices)), indices, starts), (len(rows), len(columns)))


def _claims(probe: Probe) -> Sequence[Description | str]:
    """What each choice claims. A yes-or-no question does not show its second caption."""
    return (probe.captions[0], "") if probe.kind == YES_NO else probe.captions
