"""Figures with their 95% intervals."""

import statistics
from collections.abc import Sequence
from typing import Any

from scipy import stats

Figure = dict[str, Any]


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


def figure(value: float | None, n: int, low: float | None = None, high: float | None = None) -> Figure:
    return {"value": value, "low": low, "high": high, "n": n}
