"""The least uncertainty that the tested rows imply, however well the splits agree.

Splits can agree for the wrong reasons: stratified ones hide how the class counts vary between
tables, and a few splits may agree by chance. So the default takes the larger of their variance
and that over the rows. A row moves the estimate twice, once when it is tested and again through
the fits that train on it. The variance over rows shows only the first, and is multiplied to allow
for the second. The factors come from simulation, not from theory.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt

import numpy as np

from foldwise.contracts.requests import IntervalOptions
from foldwise.contracts.resampling import Forward, LeaveOneOut
from foldwise.engine.arrays import Floats
from foldwise.engine.fixed.cases import Case
from foldwise.engine.intervals.spread import Spread, spread_of
from foldwise.engine.metrics import Metric
from foldwise.engine.outcomes import Outputs
from foldwise.engine.resampled.held_out import HeldOut, Layout
from foldwise.engine.resampled.sample import Sample

METHOD = "floored_t"
USUAL_FACTOR = 1.5
UNSTABLE_FACTOR = 2.0
"""Where one unit can move a fit far, unseen by the splits: leave-one-out, groups, class counts."""
LEAVE_ONE_OUT_DIFFERENCE_FACTOR = 3.0
"""In a difference, the rows' first role partly cancels and their second does not."""
ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Floored(Sample):
    """A sample whose variance may come from its rows."""

    spread: Spread

    @cached_property
    def variance(self) -> float:
        return self.spread.variance

    @property
    def freedom(self) -> int:
        return round(self.spread.freedom)


def one_pass(metric: Metric, held_out: HeldOut, level: float) -> Case:
    """The first repeat's predictions, as if one model had made them."""
    layout = held_out.layout
    rows = layout.pools[0]
    target, prediction = layout.target.take(rows), held_out.prediction.take(rows)
    return Case(metric, target, prediction, IntervalOptions(level=level), layout.pass_units)


def rests_on_class_counts(metric: Metric) -> bool:
    """Such as recall or F1: a few rows of one class may decide it, whatever the table's size."""
    of_labels = metric.needs == Outputs.VALUES and metric.row_values is None
    return metric.task == "classification" and (of_labels or metric.name == "average_precision")


def of_score(sample: Sample, layout: Layout, case: Case) -> Floored:
    factor = _factor(case.metric, layout, UNSTABLE_FACTOR)
    return _floored(sample, layout, _influence(case), factor, case.level)


def of_difference(
    metric: Metric, difference: Sample, pair: tuple[HeldOut, HeldOut], level: float
) -> Sample:
    if difference.freedom < 1:
        return difference
    if not np.array_equal(pair[0].layout.present, pair[1].layout.present):
        shared = np.intersect1d(pair[0].layout.present, pair[1].layout.present)
        first, second = (each.take(np.isin(each.layout.splits, shared)) for each in pair)
        pair = first, second
    own, other = (_influence(one_pass(metric, each, level)) for each in pair)
    factor = _factor(metric, pair[0].layout, LEAVE_ONE_OUT_DIFFERENCE_FACTOR)
    return _floored(difference, pair[0].layout, own - other, factor, level)


def _factor(metric: Metric, layout: Layout, for_leave_one_out: float) -> float:
    if isinstance(layout.design.scheme, LeaveOneOut):
        return for_leave_one_out
    unstable = layout.data.groups is not None or rests_on_class_counts(metric)
    return UNSTABLE_FACTOR if unstable else USUAL_FACTOR


def _influence(case: Case) -> Floats:
    """None at all if the metric is undefined on these rows, or they differ only by rounding."""
    if np.isfinite(case.value) and np.ptp(case.influence) * case.rows > ROUNDING * abs(case.value):
        return case.influence
    return np.zeros(case.rows)


def _floored(
    sample: Sample, layout: Layout, influence: Floats, factor: float, level: float
) -> Floored:
    if isinstance(layout.design.scheme, Forward):
        # No fit has seen a later period, so the periods' errors need no allowance for overlap.
        sample = replace(sample, overlap=0.0)
    spread = Spread(sample.variance, sample.freedom, 0.0)
    units = len(influence) if layout.pass_units is None else int(layout.pass_units.max()) + 1
    if units > 1 and (rows := spread_of(influence, layout.pass_units)).variance > 0:
        least = Spread(factor * rows.variance, units - 1, 0.0)
        if not spread.cautious_variance(level) > least.cautious_variance(level):
            spread = least
        spread = replace(spread, growth=rows.growth * sqrt(spread.variance / rows.variance))
    return Floored(sample.value, sample.replicates, sample.overlap, sample.units, spread)
