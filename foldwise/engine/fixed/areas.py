"""Intervals for the areas under the ROC and the precision-recall curves."""

import numpy as np

from foldwise.engine.arrays import Floats
from foldwise.engine.fixed.cases import Case, Interval
from foldwise.engine.intervals import auc, proportions, quantiles
from foldwise.engine.intervals.spread import joined
from foldwise.engine.outcomes import Target

PLENTY_OF_ROWS = 100
PLENTY_OF_MISTAKES = 3
FREEDOM_TO_BE_NORMAL = 10


def delong_variance(influence: Floats, target: Target) -> float:
    """DeLong's, of an area or of a difference of two. NaN if a class has a single row."""
    sizes = np.bincount(target.values, minlength=2)
    squares = np.bincount(target.values, influence**2, minlength=2)
    return float(np.sum(squares * sizes / (sizes - 1))) if sizes.min() > 1 else np.nan


def roc_area(case: Case) -> Interval:
    """DeLong's on the logit scale, joined with the score interval if it rests on few rows."""
    positives, negatives = _class_worth(case)
    variance, quantile = case.spread.variance, case.spread.quantile(case.level)
    if case.units is None and case.target.positive is not None:
        variance = delong_variance(case.influence, case.target)
        quantile = (
            quantile if case.spread.freedom < FREEDOM_TO_BE_NORMAL else quantiles.normal(case.level)
        )
    on_counts = auc.score_interval(case.value, positives, negatives, case.level)
    if not (variance > 0 and 0 < case.value < 1):
        return Interval(on_counts, "score")
    limits = auc.logit_interval(case.value, variance, quantile)
    if _is_plenty(min(positives, negatives), min(case.value, 1 - case.value)):
        return Interval(limits, "delong_logit")
    return Interval(joined(limits, on_counts), "delong_logit_and_score")


def precision_area(case: Case) -> Interval:
    """The delta method on the logit scale; with few positives, joined with Wilson's on those."""
    positives, _ = _class_worth(case)
    on_positives = proportions.modified_wilson(case.value, positives, case.level)
    if not (case.spread.variance > 0 and 0 < case.value < 1):
        return Interval(on_positives, "wilson")
    limits = auc.logit_interval(case.value, case.spread.variance, case.spread.quantile(case.level))
    if _is_plenty(positives, 1 - case.value):
        return Interval(limits, "logit")
    return Interval(joined(limits, on_positives), "logit_and_wilson")


def _is_plenty(rows: float, shortfall: float) -> bool:
    """Whether a class, and the mistakes in it, are enough to show their own variance."""
    return rows >= PLENTY_OF_ROWS and rows * shortfall >= PLENTY_OF_MISTAKES


def _class_worth(case: Case) -> tuple[float, float]:
    """Independent positives and negatives; over many classes, those of a like two-class problem."""
    if (positive := case.target.positive) is not None:
        return float(case.class_worth[positive]), float(case.class_worth[1 - positive])
    worth = case.class_worth[case.class_worth > 0]
    each = float(len(worth) ** 2 / np.sum(1 / worth))
    return each, each
