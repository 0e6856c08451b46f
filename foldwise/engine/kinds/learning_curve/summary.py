"""The answer to "will more data help?", in words."""

from collections.abc import Mapping, Sequence

import numpy as np

from foldwise.contracts.estimates import Estimate
from foldwise.contracts.requests import LearningCurveRequest
from foldwise.engine import summaries
from foldwise.engine.fits import Candidate
from foldwise.engine.kinds.learning_curve.forecast import FURTHEST, gain
from foldwise.engine.metrics import METRICS
from foldwise.engine.prose import number, with_interval
from foldwise.engine.resampled.sample import Sample
from foldwise.engine.results import Results
from foldwise.engine.study import Study

# A gain below this share of the loss is not worth doubling a table for, however sure it is.
NEGLIGIBLE = 0.02


def describe(
    study: Study[LearningCurveRequest],
    results: Results,
    curves: Mapping[tuple[Candidate, str], Sequence[Sample]],
) -> str:
    sizes = study.request.train_sizes or []
    largest = [each for each in results.estimates if each.train_size == sizes[-1]]
    best = summaries.best_estimate(study, largest, "test")
    if best is None:
        return summaries.undefined_score(study, results)
    candidate = study.candidates[summaries.place_of(study, best)]
    score = (
        f"With {sizes[-1]:,} training rows, {candidate.title} has {best.metric} "
        f"{with_interval(best)}{summaries.against_baseline(best, results)}."
    )
    trend = _trend(study, results, best, curves[candidate, best.metric])
    return " ".join(filter(None, [score, trend, _outlook(study, results, best)]))


def _trend(
    study: Study[LearningCurveRequest], results: Results, best: Estimate, curve: Sequence[Sample]
) -> str:
    sizes, metric = study.request.train_sizes or [], METRICS[best.metric]
    if len(sizes) < 2 or not metric.direction:
        return ""
    half = int(np.abs(np.log(np.array(sizes[:-1]) * 2 / sizes[-1])).argmin())
    if not np.isfinite(curve[half].value):
        return ""
    least, most = gain(metric, curve[half], curve[-1], study.request.interval.level)
    if not least < most:
        least, most = _gain_between(results, best, sizes[half])
    loss = metric.high - curve[-1].value if metric.direction > 0 else curve[-1].value
    change = f"it was {number(curve[half].value)} with {sizes[half]:,} rows"
    if most <= NEGLIGIBLE * loss:
        train = summaries.training_score(results.estimates, best)
        overfits = train is not None and summaries.overfits(best, train)
        remedy = "a simpler or averaged model" if overfits else "a more flexible model"
        return f"More rows are unlikely to help, as {change}: try better features or {remedy}."
    if least > 0:
        return f"More rows should help: the curve is still improving, as {change}."
    at_most = f", a gain of {number(most)} at most" if np.isfinite(most) else ""
    return f"More rows are not shown to help: {change}{at_most}."


def _gain_between(results: Results, best: Estimate, size: int) -> tuple[float, float]:
    """From the two scores' own intervals, for a single split or splits that all agree."""
    wanted = (summaries.title(best), best.metric, "test", size)
    earlier = next(
        each
        for each in results.estimates
        if (summaries.title(each), each.metric, each.quantity, each.train_size) == wanted
    )
    later_bounds, earlier_bounds = np.array(
        [[best.low, best.high], [earlier.high, earlier.low]], float
    )
    least, most = np.sort(METRICS[best.metric].direction * (later_bounds - earlier_bounds))
    return least, most


def _outlook(study: Study[LearningCurveRequest], results: Results, best: Estimate) -> str:
    def own(row: object) -> bool:
        return all(
            getattr(row, name) == getattr(best, name) for name in ("model", "params", "metric")
        )

    law = next(filter(own, results.details.curves), None)
    if law is None:
        return ""
    if (goal := study.request.goal) is not None:
        if law.rows_needed is None:
            return (
                f"The fitted curve does not reach {number(goal)} within {FURTHEST} times the rows."
            )
        return f"The fitted curve reaches {number(goal)} at roughly {law.rows_needed:,} rows."
    ahead = next(each for each in results.estimates if own(each) and each.quantity == "forecast")
    return f"A forecast for {ahead.train_size:,} rows is {with_interval(ahead)}."
