"""The test rows, whole or by slice, and the estimates and comparisons on each such portion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from foldwise.contracts.estimates import Comparison, Estimate, SliceKey
from foldwise.contracts.requests import BaseRequest
from foldwise.engine import comparisons
from foldwise.engine.arrays import Ints, defined
from foldwise.engine.columns import dense_codes
from foldwise.engine.data import Data, Slicing
from foldwise.engine.fixed.cases import Case, Interval
from foldwise.engine.fixed.choosing import outcome_of
from foldwise.engine.fixed.estimation import interval_of, why_undefined
from foldwise.engine.fixed.paired import Pair
from foldwise.engine.intervals.clusters import time_blocks
from foldwise.engine.metrics import Metric
from foldwise.engine.outcomes import Prediction, Target
from foldwise.engine.results import Results
from foldwise.engine.study import Study

FAILED = "The fit failed."


@dataclass(frozen=True, eq=False)
class Portion:
    target: Target
    predictions: Sequence[Prediction | None]
    """One for each of the study's candidates. None where the fit failed."""
    units: Ints | None
    key: SliceKey | None = None

    @property
    def rows(self) -> int:
        return len(self.target.values)

    def slices(self, slicing: Slicing, rows: Ints) -> Iterator["Portion"]:
        """Every slice, even one with no test rows. `rows` are this portion's, in the data."""
        # Small codes are sorted by radix, in one pass.
        codes = slicing.codes[rows].astype(np.min_scalar_type(len(slicing.values)))
        ends = np.cumsum(np.bincount(codes, minlength=len(slicing.values)))
        members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
        for value, within in zip(slicing.values, members, strict=True):
            yield Portion(
                self.target.take(within),
                [each and each.take(within) for each in self.predictions],
                None if self.units is None else dense_codes(self.units[within]),
                {slicing.column: value},
            )

    def case(self, request: BaseRequest, metric: Metric, index: int) -> Case | None:
        if (prediction := self.predictions[index]) is None:
            return None
        return Case(metric, self.target, prediction, request.interval, self.units, request.seed)


def units_of(data: Data, rows: Ints) -> Ints | None:
    """What is independent among these rows: groups, else blocks of time, else the rows (None)."""
    if data.groups is not None:
        return dense_codes(data.groups[rows])
    return None if data.times is None else time_blocks(data.times[rows])


def score(study: Study[BaseRequest], portion: Portion, **fields: Any) -> Results:
    """Only the baselines' cases are kept, since each holds arrays as long as the rows."""
    baseline_of = dict(comparisons.pairs(study))
    baselines = {
        (index, metric): portion.case(study.request, metric, index)
        for index in set(baseline_of.values())
        for metric in study.metrics_of(study.candidates[index])
    }
    results = Results()
    for index, candidate in enumerate(study.candidates):
        for metric in study.metrics_of(candidate):
            case = baselines.get((index, metric)) or portion.case(study.request, metric, index)
            about = {**candidate.identity, **fields, "metric": metric.name, "slice": portion.key}
            interval = interval_of(case) if case else Interval(None, None, FAILED)
            results.estimates.append(estimate(case, interval, about))
            results.findings.extend(interval.findings)
            if index in baseline_of and (key := (baseline_of[index], metric)) in baselines:
                other = study.candidates[baseline_of[index]]
                about |= {"baseline": other.name, "baseline_params": other.params}
                results.comparisons.append(_comparison(study.request, case, baselines[key], about))
    return results


def estimate(case: Case | None, interval: Interval, about: dict[str, Any]) -> Estimate:
    low, high = interval.limits or (None, None)
    return Estimate(
        **about,
        rows=case.rows if case else 0,
        value=defined(case.value) if case else None,
        low=low,
        high=high,
        level=case.level if case and interval.limits else None,
        method=interval.method if interval.limits else None,
        reason=interval.reason,
    )


def _comparison(
    request: BaseRequest, model: Case | None, baseline: Case | None, about: dict[str, Any]
) -> Comparison:
    if model is None or baseline is None:
        return _undecided(FAILED, about)
    if unscored := [each for each in (model, baseline) if not isfinite(each.value)]:
        return _undecided(why_undefined(unscored[0]), about)
    pair = Pair(model, baseline)
    outcome = outcome_of(pair, request.compare.test)
    low, high = outcome.limits or (None, None)
    margin = request.compare.margins.get(model.metric.name, 0)
    return Comparison(
        **about,
        difference=pair.difference,
        low=low,
        high=high,
        test=outcome.test,
        statistic=outcome.statistic,
        p_value=outcome.p_value,
        verdict=comparisons.verdict(model.metric, low, high, margin),
        reason=outcome.reason,
    )


def _undecided(reason: str, about: dict[str, Any]) -> Comparison:
    return Comparison(**about, difference=None, test="none", verdict="inconclusive", reason=reason)
