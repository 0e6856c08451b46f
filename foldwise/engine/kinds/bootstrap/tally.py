"""From predictions to scores for each round and sums for each row.

Round 0 is the fit on all rows. Every fit predicts all rows.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from foldwise.contracts.requests import BootstrapRequest
from foldwise.engine.arrays import Array, Floats, Ints
from foldwise.engine.fits import Candidate
from foldwise.engine.kinds.bootstrap.influence import round_products
from foldwise.engine.metrics import METRICS, Metric
from foldwise.engine.metrics.metric import ratio
from foldwise.engine.outcomes import Prediction, Target
from foldwise.engine.study import Partial, Round, Study

MEAN_LOSSES = {"rmse": "mse", "r2": "mse", "accuracy": "error_rate"}


def by_row(metric: Metric) -> Metric:
    """What the .632 rules work on: the mean loss that the metric follows from, or else itself."""
    return METRICS[MEAN_LOSSES.get(metric.name, metric.name)]


def from_means(metric: Metric, target: Target, means: Floats) -> Floats:
    """From the units of `by_row(metric)` to the metric's own, and inside its range."""
    if metric.name == "rmse":
        means = np.sqrt(np.maximum(means, 0))
    elif metric.name == "accuracy":
        means = 1 - means
    elif metric.name == "r2":
        means = 1 - means / (target.values.var() if np.ptp(target.values) else np.nan)
    return np.asarray(np.clip(means, *metric.limits(target)))


def reduce(
    study: Study[BootstrapRequest], candidate: Candidate, rounds: Sequence[Round]
) -> Partial:
    metrics, target = study.metrics_of(candidate), study.data.target
    sums: dict[str, Array] = {}
    stacks: dict[str, list[Array | int]] = defaultdict(list)
    for each in rounds:
        [split], [prediction] = each.splits, each.predictions
        if prediction is None:
            continue
        if each.index == 0:
            for metric in {*metrics, *map(by_row, metrics)}:
                both = metric.score(target, prediction), metric.no_information(target, prediction)
                stacks[f"full/{metric.name}"].append(np.array(both))
            continue
        values = _row_values(metrics, target, prediction)
        weights = np.array([split.counts == 0, np.ones(len(split.counts)), split.counts])
        stacks["round"].append(each.index - 1)
        for metric in metrics:
            scores = _scores(metric, values, weights, target, prediction)
            stacks[f"scores/{metric.name}"].append(scores)
        for name, amounts in _row_sums(study, split.counts, weights[0], values).items():
            sums[name] = sums.get(name, 0) + amounts
    return Partial(sums, {name: np.array(values) for name, values in stacks.items()})


def _row_values(metrics: list[Metric], target: Target, prediction: Prediction) -> dict[str, Floats]:
    means = set(map(by_row, metrics))
    return {each.name: each.row_values(target, prediction) for each in means if each.row_values}


def _scores(
    metric: Metric,
    values: dict[str, Floats],
    weights: Floats,
    target: Target,
    prediction: Prediction,
) -> Floats:
    """(3,) out of bag, on the original rows, and on the sample itself."""
    # R squared also needs the target's spread under each set of weights.
    if metric.name == "r2" or (losses := values.get(by_row(metric).name)) is None:
        return metric.scorer(target, prediction)(weights)
    means = ratio(weights @ losses, weights.sum(axis=1))
    return from_means(metric, target, means)


def _row_sums(
    study: Study[BootstrapRequest], counts: Ints, left_out: Floats, values: dict[str, Floats]
) -> dict[str, Floats]:
    sums = {"left_out": left_out} | {
        f"sum/{name}": each * left_out for name, each in values.items()
    }
    if study.request.interval.method == "standard_error":
        for name, each in values.items():
            sums[f"products/{name}"] = round_products(*_by_unit(study.data.groups, counts, each))
    return sums


def _by_unit(groups: Ints | None, counts: Ints, values: Floats) -> tuple[Ints, Floats]:
    """A group's value is its sum over the mean size of a group, so that rows weigh equally."""
    if groups is None:
        return counts, values
    sums = np.bincount(groups, values)
    draws = np.empty(len(sums), counts.dtype)
    draws[groups] = counts
    return draws, sums * len(sums) / len(groups)
