"""How far a term may be from its true value."""

from dataclasses import dataclass
from functools import cached_property
from math import e, sqrt

import numpy as np

from foldwise.contracts.estimates import Bounded
from foldwise.engine.arrays import Floats
from foldwise.engine.columns import dense_codes
from foldwise.engine.intervals.spread import Spread, spread_of
from foldwise.engine.kinds.decomposition.retraining import Size
from foldwise.engine.kinds.decomposition.scope import Cell, Scope
from foldwise.engine.kinds.decomposition.tally import Term
from foldwise.engine.kinds.decomposition.terms import MAIN_TERMS
from foldwise.engine.metrics import Metric
from foldwise.engine.resampled import intervals
from foldwise.engine.resampled.sample import Sample

SIGNED = ("bias", "remainder")


@dataclass(frozen=True, eq=False)
class Measured(Sample):
    """A term's mean over the rows of one cell, with what is known beside its value by round."""

    rows: int = 0
    of_rows: Spread | None = None
    """What the draw of the test rows adds."""
    of_training: float | None = None
    """What the draw of the training table adds. None where folds take turns, and so show both."""

    @cached_property
    def variance(self) -> float:
        return self._spread[0]

    @property
    def freedom(self) -> int:
        return self._spread[1]

    @cached_property
    def _spread(self) -> tuple[float, int]:
        rounds = Sample(self.value, self.replicates, self.overlap, len(self.replicates))
        if self.of_rows is None or rounds.freedom < 1:
            return np.nan, 0
        rows = self.of_rows
        if self.of_training is None:
            # Folds that share out a rare class evenly hide how much its count varies. Rows do not.
            return max(rounds.variance, rows.variance), min(rounds.freedom, round(rows.freedom))
        fits = rounds.variance + self.of_training
        if not (variance := rows.variance + fits):
            return 0.0, rounds.freedom
        # Satterthwaite's degrees of freedom for a sum.
        shares = rows.variance / variance, fits / variance
        return variance, round(
            1 / (shares[0] ** 2 / rows.freedom + shares[1] ** 2 / rounds.freedom)
        )


def measure(scope: Scope, size: Size, term: Term, cell: Cell) -> Measured:
    values = term.by_row[cell.places]
    scored = np.isfinite(values)
    values, groups = values[scored], scope.study.data.groups
    value = float(values.mean()) if len(values) else np.nan
    if term.by_round is None or not len(values):
        return Measured(value, values, 0, 0, len(values))
    if groups is not None:
        groups = dense_codes(groups[scope.rows[cell.places[scored]]])
    units = len(values) if groups is None else int(groups.max()) + 1
    return Measured(
        value,
        term.by_round[:, cell.index],
        overlap=1 / (scope.retraining.folds - 1) if scope.retraining.disjoint else 0,
        units=units,
        rows=len(values),
        of_rows=spread_of(_influence(values, value), groups) if units > 1 else None,
        of_training=None if scope.retraining.kind == "folds" else _of_training(size, term, cell),
    )


def _influence(values: Floats, mean: float) -> Floats:
    deviations = values - mean
    # Rows that are equal but for rounding must not give an interval of almost no width.
    return deviations * (np.ptp(values) > 1e-12 * abs(mean)) / len(values)


def _of_training(size: Size, term: Term, cell: Cell) -> float:
    """A mean over all subsets varies no more than one over disjoint subsets (Hoeffding 1948)."""
    if term.by_training_set is None:
        return 0.0
    contrasts = term.by_training_set[:, cell.index]
    return float(np.nansum(contrasts**2) / max(np.isfinite(contrasts).sum(), 1) / size.blocks)


def method_of(scope: Scope) -> str:
    return "corrected_t" if scope.retraining.kind == "folds" else "rows_and_fits_t"


def bounds_of(scope: Scope, metric: Metric, quantity: str, found: Measured, cell: Cell) -> Bounded:
    if found.freedom < 1:
        return Bounded(reason=intervals.TOO_FEW)
    options = scope.study.request.interval
    estimate = intervals.by_student(
        found.value, found.variance, found.freedom, options.level, method_of(scope)
    )
    if quantity in SIGNED:
        return intervals.symmetric(estimate)
    if metric.name == "error_rate" and quantity in MAIN_TERMS and found.value >= 0:
        tested = scope.study.data.target.take(scope.rows[cell.places])
        return intervals.for_metric(metric, estimate, tested, found.units)
    bounds = _for_positive_term(estimate)
    most = metric.limits(scope.study.data.target)[1]
    return (
        bounds.model_copy(update={"high": most})
        if (bounds.high or 0) > most >= found.value
        else bounds
    )


def _for_positive_term(estimate: intervals.Uncertain) -> Bounded:
    reach = estimate.quantile * sqrt(estimate.variance)
    if not reach or estimate.value > reach:
        return intervals.logarithmic(estimate)
    # So near zero the log scale would run away. The upper limit carries on from where it stopped.
    return estimate.bounded((0.0, max(estimate.value, 0.0) + (e - 1) * reach))
