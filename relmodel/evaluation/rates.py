"""Figures with their 95% intervals."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

Figure = dict[str, Any]
_RESAMPLES = 1000


def rate(hits: Sequence[bool]) -> Figure:
    """The share of hits, with its Wilson interval."""
    if not hits:
        return figure(None, 0)
    interval = stats.binomtest(sum(hits), len(hits)).proportion_ci(0.95, "wilson")
    return figure(sum(hits) / len(hits), len(hits), float(interval.low), float(interval.high))


def mean(values: Sequence[float], most: float = float("inf")) -> Figure:
    """The mean of values from 0 to `most`, with Student's interval."""
    if len(values) < 2:
        return figure(float(values[0]) if values else None, len(values))
    middle = statistics.fmean(values)
    reach = float(stats.t.ppf(0.975, len(values) - 1)) * statistics.stdev(values) / len(values) ** 0.5
    return figure(middle, len(values), max(0.0, middle - reach), min(most, middle + reach))


def ratio(right: np.ndarray, asked: np.ndarray) -> Figure:
    """The ratio of two sums over scenes, or with columns the mean of theirs.

    What one scene holds is not independent, so the interval is a bootstrap of whole scenes.
    """
    right, asked = (each.reshape(len(each), -1).astype(float) for each in (right, asked))
    if not asked.any():
        return figure(None, 0)
    count, is_present = len(asked), asked.any(0)
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    ratios, totals = right.sum(0)[is_present] / asked.sum(0)[is_present], weights @ asked[:, is_present]
    # A resample that lacks a column says nothing about it.
    resampled = np.where(totals > 0, weights @ right[:, is_present] / totals.clip(1), ratios)
    low, high = np.quantile(resampled.sum(1) / len(is_present), [0.025, 0.975]).tolist() if count > 1 else (None, None)
    return figure(float(ratios.sum() / len(is_present)), int(asked.sum()), low, high)


def figure(value: float | None, n: int, low: float | None = None, high: float | None = None) -> Figure:
    return {"value": value, "low": low, "high": high, "n": n}
