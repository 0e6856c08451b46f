"""The constant guess: always predict the mean, or the class shares."""

from typing import Any

import numpy as np

from foldwise.contracts.details import BaselineScore
from foldwise.engine.arrays import Ints, defined
from foldwise.engine.fixed.choosing import outcome_of
from foldwise.engine.fixed.paired import Pair
from foldwise.engine.fixed.portions import Portion, units_of
from foldwise.engine.intervals.quantiles import Limits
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


def paired_on_rows(
    study: Study[Any], rows: Ints, metric: Metric, prediction: Prediction, guess: Prediction
) -> Limits | None:
    """Bounds on one fitted model's score minus the guess's, by the default test."""
    portion = Portion(study.data.target.take(rows), [prediction, guess], units_of(study.data, rows))
    model, constant = (portion.case(study.request, metric, index) for index in (0, 1))
    assert model and constant
    return outcome_of(Pair(model, constant), "auto").limits


def _baseline(metric: Metric, tested: Target, prediction: Prediction) -> BaselineScore:
    score = metric.score(tested, prediction)
    # The mean's R squared is 0 but for rounding.
    return BaselineScore(
        metric=metric.name, value=defined(round(score, 12) + 0.0 if metric.name == "r2" else score)
    )
