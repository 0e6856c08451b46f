"""Comparing two procedures by their paired differences over shared splits."""

from collections.abc import Callable
from math import sqrt
from typing import Any

import numpy as np
from scipy.special import fdtrc, stdtr

from foldwise.contracts.estimates import Comparison, Posterior
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import BaseRequest
from foldwise.engine import comparisons
from foldwise.engine.arrays import Floats, defined
from foldwise.engine.fits import Candidate
from foldwise.engine.metrics import Metric
from foldwise.engine.outcomes import Target
from foldwise.engine.resampled import floors, intervals
from foldwise.engine.resampled.sample import Sample

FIVE_BY_TWO = ("5x2cv_t", "5x2cv_f")
ROUNDING = 1e-12
DEFAULT_EQUIVALENCE = {
    "accuracy": 0.01,
    "error_rate": 0.01,
    "balanced_accuracy": 0.01,
    "roc_auc": 0.01,
}


def check_test(request: BaseRequest, five_by_two: bool = False) -> None:
    test = request.compare.test
    if test in FIVE_BY_TWO and not five_by_two:
        raise Invalid("/compare/test", f"`{test}` needs `kfold` with 2 folds and 5 repeats.")
    if test not in ("auto", "corrected_t", "bayesian", *FIVE_BY_TWO):
        raise Invalid(
            "/compare/test",
            f"`{test}` compares two fitted models on one test set, and this job refits them on "
            "several splits. Use `corrected_t` or `bayesian`, or a single holdout split.",
        )


def compare(
    request: BaseRequest,
    metric: Metric,
    candidate: Candidate,
    baseline: Candidate,
    difference: Sample,
    score: float,
    tested: Target,
    **fields: Any,
) -> Comparison:
    """`score` is the baseline's, and `tested` holds each tested row once.

    `fields` are the comparison's `quantity` and, if any, `slice` and `train_size`.
    """
    test: str = request.compare.test
    if test == "auto":
        test = floors.METHOD if isinstance(difference, floors.Floored) else "corrected_t"
    margin = request.compare.margins.get(metric.name, 0.0)
    estimate = intervals.by_student(
        difference.value, difference.variance, difference.freedom, request.interval.level, test
    )
    bounds = intervals.symmetric(estimate, (metric.low - metric.high, metric.high - metric.low))
    statistic, p_value = TESTS.get(test, corrected_t)(difference)
    if _is_tie(difference, ROUNDING * comparisons.stake(metric, score, tested)):
        limits = comparisons.tie_limits(metric, score, tested, difference.units, estimate.level)
        bounds = estimate.bounded(limits, reason=comparisons.TIED)
        statistic, p_value = 0.0, 1.0
    return Comparison(
        **candidate.identity,
        baseline=baseline.name,
        baseline_params=baseline.params,
        metric=metric.name,
        difference=defined(difference.value),
        low=bounds.low,
        high=bounds.high,
        test=test,
        statistic=defined(statistic),
        p_value=defined(p_value),
        posterior=posterior(difference, metric, request) if test == "bayesian" else None,
        verdict=comparisons.verdict(metric, bounds.low, bounds.high, margin),
        reason=bounds.reason,
        **fields,
    )


def _is_tie(difference: Sample, rounding: float) -> bool:
    if difference.freedom < 1:
        return False
    seen = [difference.value, sqrt(difference.variance), *difference.defined]
    return bool(np.abs(seen).max() <= rounding)


def corrected_t(difference: Sample) -> tuple[float, float]:
    if not difference.variance > 0:
        return np.nan, np.nan
    statistic = difference.value / sqrt(difference.variance)
    return statistic, float(2 * stdtr(difference.freedom, -abs(statistic)))


def five_by_two_t(difference: Sample) -> tuple[float, float]:
    """Dietterich (1998). Its numerator is one split's difference, so it is erratic."""
    statistic = difference.replicates[0] / np.sqrt(_within_repeats(difference.replicates))
    return float(statistic), float(2 * stdtr(5, -abs(statistic)))


def five_by_two_f(difference: Sample) -> tuple[float, float]:
    """Alpaydin (1999)."""
    statistic = np.mean(difference.replicates**2) / _within_repeats(difference.replicates)
    return float(statistic), float(fdtrc(10, 5, statistic))


def _within_repeats(differences: Floats) -> float:
    return float(differences.reshape(5, 2).var(axis=1, ddof=1).mean()) or np.nan


def posterior(difference: Sample, metric: Metric, request: BaseRequest) -> Posterior | None:
    """The correlated t of Corani and Benavoli (2015). The margin bounds equivalence."""
    if not difference.variance > 0 or metric.direction == 0:
        return None
    margin = request.compare.margins.get(metric.name, DEFAULT_EQUIVALENCE.get(metric.name, 0.0))
    gain, scale = metric.direction * difference.value, sqrt(difference.variance)
    worse, not_better = stdtr(difference.freedom, (np.array([-margin, margin]) - gain) / scale)
    return Posterior(
        better=1 - not_better, equivalent=not_better - worse, worse=worse, margin=margin
    )


TESTS: dict[str, Callable[[Sample], tuple[float, float]]] = {
    "5x2cv_t": five_by_two_t,
    "5x2cv_f": five_by_two_f,
}
