"""A case's interval by the requested method, held to what every interval must satisfy."""

from dataclasses import replace
from math import isfinite

import numpy as np

from foldwise.engine.fixed.cases import Case, Interval
from foldwise.engine.fixed.defaults import default
from foldwise.engine.fixed.requested import METHODS
from foldwise.engine.metrics import confusion
from foldwise.engine.metrics.labels import SHARES, tally_of

NO_WIDTH = "The score does not vary between resamples of these rows."
TOO_LARGE = "The numbers are too large to compute with."


def interval_of(case: Case) -> Interval:
    """It holds the estimate, stays in the metric's range and has a width, or says why not."""
    if not isfinite(case.value):
        return Interval(None, None, why_undefined(case))
    return _by_method(case).noting(_missing_classes(case))


def why_undefined(case: Case) -> str:
    if case.rows == 0:
        return "There are no test rows."
    if np.isinf(case.value):
        return TOO_LARGE
    return f"The metric {case.metric.name} is undefined when {case.metric.undefined_when}."


def _by_method(case: Case) -> Interval:
    name = case.options.method
    if name == "auto" or case.unit_count < 2:
        return _sound(case, default(case))
    if not METHODS[name].suits(case.metric, case.target):
        why = f"The {name} method does not suit {case.metric.name}."
    elif (interval := _sound(case, METHODS[name].run(case))).limits:
        return interval
    else:
        why = interval.reason or NO_WIDTH
    instead = _sound(case, default(case))
    return instead.noting(f"{why} This is the default interval.") if instead.limits else instead


def _sound(case: Case, interval: Interval) -> Interval:
    if interval.limits is None:
        return interval
    low, high = interval.limits
    if not isfinite(high - low):
        return Interval(None, None, TOO_LARGE)
    lowest, highest = case.metric.limits(case.target)
    low, high = max(min(low, case.value), lowest), min(max(high, case.value), highest)
    if high - low <= 1e-12 * abs(case.value):
        return Interval(None, None, NO_WIDTH)
    return replace(interval, limits=(low, high))


def _missing_classes(case: Case) -> str | None:
    """Says so if an average over classes leaves some out, or counts them as 0."""
    name, classes = case.metric.name, len(case.target.classes)
    if classes < 3:
        return None
    if case.metric.ranks or name == "balanced_accuracy":
        present = np.count_nonzero(np.bincount(case.target.values))
        note = f"Over the {present} classes of {classes} that have rows."
        return note if present < classes else None
    if name not in SHARES:
        return None
    tally = tally_of(confusion(case.target, case.prediction))
    seen = tally.actual + tally.predicted > 0
    empty = np.count_nonzero(seen & (SHARES[name](tally)[1] == 0))
    if seen.all() and not empty:
        return None
    zeros = f" For {empty} of them it is 0/0, which counts as 0." if empty else ""
    return f"Over the {seen.sum()} classes of {classes} that are true or predicted.{zeros}"
