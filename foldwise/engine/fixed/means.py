"""Intervals for mean losses and R squared.

A loss is positive and skewed: a sample that lacks the rare large errors understates both its mean
and its variance. So the lower limit is Student's on the log scale, and the upper one lets the
variance grow with the true value.
"""

from math import exp, sqrt

import numpy as np

from foldwise.engine.fixed.cases import Case, Interval
from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.quantiles import Limits
from foldwise.engine.intervals.spread import Spread, skewed
from foldwise.engine.metrics.losses import LOSSES_BY_CLASS, SMALLEST_PROBABILITY
from foldwise.engine.metrics.metric import probabilities_of

METHOD = "skewed_t"
UNSEEN_TAIL = 2
"""A gamma-distributed loss has this much growth. It is allowed for beyond what the rows show."""


def mean_loss(case: Case) -> Interval:
    return Interval(_loss_limits(case.value, case.spread, case.level), METHOD)


def root_mean_loss(case: Case) -> Interval:
    low, high = _loss_limits(case.value**2, case.spread.scaled(2 * case.value), case.level)
    return Interval((sqrt(low), sqrt(high)), METHOD)


def explained(case: Case) -> Interval:
    """One less R squared is a ratio of two mean losses, and is treated as one."""
    low, high = _loss_limits(1 - case.value, case.spread.scaled(-1), case.level)
    return Interval((1 - high, 1 - low), METHOD)


def probability_loss(case: Case) -> Interval:
    """The model's own probabilities say how costly the mistakes are that these rows lack."""
    chances = np.maximum(probabilities_of(case.prediction), SMALLEST_PROBABILITY)
    excess = LOSSES_BY_CLASS[case.metric.name](chances) - case.value
    squares = chances * excess**2
    foreseen = float(np.vdot(squares, excess) / (squares.sum() or 1)) / case.worth
    growth = max(foreseen, case.spread.growth)
    quantile = quantiles.student(case.level, case.unit_count - 1)
    _, high = skewed(case.value, case.spread.variance, growth, quantile)
    return Interval((_loss_limits(case.value, case.spread, case.level)[0], high), METHOD)


def _loss_limits(value: float, spread: Spread, level: float) -> Limits:
    if value <= 0:
        return value, value
    quantile = spread.quantile(level)
    growth = max(spread.growth, 0) + UNSEEN_TAIL * spread.variance / value
    _, high = skewed(value, spread.variance, growth, quantile)
    return value * exp(-quantile * sqrt(spread.variance) / value), high
