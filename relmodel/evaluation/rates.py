"""Rates with their intervals."""

from collections.abc import Sequence

from scipy.stats import binomtest


def rate(hits: Sequence[bool]) -> dict[str, float]:
    """The share of hits, with its 95% Wilson interval."""
    interval = binomtest(sum(hits), len(hits)).proportion_ci(0.95, "wilson")
    return {"value": sum(hits) / len(hits), "low": float(interval.low), "high": float(interval.high), "n": len(hits)}
