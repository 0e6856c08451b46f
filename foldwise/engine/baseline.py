"""The dummy baseline: always predict the mean, or the class shares."""

from typing import Any

import numpy as np

from foldwise.contracts.details import BaselineScore
from foldwise.engine.arrays import Ints, defined
from foldwise.engine.metrics import Metric
from foldwise.engine.outcomes import Prediction, Target
from foldwise.engine.study import Study


def constant_prediction(learnt_from: Target, rows: int) -> Prediction:
    if not learnt_from.classes:
        return Prediction(np.full(rows, learnt_from.values.mean()))
    counts = np.bincount(learnt_from.values, minlength=len(learnt_from.classes))
    shares = np.tile(counts / counts.sum(), (rows, 1))
    return Prediction(np.full(rows, counts.argmax(), np.int32), shares)


def baseline_scores(
    study: Study[Any], rows: Ints | None = None, training_rows: Ints | None = None
) -> list[BaselineScore]:
    """On `rows` (all by default), of the constant learnt from `training_rows` (those same rows)."""
    target = study.data.target
    tested = target if rows is None else target.take(rows)
    learnt_from = tested if training_rows is None else target.take(training_rows)
    prediction = constant_prediction(learnt_from, len(tested.values))
    return [_baseline(metric, tested, prediction) for metric in study.metrics]


def _baseline(metric: Metric, tested: Target, prediction: Prediction) -> BaselineScore:
    score = metric.score(tested, prediction)
    # The mean's R squared is 0 but for rounding.
    return BaselineScore(
        metric=metric.name, value=defined(round(score, 12) + 0.0 if metric.name == "r2" else score)
    )
