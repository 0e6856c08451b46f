"""From an estimate and its variance to bounds, on a scale that suits the metric."""

from dataclasses import dataclass
from math import exp, isfinite, log, sqrt

import numpy as np

from foldwise.contracts.estimates import Bounded
from foldwise.engine.intervals import auc, proportions, quantiles
from foldwise.engine.intervals.quantiles import Limits
from foldwise.engine.intervals.spread import skewed
from foldwise.engine.metrics import Metric
from foldwise.engine.outcomes import Target

TOO_FEW = "An interval needs at least two splits, and two rows or groups, with a score."
ALL_EQUAL = "Every split gave the same value, so they say nothing of its uncertainty."
UNDEFINED = "The value is undefined, so it has no interval."
SMALL_CLASS = 100


@dataclass(frozen=True)
class Uncertain:
    """What any resampling method yields before a scale is chosen."""

    value: float
    variance: float
    quantile: float
    level: float
    method: str
    growth: float = 0.0
    """How fast the variance rises with the true value, if the rows were asked."""

    def bounded(self, limits: Limits, scale: str = "", reason: str | None = None) -> Bounded:
        low, high = min(limits[0], self.value), max(limits[1], self.value)
        method = f"{self.method}_{scale}" if scale else self.method
        return Bounded(low=low, high=high, level=self.level, method=method, reason=reason)


def symmetric(
    estimate: Uncertain, within: Limits = (-np.inf, np.inf), reason: str | None = None
) -> Bounded:
    if not isfinite(estimate.value):
        return Bounded(reason=UNDEFINED)
    if not estimate.variance > 0:
        return Bounded(reason=ALL_EQUAL if estimate.variance == 0 else TOO_FEW)
    reach = estimate.quantile * sqrt(estimate.variance)
    limits = max(estimate.value - reach, within[0]), min(estimate.value + reach, within[1])
    return estimate.bounded(limits, reason=reason)


def logarithmic(estimate: Uncertain, edge: float = 0.0) -> Bounded:
    """For a skewed value on one side of `edge`: symmetric in the log of its distance from it."""
    distance = estimate.value - edge
    if not estimate.variance > 0 or distance == 0:
        return symmetric(estimate)
    reach = min(estimate.quantile * sqrt(estimate.variance) / abs(distance), log(1e6))
    far = max(exp(reach), _skewed_reach(estimate, distance))
    low, high = sorted((edge + distance * exp(-reach), edge + distance * far))
    return estimate.bounded((low, high), "log")


def _skewed_reach(estimate: Uncertain, distance: float) -> float:
    """The far limit over `distance`, if the rows' skew is added to that of the log scale.

    A sample without its share of large losses has both too low a mean and too low a variance.
    """
    variance, growth = estimate.variance / distance**2, estimate.growth / distance
    return skewed(1, variance, variance + growth, estimate.quantile)[1] if growth > 0 else 1.0


def for_metric(
    metric: Metric, estimate: Uncertain, tested: Target, units: int, plain: bool = False
) -> Bounded:
    """`tested` holds each tested row once. `plain` asks for symmetric bounds where they exist."""
    low, high = metric.limits(tested)
    if plain and estimate.variance > 0:
        return symmetric(estimate, (low, high))
    if metric.name == "roc_auc" and tested.positive is not None:
        return _for_auc(estimate, tested, units)
    if isfinite(low) and isfinite(high):
        return _wilson(metric, estimate, tested, units)
    if isfinite(low) or isfinite(high):
        return logarithmic(estimate, low if isfinite(low) else high)
    return symmetric(estimate)


def _wilson(metric: Metric, estimate: Uncertain, tested: Target, units: int) -> Bounded:
    """Wilson's interval for as many trials as would give this variance, if the rows hold them.

    Splits agree closely when errors are few, and a symmetric interval then covers about 76%.
    """
    low, high = metric.limits(tested)
    share = min(max((estimate.value - low) / (high - low), 0), 1)
    trials = _trials(metric, tested)
    if estimate.variance > 0 and 0 < share < 1:
        trials = min(trials, share * (1 - share) * (high - low) ** 2 / estimate.variance)
    else:
        trials = min(trials, units)
    limits = proportions.wilson(share, max(trials, 1e-3), estimate.quantile)
    return estimate.bounded(
        (low + limits[0] * (high - low), low + limits[1] * (high - low)), "wilson"
    )


def _trials(metric: Metric, tested: Target) -> float:
    """About how many rows decide this metric."""
    sizes = np.bincount(tested.values, minlength=len(tested.classes))
    if metric.row_values is not None or metric.name == "selection_rate":
        return float(sizes.sum())
    if tested.positive is not None:
        if metric.name in ("precision", "recall", "false_negative_rate", "average_precision"):
            return float(sizes[tested.positive])
        if metric.name in ("npv", "specificity", "false_positive_rate"):
            return float(sizes[1 - tested.positive])
    return float(np.count_nonzero(sizes) * sizes[sizes > 0].min())


def _for_auc(estimate: Uncertain, tested: Target, units: int) -> Bounded:
    positives = int(np.count_nonzero(tested.values == tested.positive))
    negatives = len(tested.values) - positives
    if not (estimate.variance > 0 and 0 < estimate.value < 1):
        sizes = min(positives, units), min(negatives, units)
        reason = "The splits do not differ, so the bounds rest on the class sizes and are rough."
        return estimate.bounded(
            auc.score_interval(estimate.value, *sizes, estimate.level), "score", reason
        )
    low, high = auc.logit_interval(estimate.value, estimate.variance, estimate.quantile)
    if min(positives, negatives) < SMALL_CLASS:
        score = auc.score_interval(estimate.value, positives, negatives, estimate.level)
        low, high = min(low, score[0]), max(high, score[1])
    return estimate.bounded((low, high), "logit")


def by_student(
    value: float, variance: float, freedom: int, level: float, method: str, growth: float = 0.0
) -> Uncertain:
    quantile = quantiles.student(level, freedom) if freedom >= 1 else quantiles.normal(level)
    return Uncertain(value, variance, quantile, level, method, growth)
