"""How much an estimate varies, from the influence of each independent unit on it."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.quantiles import Limits


@dataclass(frozen=True, slots=True)
class Spread:
    variance: float
    freedom: float
    """Satterthwaite's degrees of freedom: few, if a few units make up most of the variance."""
    growth: float
    """How fast the variance rises with the true value: the third cumulant over the second."""

    def quantile(self, level: float) -> float:
        return quantiles.student(level, self.freedom)

    def scaled(self, factor: float) -> "Spread":
        return Spread(self.variance * factor**2, self.freedom, self.growth * factor)

    def cautious_variance(self, level: float) -> float:
        """The variance that gives the same interval with a normal quantile."""
        return self.variance * (self.quantile(level) / quantiles.normal(level)) ** 2


def spread_of(influence: Floats, units: Ints | None = None) -> Spread:
    """`units` codes the rows that belong together, from 0 without holes. It needs two or more."""
    return spread_from(unit_pulls(influence, units))


def unit_pulls(influence: Floats, units: Ints | None) -> Floats:
    """(units,) about how far the estimate would move without each unit."""
    if units is None:
        return influence * (len(influence) / (len(influence) - 1))
    return np.asarray(np.bincount(units, influence) / (1 - np.bincount(units) / len(units)))


def spread_from(pulls: Floats) -> Spread:
    """The jackknife's variance, and what the pulls say of its shape."""
    count = len(pulls)
    parts = pulls * sqrt((count - 1) / count)
    variance = float(parts @ parts)
    if not variance > 0:
        return Spread(variance, count - 1, 0.0)
    weights = parts * parts / variance
    unevenness = float(weights @ weights) - 1 / count
    return Spread(variance, 2 / max(unevenness, 2 / (count - 1)), float(weights @ parts))


def symmetric(value: float, variance: float, quantile: float) -> Limits:
    return value - quantile * sqrt(variance), value + quantile * sqrt(variance)


def joined(first: Limits, second: Limits) -> Limits:
    return min(first[0], second[0]), max(first[1], second[1])


def leaning(value: float, variance: float, growth: float, quantile: float) -> Limits:
    """The symmetric interval, lengthened on the side where the variance grows."""
    return joined(symmetric(value, variance, quantile), skewed(value, variance, growth, quantile))


def skewed(value: float, variance: float, growth: float, quantile: float) -> Limits:
    """The values that a score test would not reject, if the variance is linear in the truth."""
    shift = quantile**2 * growth / 2
    reach = sqrt(quantile**2 * variance + shift**2)
    return value + shift - reach, value + shift + reach
