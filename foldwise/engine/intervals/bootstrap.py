"""Intervals from bootstrap replicates (Efron and Tibshirani, 1993, chapters 12 to 14)."""

import numpy as np
from scipy.special import ndtr, ndtri

from foldwise.engine.arrays import Floats
from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.quantiles import Limits


def percentile(replicates: Floats, level: float) -> Limits:
    return _quantiles(replicates, (1 - level) / 2, (1 + level) / 2)


def basic(value: float, replicates: Floats, level: float) -> Limits:
    low, high = percentile(replicates, level)
    return 2 * value - high, 2 * value - low


def standard_error(value: float, replicates: Floats, level: float) -> Limits:
    reach = quantiles.normal(level) * float(replicates.std(ddof=1))
    return value - reach, value + reach


def bca(value: float, replicates: Floats, acceleration: float, level: float) -> Limits | None:
    """None where the corrections break down. Ties count as half, for discrete metrics' sake."""
    rounding = 1e-12 * abs(value)
    below = np.mean(replicates < value - rounding) + np.mean(replicates <= value + rounding)
    bias = ndtri(below / 2)
    shifted = bias + quantiles.normal(level) * np.array([-1, 1])
    if not np.isfinite(bias + acceleration) or np.any(acceleration * shifted >= 1):
        return None
    return _quantiles(replicates, *ndtr(bias + shifted / (1 - acceleration * shifted)))


def studentized(value: float, error: float, pivots: Floats, level: float) -> Limits:
    """`pivots` are the replicates' distances from the value, in their own standard errors."""
    low, high = percentile(pivots, level)
    return value - high * error, value - low * error


def _quantiles(replicates: Floats, lower: float, upper: float) -> Limits:
    # np.quantile gives the same, and costs more than all the rest of a small interval.
    places = np.array([lower, upper]) * (len(replicates) - 1)
    low, high = np.interp(places, np.arange(len(replicates)), np.sort(replicates))
    return float(low), float(high)
