"""Intervals and comparisons for the bootstrap estimates.

The out-of-bag score is pessimistic and .632+ may err either way, so the default interval reaches
from the lower bound of the smaller to the upper bound of the larger.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.contracts.estimates import Bounded, Comparison
from foldwise.contracts.requests import BootstrapRequest
from foldwise.engine import comparisons
from foldwise.engine.fits import Candidate
from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.spread import spread_of
from foldwise.engine.kinds.bootstrap.influence import StandardError, standard_error
from foldwise.engine.kinds.bootstrap.quantities import Quantities, left_out_means
from foldwise.engine.kinds.bootstrap.tally import by_row, from_means
from foldwise.engine.metrics import Metric
from foldwise.engine.resampled import differences, intervals
from foldwise.engine.resampled.tails import with_heavy_tail
from foldwise.engine.study import Partial, Study

SPAN = "bootstrap_span"
SPANNED = ("out_of_bag", "point632_plus")
WITH_STANDARD_ERROR = {
    "leave_one_out_bootstrap": None,
    "point632_plus": "The interval shows how much .632+ varies, and does not allow for its bias.",
}
FLOORED = (
    "The rounds were too few to tell how the training rows matter, so the interval allows for the "
    "test rows alone. Ask for more `rounds`."
)


def span(
    study: Study[BootstrapRequest], metric: Metric, found: Quantities, partial: Partial
) -> Bounded:
    rounds, level = found.out_of_bag, study.request.interval.level
    if rounds.freedom < 1:
        return Bounded(reason=intervals.TOO_FEW)
    estimate = intervals.by_student(rounds.value, rounds.variance, rounds.freedom, level, SPAN)
    ends = sorted(value for name in SPANNED if np.isfinite(value := found.values[name]))
    lower, upper = (
        intervals.for_metric(metric, replace(estimate, value=end), study.data.target, rounds.units)
        for end in (ends[0], ends[-1])
    )
    losses = left_out_means(by_row(metric), partial)
    if metric.high == np.inf and losses is not None:
        rows = spread_of(np.nan_to_num(losses - np.nanmean(losses)), study.data.groups)
        upper = with_heavy_tail(upper, replace(estimate, value=ends[-1]), rows)
    return upper if upper.high is None else upper.model_copy(update={"low": lower.low})


def by_standard_error(
    study: Study[BootstrapRequest], metric: Metric, found: Quantities, partial: Partial
) -> dict[str, Bounded]:
    """Normal intervals on the leave-one-out bootstrap, and on .632+ in proportion to its loss."""
    error = _standard_error(study, metric, partial)
    left_out = found.combined["leave_one_out_bootstrap"]
    if isinstance(error, str) or not (error.value > 0 and left_out > 0):
        reason = error if isinstance(error, str) else intervals.ALL_EQUAL
        return dict.fromkeys(WITH_STANDARD_ERROR, Bounded(reason=reason))
    level, target, bounds = study.request.interval.level, study.data.target, {}
    for name, caveat in WITH_STANDARD_ERROR.items():
        centre = found.combined[name]
        reach = quantiles.normal(level) * error.value * centre / left_out
        low, high = sorted(from_means(metric, target, centre + np.array([-reach, reach])))
        notes = " ".join(filter(None, [caveat, FLOORED if error.floored else None]))
        bounds[name] = Bounded(
            low=low, high=high, level=level, method="standard_error", reason=notes or None
        )
    return bounds


def _standard_error(
    study: Study[BootstrapRequest], metric: Metric, partial: Partial
) -> StandardError | str:
    """Or the reason that there is none."""
    if by_row(metric).row_values is None:
        return f"The standard error needs a loss for each row, and {metric.name} has none."
    products, groups = partial.sums.get(f"products/{by_row(metric).name}"), study.data.groups
    sizes = np.ones(study.data.rows) if groups is None else np.bincount(groups)
    error = None if products is None else standard_error(products, sizes / sizes.mean())
    return error or "The standard error needs every row out of bag twice. Ask for more `rounds`."


def compare(
    study: Study[BootstrapRequest],
    metric: Metric,
    pair: tuple[Candidate, Candidate],
    found: tuple[Quantities, Quantities],
) -> list[Comparison]:
    """One interval and one p-value, which must hold for both of the spanned differences."""
    rounds = found[0].out_of_bag - found[1].out_of_bag
    plus = replace(rounds, value=found[0].values[SPANNED[1]] - found[1].values[SPANNED[1]])
    both = [
        differences.compare(
            study.request,
            metric,
            *pair,
            difference,
            found[1].out_of_bag.value,
            study.data.target,
            quantity=name,
            train_size=study.data.rows,
        )
        for name, difference in zip(SPANNED, (rounds, plus), strict=True)
    ]
    shared: dict[str, Any] = {"test": SPAN}
    lows = [each.low for each in both if each.low is not None]
    highs = [each.high for each in both if each.high is not None]
    if lows and highs:
        margin = study.request.compare.margins.get(metric.name, 0.0)
        disagree = rounds.value * plus.value <= 0
        weakest = min(
            both, key=lambda each: abs(each.statistic) if each.statistic is not None else np.inf
        )
        shared |= {
            "low": min(lows),
            "high": max(highs),
            "statistic": 0.0 if disagree else weakest.statistic,
            "p_value": 1.0 if disagree else weakest.p_value,
            "verdict": comparisons.verdict(metric, min(lows), max(highs), margin),
        }
    return [
        each.model_copy(update=shared)
        for each in both
        if each.difference is not None or each is both[0]
    ]
