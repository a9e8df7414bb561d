"""Estimates with their 95% intervals."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

Estimate = dict[str, Any]
"""`value`, `low`, `high` and `n`, and any further keys of a row of results."""

_Z = statistics.NormalDist().inv_cdf(0.975)
_RESAMPLES = 1000


def estimate(value: float | None, n: int, low: float | None = None, high: float | None = None) -> Estimate:
    return {"value": value, "low": low, "high": high, "n": n}


def not_measured(reason: str) -> Estimate:
    return estimate(None, 0) | {"reason": reason}


def rate(hits: Sequence[bool], samples: float = 1) -> Estimate:
    """The share of hits, with its Wilson interval.

    With several `samples` of each description, the interval counts descriptions, since their samples are correlated.
    """
    if not hits:
        return estimate(None, 0)
    share = sum(hits) / len(hits)
    low, high = _wilson(share, len(hits) / samples)
    return estimate(share, len(hits), low, high)


def mean(values: Sequence[float], most: float = float("inf")) -> Estimate:
    """The mean of values that are not negative, with Student's interval, which ends at `most`.

    If all values are equal, the interval allows for unseen cases that are 0, or higher by 1.
    """
    if len(values) < 2:
        return estimate(float(values[0]) if values else None, len(values))
    middle, deviation = statistics.fmean(values), statistics.stdev(values)
    reach = float(stats.t.ppf(0.975, len(values) - 1)) * deviation / len(values) ** 0.5
    low, high = (middle - reach, middle + reach) if deviation else _unseen(middle, len(values), middle + 1)
    return estimate(middle, len(values), max(0.0, low), max(middle, min(most, high)))


def mean_share(shares: Sequence[float], samples: int = 1) -> Estimate:
    """The mean of values from 0 to 1, with Student's interval over descriptions, each of which has `samples` values."""
    if not shares:
        return estimate(None, 0)
    by_description = np.reshape(shares, (-1, samples)).mean(1).tolist()
    student = mean(by_description, most=1) if len(set(by_description)) > 1 else {}
    value = statistics.fmean(shares)
    low, high = _unseen(value, len(by_description), 1)
    return estimate(value, len(shares), min(low, student.get("low", low)), max(high, student.get("high", high)))


def ratio(right: np.ndarray, asked: np.ndarray) -> Estimate:
    """sum(right) / sum(asked) for arrays (scenes,), or for (scenes, columns) the mean of each column's ratio.

    A column in which nothing was asked counts as 0. What one scene holds is correlated, so the interval is a
    percentile bootstrap over scenes.
    """
    right, asked = (each.reshape(len(each), -1).astype(float) for each in (right, asked))
    if not asked.any():
        return estimate(None, 0)
    count, is_present = len(asked), asked.any(0)
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    ratios, totals = right.sum(0)[is_present] / asked.sum(0)[is_present], weights @ asked[:, is_present]
    # A resample that lacks a column says nothing about it.
    resampled = np.where(totals > 0, weights @ right[:, is_present] / totals.clip(1), ratios)
    low, high = np.quantile(resampled.sum(1) / len(is_present), [0.025, 0.975]).tolist()
    value = float(ratios.sum() / len(is_present))
    unseen_low, unseen_high = _unseen(value, int(asked.any(1).sum()), float(is_present.mean()))
    return estimate(value, int(asked.sum()), min(low, unseen_low), min(1.0, max(high, unseen_high)))


def _wilson(share: float, trials: float) -> tuple[float, float]:
    """It takes fractions of a trial, which `scipy.stats.binomtest` does not."""
    weight = _Z**2 / trials
    middle = (share + weight / 2) / (1 + weight)
    reach = _Z * (share * (1 - share) / trials + weight / trials / 4) ** 0.5 / (1 + weight)
    return 0.0 if share == 0 else middle - reach, 1.0 if share == 1 else middle + reach


def _unseen(value: float, count: int, highest: float) -> tuple[float, float]:
    """The narrowest interval that `count` scenes can support.

    A kind of scene that none of them showed may still make up Wilson's upper bound for 0 of `count`, and score
    anything from 0 to `highest`. Student's interval and the bootstrap miss that, and shrink to a point at 0 and 100%.
    """
    unseen = _wilson(0, count)[1]
    return value * (1 - unseen), value + (highest - value) * unseen
