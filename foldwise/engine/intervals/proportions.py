"""Intervals for a share of independent trials. `n` may be an effective, fractional, number."""

from math import sqrt

from scipy.special import betaincinv

from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.quantiles import Limits


def wald(share: float, n: float, quantile: float) -> Limits:
    reach = quantile * sqrt(share * (1 - share) / n)
    return max(share - reach, 0.0), min(share + reach, 1.0)


def wilson(share: float, n: float, quantile: float) -> Limits:
    """The shares that a score test would not reject (Wilson, 1927)."""
    pull = quantile**2 / n
    centre = (share + pull / 2) / (1 + pull)
    reach = sqrt(max(pull * share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return max(min(centre - reach, share), 0.0), min(max(centre + reach, share), 1.0)


def modified_wilson(share: float, n: float, level: float) -> Limits:
    """Wilson's, with the exact one-sided limit beside one or two successes, or failures.

    There Wilson's 95% interval covers as little as 84% (Brown, Cai and DasGupta, 2001).
    """
    low, high = wilson(share, n, quantiles.normal(level))
    if share * n < 2.5:
        low = min(low, clopper_pearson(share, n, 2 * level - 1)[0])
    if (1 - share) * n < 2.5:
        high = max(high, clopper_pearson(share, n, 2 * level - 1)[1])
    return low, high


def clopper_pearson(share: float, n: float, level: float) -> Limits:
    """Exact: it covers at least `level` whatever the true share (Clopper and Pearson, 1934)."""
    tail, successes, failures = (1 - level) / 2, share * n, (1 - share) * n
    low = betaincinv(successes, failures + 1, tail) if successes > 0 else 0
    high = betaincinv(successes + 1, failures, 1 - tail) if failures > 0 else 1
    return float(low), float(high)
