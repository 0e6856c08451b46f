"""Interval methods that need fits of their own, run as further rounds of the same plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.contracts.estimates import Estimate
from foldwise.contracts.problems import Invalid
from foldwise.engine.arrays import Array
from foldwise.engine.fits import Candidate, Split
from foldwise.engine.intervals import quantiles
from foldwise.engine.metrics import Metric
from foldwise.engine.resampled import intervals
from foldwise.engine.resampled.held_out import HeldOut
from foldwise.engine.results import Results
from foldwise.engine.study import Partial, Plan, Round, Study


@dataclass(frozen=True, eq=False)
class ExtraRounds:
    study: Study[Any]
    estimand: str
    rounds: int
    split: Callable[[int], Split]
    """Each extra round is one split. They are counted from 0."""
    reduce: Callable[[Metric, Round], Array]
    """The few numbers to keep of a round, NaN if its fit failed."""
    estimate: Callable[[Metric, HeldOut, Array], tuple[float, float]]
    """The value and its variance, from the plain rounds and what was kept of the extra ones."""
    suits: Callable[[Metric], bool] = lambda metric: True
    """The other metrics keep their default interval."""

    def rebound(
        self, results: Results, held_out: Sequence[HeldOut], partials: Sequence[Partial]
    ) -> Results:
        """Replace the overall estimates, which `assess` lists first and in this order."""
        estimates = list(results.estimates)
        scored = [
            (metric, each, partial)
            for candidate, each, partial in zip(
                self.study.candidates, held_out, partials, strict=True
            )
            for metric in self.study.metrics_of(candidate)
        ]
        for index, (metric, each, partial) in enumerate(scored):
            plain = estimates[index]
            if not self.suits(metric):
                method = self.study.request.interval.method
                note = f"`{method}` does not suit {metric.name}, so this is the default interval."
                reason = f"{note} {plain.reason or ''}".strip()
                estimates[index] = plain.model_copy(update={"reason": reason})
            elif plain.value is not None:
                kept = partial.stacks[f"extra.{metric.name}"]
                estimates[index] = self._rebound(plain, metric, each, kept)
        return replace(results, estimates=estimates)

    def _rebound(self, plain: Estimate, metric: Metric, held_out: HeldOut, kept: Array) -> Estimate:
        options, layout = self.study.request.interval, held_out.layout
        value, variance = self.estimate(metric, held_out, kept)
        if not np.isfinite([value, variance]).all():
            reason = f"`{options.method}` needs a score from every one of its fits, and lacks some."
            unbounded = dict.fromkeys(("low", "high", "level", "method"))
            return plain.model_copy(update=unbounded | {"reason": reason})
        value = float(np.clip(value, *metric.limits(layout.target)))
        quantile = quantiles.normal(options.level)
        uncertain = intervals.Uncertain(value, variance, quantile, options.level, options.method)
        counts_errors = metric.name in ("accuracy", "error_rate")
        bounds = intervals.for_metric(
            metric, uncertain, layout.distinct_target, layout.units, plain=not counts_errors
        )
        method = options.method if bounds.method else None
        return plain.model_copy(update=dict(bounds) | {"value": value, "method": method})


def refuse(method: str, need: str) -> Invalid:
    return Invalid("/interval/method", f"`{method}` needs {need}. Use `auto` otherwise.")


def with_extra_rounds(plan: Plan, extra: ExtraRounds) -> Plan:
    def splits(index: int) -> Sequence[Split]:
        return plan.splits(index) if index < plan.rounds else [extra.split(index - plan.rounds)]

    def reduce(candidate: Candidate, rounds: Sequence[Round]) -> Partial:
        plain = [each for each in rounds if each.index < plan.rounds]
        stacks = dict(plan.reduce(candidate, plain).stacks) if plain else {}
        if own := [replace(each, index=each.index - plan.rounds) for each in rounds[len(plain) :]]:
            for metric in filter(extra.suits, extra.study.metrics_of(candidate)):
                stacks[f"extra.{metric.name}"] = np.array(
                    [extra.reduce(metric, each) for each in own]
                )
        return Partial(stacks=stacks)

    total = plan.rounds + extra.rounds
    return replace(plan, rounds=total, fits=total, splits=splits, reduce=reduce)
