"""The nested cross-validation interval of Bates, Hastie and Tibshirani (2023). Nothing is tuned.

Within each repeat, a model is fitted without each pair of folds. How far the inner estimates
miss the fold that they did not see measures the error of cross-validation itself.
"""

from itertools import combinations
from typing import Any

import numpy as np

from foldwise.contracts.resampling import KFold
from foldwise.engine.arrays import Array, Floats, Ints
from foldwise.engine.fits import Split
from foldwise.engine.kinds.cross_validation.extra import ExtraRounds, refuse
from foldwise.engine.metrics import METRICS, Metric
from foldwise.engine.outcomes import Prediction, Target
from foldwise.engine.resampled.held_out import HeldOut
from foldwise.engine.splitting.designs import Design
from foldwise.engine.study import Round, Study

# These are functions of the mean squared error, and take its interval by the delta method.
THROUGH_MSE = ("rmse", "r2")


def extra(study: Study[Any], design: Design) -> ExtraRounds:
    folds, data = design.folds, study.data
    if not isinstance(design.scheme, KFold) or folds < 3 or data.rows < 2 * folds:
        raise refuse("nested_cv", "`kfold` with at least 3 folds of 2 rows")
    if data.groups is not None:
        raise refuse("nested_cv", "independent rows, so no `group`")
    if not any(map(_suits, study.metrics)):
        raise refuse("nested_cv", "a metric that is a mean over rows, such as accuracy or mse")
    pair_count = folds * (folds - 1) // 2

    def tests(index: int) -> list[Ints]:
        repeat, pair = divmod(index, pair_count)
        both = list(combinations(range(folds), 2))[pair]
        return [design.partition(repeat * folds + fold).test for fold in both]

    def split(index: int) -> Split:
        predict = np.concatenate(tests(index))
        counts = np.ones(data.rows, np.uint8)
        counts[predict] = 0
        return Split(counts, predict, (study.request.seed, index, 1))

    def reduce(metric: Metric, done: Round) -> Array:
        if (prediction := done.predictions[0]) is None:
            return np.full((2, 3), np.nan)
        losses = _losses(metric, data.target.take(done.splits[0].predict), prediction)
        return np.array([_moments(part) for part in np.split(losses, [len(tests(done.index)[0])])])

    estimand = f"The score on new rows of the model fitted on all {data.rows:,} rows."
    rounds = design.repeats * pair_count
    return ExtraRounds(study, estimand, rounds, split, reduce, _estimate, _suits)


def _suits(metric: Metric) -> bool:
    return metric.row_values is not None or metric.name in THROUGH_MSE


def _losses(metric: Metric, target: Target, prediction: Prediction) -> Floats:
    row_values = metric.row_values or METRICS["mse"].row_values
    assert row_values is not None
    return row_values(target, prediction)


def _moments(losses: Floats) -> Floats:
    return np.array([len(losses), losses.sum(), losses @ losses])


def _estimate(metric: Metric, held_out: HeldOut, by_pair: Array) -> tuple[float, float]:
    layout, design = held_out.layout, held_out.layout.design
    if len(layout.present) < design.count:
        return np.nan, np.nan
    losses = _losses(metric, layout.target, held_out.prediction)
    outer = [losses[rows] for _, rows in held_out.by_split()]
    value, variance = bates(outer, by_pair, design.folds, layout.data.rows)
    if metric.name == "rmse":
        return float(np.sqrt(max(value, 0))), variance / (4 * value) if value > 0 else 0.0
    if metric.name == "r2":
        spread = float(layout.data.target.values.var())
        return 1 - value / spread, variance / spread**2
    return value, variance


def bates(outer: list[Floats], by_pair: Array, folds: int, rows: int) -> tuple[float, float]:
    """The estimate and its variance.

    `outer` has the losses of each plain split. `by_pair` is (repeats * pairs, 2, 3): the count,
    sum and sum of squares of the losses on each fold of a pair, from the fit without both.
    """
    first, second = np.triu_indices(folds, 1)
    by_pair = by_pair.reshape(-1, len(first), 2, 3)
    # A fold's inner losses are those on its partner, in each pair that it belongs to.
    is_fold = np.eye(folds)
    inner = is_fold[second].T @ by_pair[:, :, 0] + is_fold[first].T @ by_pair[:, :, 1]
    inner = inner.reshape(-1, 3)
    misses = (inner[:, 1] / inner[:, 0] - [each.mean() for each in outer]) ** 2
    noise = [each.var(ddof=1) / len(each) for each in outer]
    count, total, squares = inner.sum(axis=0)
    naive = max(squares - total**2 / count, 0) / (count - 1) / rows
    variance = np.clip((folds - 1) / folds * np.mean(misses - noise), naive, naive * folds)
    inner_mean, outer_mean = total / count, np.concatenate(outer).mean()
    return float(inner_mean - (2 - 2 / folds) * (inner_mean - outer_mean)), float(variance)
