"""How good are these logged predictions? Nothing is fitted, so all the work is in the summary."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.contracts.details import Details
from foldwise.contracts.requests import PredictionsRequest
from foldwise.engine import fixed
from foldwise.engine.baseline import baseline_scores, constant_prediction, paired_on_rows
from foldwise.engine.intervals.quantiles import Limits
from foldwise.engine.logged import read_prediction
from foldwise.engine.metrics import Metric
from foldwise.engine.outcomes import Prediction
from foldwise.engine.results import Results
from foldwise.engine.rows import Piece, prediction_columns
from foldwise.engine.study import Partial, Plan, Study
from foldwise.engine.summaries import describe_scores

ESTIMAND = "The score of these very models on new rows from the same population as the table's."


def plan(study: Study[PredictionsRequest]) -> Plan:
    fixed.check(study)
    predictions = [
        read_prediction(study, model, f"/models/{index}")
        for index, model in enumerate(study.request.models)
    ]
    return Plan(
        study.request, partial(_summarise, study, predictions), partial(_rows, study, predictions)
    )


def _summarise(
    study: Study[PredictionsRequest], predictions: Sequence[Prediction], _: Sequence[Partial]
) -> Results:
    rows = np.arange(study.data.rows)

    def paired(index: int, metric: Metric) -> Limits | None:
        guess = constant_prediction(study.data.target, len(rows))
        return paired_on_rows(study, rows, metric, predictions[index], guess)

    results = fixed.assess(study, rows, predictions)
    with np.errstate(over="ignore", invalid="ignore"):
        results += Results(details=Details(estimand=ESTIMAND, baseline=baseline_scores(study)))
        return replace(results, summary=describe_scores(study, results, "test", paired))


def _rows(
    study: Study[PredictionsRequest], predictions: Sequence[Prediction], _: Sequence[Partial]
) -> Iterator[Piece]:
    target = study.data.target
    shared = {"row": np.arange(study.data.rows), "target": target.values}
    for candidate, prediction in zip(study.candidates, predictions, strict=True):
        yield candidate, shared | prediction_columns(target, prediction)
