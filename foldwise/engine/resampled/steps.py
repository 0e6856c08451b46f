"""What the kinds built on a design share: their splits, what they keep of a fit, their rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from foldwise.contracts.details import BaselineScore, Details
from foldwise.contracts.estimates import Estimate
from foldwise.contracts.problems import Invalid
from foldwise.contracts.resampling import Forward
from foldwise.engine.arrays import Array, Floats, defined
from foldwise.engine.baseline import baseline_scores, constant_prediction, paired_on_rows
from foldwise.engine.fits import Candidate, Split
from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.quantiles import Limits
from foldwise.engine.intervals.spread import symmetric
from foldwise.engine.metrics import Metric
from foldwise.engine.outcomes import Prediction, concatenate
from foldwise.engine.resampled import floors
from foldwise.engine.resampled.estimates import ALL_FAILED
from foldwise.engine.resampled.held_out import HeldOut, Layout, keep, restore, sample_of
from foldwise.engine.resampled.sample import mean_of
from foldwise.engine.resampled.scoring import listed
from foldwise.engine.results import Results
from foldwise.engine.rows import Piece, prediction_columns
from foldwise.engine.splitting.designs import Design, Partition
from foldwise.engine.study import Partial, Study

NO_INTERVAL = "A training score says nothing of new rows, so it has no interval."

Fitted = tuple[Split, Prediction | None]


def split_of(partition: Partition, identity: tuple[int, ...], with_training: bool = False) -> Split:
    """It predicts the test rows and then, if asked, the training rows."""
    predict = partition.test
    if with_training:
        predict = np.concatenate([predict, np.flatnonzero(partition.counts.view(np.bool_))])
    return Split(partition.counts, predict, identity)


def check_kept(study: Study[Any], design: Design, copies: int = 1) -> None:
    fraction = getattr(design.scheme, "test_fraction", None) or 1
    rows = study.data.appended or round(study.data.rows * fraction) * design.repeats
    kept = rows * copies * len(study.candidates) * (1 + len(study.data.target.classes))
    if kept > study.limits.max_kept_predictions:
        raise Invalid(
            "/resampling",
            f"This job would keep {kept:,} predicted values, and the limit max_kept_predictions is "
            f"{study.limits.max_kept_predictions:,}. Ask for fewer repeats or grid points.",
        )


def keep_with_training(
    study: Study[Any], candidate: Candidate, fitted: Sequence[Fitted], name: str = "test"
) -> dict[str, Array]:
    """For splits made `with_training`: their test predictions, and only the training scores."""
    metrics = study.metrics_of(candidate)
    scores = np.full((len(fitted), len(metrics)), np.nan)
    tested: list[Prediction | None] = []
    for index, (split, prediction) in enumerate(fitted):
        if prediction is None:
            tested.append(None)
            continue
        test_rows = len(split.predict) - np.count_nonzero(split.counts)
        tested.append(prediction.take(slice(test_rows)))
        target = study.data.target.take(split.predict[test_rows:])
        trained = prediction.take(slice(test_rows, None))
        scores[index] = [metric.score(target, trained) for metric in metrics]
    return keep(tested, name) | {f"{name}.training_scores": scores}


def training_results(
    study: Study[Any], candidate: Candidate, scores: Floats, train_size: int
) -> Results:
    """`scores` is (splits, the candidate's metrics)."""
    estimates, lists = [], []
    fields: dict[str, Any] = {"quantity": "train", "train_size": train_size}
    for metric, column in zip(study.metrics_of(candidate), scores.T, strict=True):
        value = defined(mean_of(column, 0, 0).value)
        undefined = ALL_FAILED if np.isnan(scores).all() else f"Undefined: {metric.undefined_when}."
        reason = undefined if value is None else NO_INTERVAL
        estimates.append(
            Estimate(
                **candidate.identity,
                **fields,
                metric=metric.name,
                rows=train_size,
                value=value,
                reason=reason,
            )
        )
        lists.append(listed(candidate, metric, column, **fields))
    return Results(estimates=estimates, details=Details(scores=lists))


def baseline_of_design(study: Study[Any], layout: Layout) -> list[BaselineScore]:
    if _shares_a_constant(layout):
        return baseline_scores(study, layout.distinct)
    guesses = _guesses(layout)
    return [
        BaselineScore(metric=metric.name, value=defined(sample_of(metric, guesses).value))
        for metric in study.metrics
    ]


def paired_with_guess(study: Study[Any], held_out: HeldOut, metric: Metric) -> Limits | None:
    """Bounds on a candidate's score minus the constant guess's, by the default test."""
    layout, level = held_out.layout, study.request.interval.level
    guesses = _guesses(layout)
    if layout.design.count == 1:
        return paired_on_rows(study, layout.rows, metric, held_out.prediction, guesses.prediction)
    by_split = sample_of(metric, held_out) - sample_of(metric, guesses)
    found = floors.of_difference(metric, by_split, (held_out, guesses), level)
    if not found.variance > 0:
        return None
    return symmetric(found.value, found.variance, quantiles.student(level, found.freedom))


def _shares_a_constant(layout: Layout) -> bool:
    """Shuffled folds all learn about the table's own constant. Other splits each learn theirs."""
    tests_all = len(layout.distinct) == layout.data.rows
    return tests_all and layout.design.shuffled and layout.data.times is None


def _guesses(layout: Layout) -> HeldOut:
    if _shares_a_constant(layout):
        return HeldOut(layout, constant_prediction(layout.distinct_target, len(layout.rows)))
    guesses = [
        constant_prediction(layout.data.target.take(each.counts > 0), len(each.test))
        for each in map(layout.design.partition, layout.present.tolist())
    ]
    return HeldOut(layout, concatenate(guesses))


def estimand_of(design: Design, train_size: int) -> str:
    if design.count == 1:
        return (
            f"The score on new rows of the one model that was fitted on these {train_size:,} rows."
        )
    if isinstance(design.scheme, Forward):
        return "The score on the next period of a model fitted on the rows before it."
    return f"The score on new rows, averaged over training sets of {train_size:,} rows."


def rows_of(candidate: Candidate, held_out: HeldOut, **constants: int) -> Iterator[Piece]:
    layout = held_out.layout
    if len(layout.rows):
        columns: dict[str, Array] = {"row": layout.rows}
        columns |= {
            name: np.full(len(layout.rows), each, np.int32) for name, each in constants.items()
        }
        columns |= layout.places
        yield candidate, columns | prediction_columns(layout.target, held_out.prediction)


def rows_of_all(
    study: Study[Any], layout: Callable[[], Layout], partials: Sequence[Partial]
) -> Iterator[Piece]:
    for candidate, partial in zip(study.candidates, partials, strict=True):
        yield from rows_of(candidate, restore(layout(), partial))
