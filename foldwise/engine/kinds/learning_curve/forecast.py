"""A cautious forecast of the score at sizes beyond the curve."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from foldwise.contracts.details import Curve, Details
from foldwise.contracts.estimates import Estimate
from foldwise.contracts.requests import LearningCurveRequest
from foldwise.engine.arrays import Floats, random_stream
from foldwise.engine.fits import Candidate
from foldwise.engine.intervals import quantiles
from foldwise.engine.kinds.learning_curve import power_law
from foldwise.engine.metrics import Metric
from foldwise.engine.resampled.sample import Sample
from foldwise.engine.results import Results
from foldwise.engine.study import Study

FEWEST_SIZES = 4
FAR = 2
FURTHEST = 10
RESAMPLES = 200


def forecast(
    study: Study[LearningCurveRequest],
    candidate: Candidate,
    metric: Metric,
    curve: Sequence[Sample],
    estimates: Sequence[Estimate],
) -> Results:
    """`curve` has the candidate's test score at each of the request's sizes."""
    request = study.request
    ahead = request.forecast_sizes or []
    shared = {**candidate.identity, "metric": metric.name, "quantity": "forecast"}
    scored = [
        (size, sample)
        for size, sample in zip(request.train_sizes or [], curve, strict=True)
        if np.isfinite(sample.value)
    ]
    sizes, curve = np.array([size for size, _ in scored], float), [each for _, each in scored]

    def refuse(reason: str) -> Results:
        rows = [Estimate(**shared, train_size=size, value=None, reason=reason) for size in ahead]
        return Results(estimates=rows)

    if reason := _obstacle(study, metric, curve):
        return refuse(reason)
    losses, weights = _losses(metric, curve, request.seed), _weights(sizes, curve)
    laws = power_law.fit(sizes, losses, weights)
    if laws.scale[0] * sizes[0] ** -laws.exponent[0] <= 1e-9 * losses[0].max():
        return refuse("The score does not improve with size, so there is no trend to extend.")
    backtest = (
        power_law.fit(sizes[:-1], losses[:1, :-1], weights[:-1]).at(sizes[-1])[0] - losses[0, -1]
    )
    last = next(
        each
        for each in reversed(estimates)
        if (each.model, each.params, each.metric) == (candidate.name, candidate.params, metric.name)
        and (each.quantity, each.train_size) == ("test", sizes[-1])
    )
    rows = [
        Estimate(**shared, train_size=size, **_band(study, metric, laws, size, last, backtest))
        for size in ahead
    ]
    law = Curve(
        **candidate.identity,
        metric=metric.name,
        floor=laws.floor[0],
        scale=laws.scale[0],
        exponent=laws.exponent[0],
        backtest_error=-metric.direction * backtest,
        rows_needed=_rows_needed(study, metric, laws, sizes),
    )
    return Results(estimates=rows, details=Details(curves=[law]))


def gain(metric: Metric, smaller: Sample, larger: Sample, level: float) -> tuple[float, float]:
    """Bounds on how much better the larger size scores. NaN if there is only one split."""
    difference = larger - smaller
    reach = quantiles.student(level, difference.freedom) * np.sqrt(difference.variance)
    return metric.direction * difference.value - reach, metric.direction * difference.value + reach


def _obstacle(study: Study[LearningCurveRequest], metric: Metric, curve: Sequence[Sample]) -> str:
    if not metric.direction:
        return f"{metric.name} has no better or worse, so it has no trend to extend."
    if len(curve) < FEWEST_SIZES:
        return f"A forecast needs scores at {FEWEST_SIZES} sizes or more."
    if _as_loss(metric, np.array(curve[-1].value)) <= 0:
        return "The score is already perfect."
    level = 1 - (1 - study.request.interval.level) / len(curve)
    if any(gain(metric, earlier, curve[-1], level)[1] < 0 for earlier in curve[:-1]):
        return "The score gets worse with size by more than chance, which no usual curve does."
    return ""


def _as_loss(metric: Metric, values: Floats) -> Floats:
    """Distance from a perfect score. It is its own inverse."""
    return metric.high - values if metric.direction > 0 else values


def _losses(metric: Metric, curve: Sequence[Sample], seed: int) -> Floats:
    """(1 + resamples, sizes): the curve, then those of its splits drawn with replacement."""
    values = np.array([sample.value for sample in curve])
    deviations = np.nan_to_num([each.replicates - each.defined.mean() for each in curve]).T
    splits = len(deviations)
    shares = (
        random_stream(seed, 9).multinomial(splits, np.full(splits, 1 / splits), RESAMPLES) / splits
    )
    return _as_loss(metric, np.vstack([values, values + shares @ deviations]))


def _weights(sizes: Floats, curve: Sequence[Sample]) -> Floats:
    variances = np.array([sample.variance for sample in curve])
    if not (variances > 0).all():
        return sizes
    return np.asarray(1 / np.maximum(variances, np.median(variances) / 10))


def _band(
    study: Study[LearningCurveRequest],
    metric: Metric,
    laws: power_law.PowerLaws,
    size: int,
    last: Estimate,
    backtest: float,
) -> dict[str, float | str | None]:
    """The resampled laws' range, widened by the last score's interval and the backtest's miss."""
    assert last.value is not None and last.train_size is not None
    scores = _as_loss(metric, laws.at(size))
    tail = (1 - study.request.interval.level) / 2
    low, high = np.quantile(scores, [tail, 1 - tail])
    below = abs(backtest) + (0 if last.low is None else last.value - last.low)
    above = abs(backtest) + (0 if last.high is None else last.high - last.value)
    band = [min(low, scores[0]) - below, scores[0], max(high, scores[0]) + above]
    low, value, high = np.clip(band, *metric.limits(study.data.target)).tolist()
    notes = ["It extends a power law, which may not hold, so its band is no confidence interval."]
    if size > FAR * last.train_size:
        notes.append(f"It reaches past {FAR} times the largest size and is only a rough guide.")
    if laws.exponent[0] in power_law.EXPONENTS[[0, -1]]:
        notes.append("The exponent is at the edge of its range, so the law fits poorly.")
    bounds = {"low": low, "high": high} if low < high else {}
    return {"value": value, **bounds, "method": "power_law", "reason": " ".join(notes)}


def _rows_needed(
    study: Study[LearningCurveRequest], metric: Metric, laws: power_law.PowerLaws, sizes: Floats
) -> int | None:
    """None unless the law reaches the goal within the range of a forecast."""
    if study.request.goal is None or metric is not study.metrics[0]:
        return None
    goal = float(_as_loss(metric, np.array(study.request.goal)))
    if laws.at(FURTHEST * sizes[-1])[0] > goal:
        return None
    needed = (laws.scale[0] / (goal - laws.floor[0])) ** (1 / laws.exponent[0])
    return ceil(float(max(needed, sizes[0])))
