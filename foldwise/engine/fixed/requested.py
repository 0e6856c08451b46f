"""The interval methods that a request may name, and the metrics that each one suits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt
from typing import Generic, TypeVar

import numpy as np

from foldwise.contracts.findings import warning
from foldwise.engine.arrays import Floats
from foldwise.engine.fixed import shares
from foldwise.engine.fixed.areas import delong_variance
from foldwise.engine.fixed.cases import Case, Interval
from foldwise.engine.fixed.resampling import bootstrap_counts, replicates
from foldwise.engine.intervals import auc, bootstrap, guarantees, proportions, quantiles
from foldwise.engine.intervals.spread import Spread, symmetric
from foldwise.engine.metrics import METRICS, Metric
from foldwise.engine.metrics.labels import SHARES
from foldwise.engine.outcomes import Target

BOOTSTRAPS = ("percentile", "basic", "standard_error", "bca")
FEW_FOR_NORMAL = 10
UNDEFINED_TO_WARN, UNDEFINED_TO_REFUSE = 0.01, 0.1


Subject = TypeVar("Subject")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Method(Generic[Subject, Answer]):
    run: Callable[[Subject], Answer]
    suits: Callable[[Metric, Target], bool] = lambda metric, target: True
    needs_independent_rows: bool = False


def is_binary_auc(metric: Metric, target: Target) -> bool:
    return metric.name == "roc_auc" and target.positive is not None


def from_replicates(
    method: str, value: float, scores: Floats, spread: Spread, level: float
) -> Interval:
    """Undefined replicates are dropped and counted. Too many would leave a biased remainder."""
    kept = scores[np.isfinite(scores)]
    dropped = len(scores) - len(kept)
    note = f"The score is undefined in {dropped:,} of {len(scores):,} resamples."
    if dropped > UNDEFINED_TO_REFUSE * len(scores):
        return Interval(None, method, note)
    interval = _bootstrap_interval(method, value, kept, spread, level)
    if dropped > UNDEFINED_TO_WARN * len(scores):
        interval = replace(interval, findings=(UNDEFINED_RESAMPLES,))
    return interval.noting(f"{note} They were skipped.") if dropped else interval


def _bootstrap_interval(
    method: str, value: float, scores: Floats, spread: Spread, level: float
) -> Interval:
    if method == "basic":
        return Interval(bootstrap.basic(value, scores, level), method)
    if method == "standard_error":
        return Interval(bootstrap.standard_error(value, scores, level), method)
    percentile = Interval(bootstrap.percentile(scores, level), "percentile")
    if method == "percentile" or not spread.variance > 0:
        return percentile
    if limits := bootstrap.bca(value, scores, spread.growth / (6 * sqrt(spread.variance)), level):
        return Interval(limits, method)
    return percentile.noting("BCa's corrections broke down, so this is the percentile interval.")


def _resampled(method: str, case: Case) -> Interval:
    return from_replicates(method, case.value, replicates([case])[0], case.spread, case.level)


def _studentized(case: Case) -> Interval:
    """For a mean, or the root of one. A unit brings its sum and its size, so groups stay whole."""
    row_values = case.metric.row_values or METRICS["mse"].row_values
    assert row_values is not None
    losses = row_values(case.target, case.prediction)
    units = np.arange(case.rows) if case.units is None else case.units
    sums, sizes = np.bincount(units, losses - losses.mean()), np.bincount(units)
    moments = np.array([sums, sizes, sums**2, sums * sizes, sizes**2])
    total, rows, squares, cross, size_squares = np.hstack(
        [moments @ counts.T for counts in bootstrap_counts(case)]
    )
    shifts = total / rows
    scatter = squares - 2 * shifts * cross + shifts**2 * size_squares
    if np.any(scatter <= 1e-12 * squares):
        return _resampled("bca", case).noting("Some resamples do not vary, so none is studentized.")
    pivots, error = total / np.sqrt(scatter), sqrt(sums @ sums) / case.rows
    low, high = bootstrap.studentized(float(losses.mean()), error, pivots, case.level)
    limits = (low, high) if case.metric.row_values else (sqrt(max(low, 0)), sqrt(high))
    return Interval(limits, "studentized")


def _normal(case: Case) -> Interval:
    if case.units is not None:
        quantile = quantiles.student(case.level, case.unit_count - 1)
        return Interval(symmetric(case.value, case.spread.variance, quantile), "normal")
    quantile = quantiles.normal(case.level)
    if not shares.is_proportion(case.metric, case.target):
        return Interval(symmetric(case.value, case.spread.variance, quantile), "normal")
    share, n = shares.proportion(case, case.metric.name)
    findings = (NORMAL_ON_FEW,) if round(min(share, 1 - share) * n) < FEW_FOR_NORMAL else ()
    return Interval(proportions.wald(share, n, quantile), "normal", findings=findings)


def _wilson(case: Case) -> Interval:
    return Interval(shares.of_shares(case, shares.plain_wilson), "wilson")


def _clopper_pearson(case: Case) -> Interval:
    return Interval(shares.of_shares(case, proportions.clopper_pearson), "clopper_pearson")


def _hoeffding(case: Case) -> Interval:
    name = case.metric.name
    rows = case.rows if name == "brier" else shares.proportion(case, name)[1]
    reach = case.metric.limits(case.target)[1] * guarantees.hoeffding(rows, case.level)
    return Interval((case.value - reach, case.value + reach), "hoeffding")


def _delong(method: str, case: Case) -> Interval:
    variance = delong_variance(case.influence, case.target)
    if not variance > 0:
        return Interval(None, method, "DeLong's variance is zero or undefined on these rows.")
    formula = symmetric if method == "delong" else auc.logit_interval
    return Interval(formula(case.value, variance, quantiles.normal(case.level)), method)


def _is_of_shares(metric: Metric, target: Target) -> bool:
    return metric.name in (*SHARES, "accuracy", "error_rate", "balanced_accuracy")


def _is_bounded_mean(metric: Metric, target: Target) -> bool:
    return shares.is_proportion(metric, target) or metric.name == "brier"


def _is_mean(metric: Metric, target: Target) -> bool:
    return metric.row_values is not None or metric.name == "rmse"


METHODS: dict[str, Method[Case, Interval]] = {
    "normal": Method(_normal),
    "wilson": Method(_wilson, _is_of_shares, needs_independent_rows=True),
    "clopper_pearson": Method(_clopper_pearson, _is_of_shares, needs_independent_rows=True),
    "hoeffding": Method(_hoeffding, _is_bounded_mean, needs_independent_rows=True),
    "studentized": Method(_studentized, _is_mean),
    **{name: Method(partial(_resampled, name)) for name in BOOTSTRAPS},
    **{
        name: Method(partial(_delong, name), is_binary_auc, needs_independent_rows=True)
        for name in ("delong", "delong_logit")
    },
}

UNDEFINED_RESAMPLES = warning(
    "undefined_resamples",
    "A score was undefined in over 1% of the resamples, usually for lack of a class. Its `reason` "
    "gives the count. The `auto` interval method does not resample.",
)
NORMAL_ON_FEW = warning(
    "normal_approximation",
    f"With fewer than {FEW_FOR_NORMAL} successes or failures the normal interval is too narrow. "
    "Use `auto` or `clopper_pearson`.",
)
