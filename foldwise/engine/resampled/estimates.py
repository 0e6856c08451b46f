"""One metric of one candidate over several splits, with its interval and what to know of it."""

from typing import Any

import numpy as np

from foldwise.contracts.estimates import Bounded, Estimate
from foldwise.contracts.requests import BaseRequest, IntervalOptions
from foldwise.contracts.resampling import Forward, LeaveOneOut
from foldwise.engine.arrays import defined
from foldwise.engine.fits import Candidate
from foldwise.engine.fixed.cases import Case
from foldwise.engine.fixed.estimation import interval_of
from foldwise.engine.intervals.quantiles import Limits
from foldwise.engine.intervals.spread import joined
from foldwise.engine.metrics import Metric
from foldwise.engine.resampled import floors, intervals
from foldwise.engine.resampled.held_out import HeldOut, Layout
from foldwise.engine.resampled.sample import Sample

ALL_FAILED = "Every fit failed."


def estimate_of(
    request: BaseRequest,
    candidate: Candidate,
    metric: Metric,
    held_out: HeldOut,
    sample: Sample,
    fields: dict[str, Any],
) -> Estimate:
    layout = held_out.layout
    if np.isfinite(sample.value):
        bounds = _explained(
            _bounds(request.interval, metric, held_out, sample), metric, layout, sample
        )
    elif len(layout.rows):
        bounds = Bounded(reason=f"Undefined in every split, since {metric.undefined_when}.")
    else:
        bounds = Bounded(
            reason="No row of this slice was scored." if "slice" in fields else ALL_FAILED
        )
    return Estimate(
        **candidate.identity,
        **fields,
        **dict(bounds),
        metric=metric.name,
        rows=len(layout.distinct),
        value=defined(sample.value),
    )


def _bounds(options: IntervalOptions, metric: Metric, held_out: HeldOut, sample: Sample) -> Bounded:
    """A method that is asked for by name keeps its published form."""
    layout = held_out.layout
    if options.method not in ("corrected_t", "normal"):
        return _default_bounds(floors.one_pass(metric, held_out, options.level), layout, sample)
    method = "cv_wald" if isinstance(layout.design.scheme, LeaveOneOut) else "corrected_t"
    estimate = intervals.by_student(
        sample.value, sample.variance, sample.freedom, options.level, method
    )
    return intervals.for_metric(metric, estimate, layout.distinct_target, sample.units, plain=True)


def _default_bounds(case: Case, layout: Layout, sample: Sample) -> Bounded:
    spread = floors.of_score(sample, layout, case).spread
    estimate = intervals.by_student(
        sample.value,
        spread.variance,
        round(spread.freedom),
        case.level,
        floors.METHOD,
        spread.growth,
    )
    bounds = intervals.for_metric(case.metric, estimate, layout.distinct_target, sample.units)
    if floors.rests_on_class_counts(case.metric) and np.isfinite(case.value):
        return _at_least(bounds, interval_of(case).limits)
    return bounds


def _at_least(bounds: Bounded, of_one_model: Limits | None) -> Bounded:
    """The test-set interval knows which rows decide the metric, even where a cell is empty."""
    if of_one_model is None or bounds.low is None or bounds.high is None:
        return bounds
    low, high = joined((bounds.low, bounds.high), of_one_model)
    return bounds.model_copy(update={"low": low, "high": high})


def _explained(bounds: Bounded, metric: Metric, layout: Layout, sample: Sample) -> Bounded:
    scheme = layout.design.scheme
    notes = [bounds.reason]
    total = layout.design.count
    if missed := total - len(layout.present):
        notes.append(f"{missed} of {total} splits had no scored rows here and were left out.")
    if undefined := len(layout.present) - len(sample.defined):
        notes.append(
            f"Undefined in {undefined} of {total} splits, which were left out, since "
            f"{metric.undefined_when}."
        )
    if isinstance(scheme, LeaveOneOut | Forward) and bounds.low is not None:
        notes.append(f"The interval is approximate for `{scheme.scheme}` splits.")
    return bounds.model_copy(update={"reason": " ".join(filter(None, notes)) or None})
