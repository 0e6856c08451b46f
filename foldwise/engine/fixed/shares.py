"""Intervals for the metrics of predicted labels, all built on Wilson's for a single share."""

from collections.abc import Callable
from math import sqrt

import numpy as np

from foldwise.engine.arrays import Floats, Mask
from foldwise.engine.fixed.cases import Case, Interval
from foldwise.engine.intervals import proportions, quantiles
from foldwise.engine.intervals.clusters import effective_trials
from foldwise.engine.intervals.quantiles import Limits
from foldwise.engine.intervals.spread import leaning
from foldwise.engine.metrics import Metric, confusion
from foldwise.engine.metrics.labels import SHARES, LabelStatistic, cell_slopes, tally_of
from foldwise.engine.metrics.metric import ratio, values_of
from foldwise.engine.outcomes import Prediction, Target

ShareFormula = Callable[[float, float, float], Limits]
"""From a share, its number of trials and the level."""
Shares = tuple[Floats, Floats, float]
"""Each class's share, its number of trials, and the `_overlap` of the classes."""

IMAGINED_ROWS = 2
ONE_ROW_IN_EACH_CELL = tally_of(np.eye(4).reshape(4, 2, 2))


def is_proportion(metric: Metric, target: Target) -> bool:
    binary_share = target.positive is not None and metric.name in SHARES and metric.name != "f1"
    return binary_share or metric.name in ("accuracy", "error_rate")


def trials(name: str, target: Target, prediction: Prediction) -> tuple[Mask, Mask | slice]:
    """Which rows are successes, and which count at all. F1's trials are the Jaccard index's."""
    if name not in SHARES:
        return (target.values == values_of(prediction)) == (name == "accuracy"), slice(None)
    part, whole = SHARES[name](ONE_ROW_IN_EACH_CELL)
    cells = np.multiply(target.values, 2, dtype=np.intp) + values_of(prediction)
    return (part[:, target.positive] > 0)[cells], (whole[:, target.positive] > 0)[cells]


def proportion(case: Case, name: str) -> tuple[float, float]:
    """The share of successes, and how many independent trials it is worth."""
    successes, counted = trials(name, case.target, case.prediction)
    units = None if case.units is None else case.units[counted]
    return effective_trials(successes[counted], units, case.level)


def of_shares(case: Case, formula: ShareFormula, parts: Shares | None = None) -> Limits:
    """The limits of a share, or of a mean of the classes' shares, from a formula for one.

    The classes' margins add in quadrature (Zou and Donner, 2008). F1 rises with the Jaccard
    index, which is a share, so it takes that index's limits.
    """
    shares, counts, overlap = parts or _shares(case)
    limits = np.transpose(
        [
            formula(share, count, case.level) if count else (0, 1)
            for share, count in zip(shares, counts, strict=True)
        ]
    )
    if case.metric.name == "f1":
        shares, limits = 2 * shares / (1 + shares), 2 * limits / (1 + limits)
    if len(shares) == 1:
        return float(limits[0, 0]), float(limits[1, 0])
    below, above = overlap * np.linalg.norm(limits - shares, axis=1) / len(shares)
    return case.value - below, case.value + above


def wilson(case: Case) -> Interval:
    parts = _shares(case)
    limits = of_shares(case, proportions.modified_wilson, parts)
    plain = limits == of_shares(case, plain_wilson, parts)
    return Interval(limits, "wilson" if plain else "modified_wilson")


def plain_wilson(share: float, n: float, level: float) -> Limits:
    return proportions.wilson(share, n, quantiles.normal(level))


def _shares(case: Case) -> Shares:
    name = case.metric.name
    if case.target.positive is None and not is_proportion(case.metric, case.target):
        return _shares_of_classes(case)
    parts = ["recall", "specificity"] if name == "balanced_accuracy" else [name]
    shares, counts = np.transpose([proportion(case, part) for part in parts])
    related = len(parts) > 1 and case.units is not None
    return shares, counts, _overlap(case, shares, counts) if related else 1.0


def _shares_of_classes(case: Case) -> Shares:
    tally = tally_of(confusion(case.target, case.prediction))
    name = case.metric.name
    part, whole = SHARES["recall" if name == "balanced_accuracy" else name](tally)
    seen = (tally.actual if name == "balanced_accuracy" else tally.actual + tally.predicted) > 0
    if name == "f1":
        part, whole = tally.hits, whole - tally.hits
    shares, counts = ratio(part, whole, 0)[seen], whole[seen] * case.worth / case.rows
    return shares, counts, _overlap(case, shares, counts)


def _overlap(case: Case, shares: Floats, counts: Floats) -> float:
    """How much wider the interval must be because the classes' shares move together."""
    slopes = 2 / (1 + shares) ** 2 if case.metric.name == "f1" else 1
    apart = np.sum(ratio(slopes**2 * shares * (1 - shares), counts, 0)) / len(shares) ** 2
    if apart == 0 or case.unit_count < 2:
        return 1.0
    # In F1 one mistake counts against two classes, so its overlap is never slight.
    cautious = case.metric.name == "f1"
    together = case.spread.cautious_variance(case.level) if cautious else case.spread.variance
    return sqrt(max(together / apart, 1))


def agreement(case: Case) -> Interval:
    """MCC and kappa: the delta method, after spreading two imagined rows over the cells.

    As with Agresti and Coull's interval for a share, that stands in for the cells left empty.
    """
    assert isinstance(case.statistic, LabelStatistic)
    matrix = confusion(case.target, case.prediction)
    seen = matrix.sum(axis=0) + matrix.sum(axis=1) > 0
    matrix = matrix[seen][:, seen] * case.row_worth + IMAGINED_ROWS / seen.sum() ** 2
    formula, tally = case.statistic.formula, tally_of(matrix)
    slopes = cell_slopes(formula, tally, None)
    variance, third = (float(np.sum(matrix * slopes**power)) for power in (2, 3))
    value, quantile = float(formula(tally, None)), quantiles.normal(case.level)
    return Interval(leaning(value, variance, third / variance, quantile), "adjusted_normal")
