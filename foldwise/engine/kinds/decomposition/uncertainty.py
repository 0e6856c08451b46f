"""How far a term may be from its true value."""

from dataclasses import dataclass, replace
from math import e, sqrt

import numpy as np

from foldwise.contracts.estimates import Bounded
from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.columns import dense_codes
from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.proportions import wilson
from foldwise.engine.intervals.spread import Spread, spread_of
from foldwise.engine.kinds.decomposition.scope import Cell, Scope
from foldwise.engine.kinds.decomposition.tally import Term
from foldwise.engine.kinds.decomposition.terms import MAIN_TERMS
from foldwise.engine.metrics import Metric
from foldwise.engine.resampled import intervals
from foldwise.engine.resampled.floors import Floored
from foldwise.engine.resampled.sample import Sample
from foldwise.engine.resampled.tails import with_heavy_tail

SIGNED = ("bias", "remainder")
UNKNOWN = Spread(np.nan, 0, 0)


@dataclass(frozen=True, eq=False)
class Measured(Floored):
    """A term's mean over the rows of one cell, with a variance that rests on more than rounds."""

    rows: int


def measure(scope: Scope, term: Term, cell: Cell) -> Measured:
    places = cell.places[np.isfinite(term.by_row[cell.places])]
    values, groups = term.by_row[places], scope.study.data.groups
    value = float(values.mean()) if len(values) else np.nan
    if term.by_round is None or not len(values):
        return Measured(value, values, 0, 0, UNKNOWN, len(values))
    if groups is not None:
        groups = dense_codes(groups[scope.rows[places]])
    units = len(values) if groups is None else int(groups.max()) + 1
    overlap = scope.retraining.overlap
    found = Measured(value, term.by_round[:, cell.index], overlap, units, UNKNOWN, len(values))
    rounds = Sample(value, found.replicates, overlap, len(found.replicates))
    if units < 2 or rounds.freedom < 1:
        return found
    trained = np.broadcast_to(term.training_effect, term.by_row.shape)[places]
    if scope.retraining.kind == "folds":
        return replace(found, spread=_over_folds(rounds, values + trained, groups))
    training = _of_training(scope, rounds, trained, groups)
    if term.contrasts is not None:
        # Every round shares out the same table, so what its luck does to the fits' centre cancels
        # in a round's terms. It shows only between the fits of a round.
        between = float(np.nanmean(term.contrasts[:, cell.index] ** 2))
        if between > training.variance:
            training = Spread(between, rounds.freedom, 0)
    return replace(found, spread=_summed([_of_mean(values, groups), training]))


def _over_folds(rounds: Sample, effects: Floats, groups: Ints | None) -> Spread:
    """The corrected t allows for the test rows, and misses most of their role in training."""
    rows = _of_mean(effects, groups)
    variance = max(rounds.variance, rows.variance)
    growth = rows.growth * sqrt(variance / rows.variance) if rows.variance else 0
    return Spread(variance, min(rounds.freedom, rows.freedom), growth)


def _of_training(scope: Scope, rounds: Sample, effects: Floats, groups: Ints | None) -> Spread:
    """On fixed test rows. `effects` are what rows like them add to the term when trained on."""
    of_rounds = Spread(rounds.variance, rounds.freedom, 0)
    if scope.retraining.kind == "runs":
        return of_rounds
    rows = _of_mean(effects, groups)
    share = len(scope.rows) / (scope.study.data.rows - len(scope.rows))
    return _summed([of_rounds, replace(rows, variance=rows.variance * share)])


def _of_mean(values: Floats, groups: Ints | None) -> Spread:
    mean = values.mean()
    # Rows that are equal but for rounding must not give an interval of almost no width.
    differ = np.ptp(values) > 1e-12 * abs(mean)
    return spread_of((values - mean) * (differ / len(values)), groups)


def _summed(parts: list[Spread]) -> Spread:
    """Independent variances, with Satterthwaite's degrees of freedom for their sum."""
    if not (variance := sum(part.variance for part in parts)):
        return parts[0]
    freedom = 1 / sum((part.variance / variance) ** 2 / part.freedom for part in parts)
    return Spread(variance, freedom, sum(part.growth * part.variance for part in parts) / variance)


def method_of(scope: Scope) -> str:
    return "corrected_t" if scope.retraining.kind == "folds" else "rows_and_fits_t"


def bounds_of(scope: Scope, metric: Metric, quantity: str, found: Measured, cell: Cell) -> Bounded:
    if found.freedom < 1:
        return Bounded(reason=intervals.TOO_FEW)
    level, target = scope.study.request.interval.level, scope.study.data.target
    # The variance over folds has room to spare. That over fixed test rows needs more for skew.
    on_fixed_rows = scope.retraining.kind != "folds"
    growth = found.spread.growth if on_fixed_rows else 0.0
    estimate = intervals.by_student(
        found.value, found.variance, found.freedom, level, method_of(scope), growth
    )
    if quantity == "bias" and on_fixed_rows:
        return with_heavy_tail(intervals.symmetric(estimate), estimate, found.spread)
    if quantity in SIGNED:
        return intervals.symmetric(estimate)
    if metric.name == "error_rate" and quantity in MAIN_TERMS:
        tested = target.take(scope.rows[cell.places])
        return intervals.for_metric(metric, estimate, tested, found.units)
    if metric.name == "brier" and quantity in MAIN_TERMS:
        return _for_brier(estimate, quantity, found.units, metric.limits(target)[1])
    bounds = _for_positive_term(estimate)
    return bounds if metric.name == "brier" else with_heavy_tail(bounds, estimate, found.spread)


def _for_positive_term(estimate: intervals.Uncertain) -> Bounded:
    reach = estimate.quantile * sqrt(estimate.variance)
    if not reach or estimate.value > reach:
        return intervals.logarithmic(estimate)
    # So near zero the log scale would run away. The upper limit carries on from where it stopped.
    return estimate.bounded((0.0, max(estimate.value, 0.0) + (e - 1) * reach))


def _for_brier(estimate: intervals.Uncertain, quantity: str, units: int, most: float) -> Bounded:
    """The upper limit leaves room for confident mistakes that are too rare to be in the table."""
    bounds = _for_positive_term(estimate)
    unseen = most * wilson(0, units, quantiles.normal(estimate.level))[1]
    if bounds.low is None or bounds.high is None:
        return estimate.bounded(
            (max(estimate.value - unseen, 0), min(estimate.value + unseen, most)), "wilson"
        )
    high = bounds.high if quantity == "variance" else max(bounds.high, estimate.value + unseen)
    return bounds.model_copy(update={"high": max(min(high, most), estimate.value)})
