"""Every metric, as a function of targets, predictions and row weights."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import inf

from foldwise.engine.arrays import Floats
from foldwise.engine.metrics import labels, losses, ranking, recalibration
from foldwise.engine.metrics.labels import LabelStatistic, confusion
from foldwise.engine.metrics.metric import Metric, Statistic
from foldwise.engine.outcomes import Outputs, Prediction, Target

__all__ = ["METRICS", "Metric", "Statistic", "confusion"]

NO_ROWS = "there are no rows"
ONE_CLASS = "the rows are all of one class"
NO_POSITIVE = "no row is of the positive class"
NO_NEGATIVE = "no row is of the negative class"


def _of_labels(name: str, formula: labels.Formula, undefined_when: str = NO_ROWS) -> Metric:
    statistic = partial(LabelStatistic, formula)
    return Metric(
        name, "classification", Outputs.VALUES, +1, 0, 1, statistic,
        lambda target, prediction: statistic(target, prediction).no_information(), undefined_when,
    )  # fmt: skip


def _share(name: str, undefined_when: str = NO_ROWS) -> Metric:
    return _of_labels(name, labels.averaged(labels.SHARES[name]), undefined_when)


def _of_ranks(
    name: str,
    statistic: Callable[[ranking.Ranking], Statistic],
    no_information: Callable[[Target, Prediction], float],
) -> Metric:
    return Metric(
        name, "classification", Outputs.SCORES, +1, 0, 1,
        partial(ranking.ranked, statistic), no_information, ONE_CLASS, ranks=True,
    )  # fmt: skip


def _mean_loss(
    name: str,
    row_values: Callable[[Target, Prediction], Floats],
    no_information: Callable[[Target, Prediction], float],
) -> Metric:
    return Metric(
        name, "regression", Outputs.VALUES, -1, 0, inf,
        lambda target, prediction: losses.Mean(row_values(target, prediction)),
        no_information, row_values=row_values,
    )  # fmt: skip


def _of_probabilities(loss: Metric, high: float) -> Metric:
    return replace(loss, task="classification", needs=Outputs.PROBABILITIES, high=high)


def _of_calibration(
    name: str,
    statistic: Callable[[Target, Prediction], Statistic],
    no_information: Callable[[Target, Prediction], float],
    undefined_when: str,
) -> Metric:
    return Metric(
        name, "classification", Outputs.PROBABILITIES, 0, -inf, inf,
        statistic, no_information, undefined_when, binary_only=True,
    )  # fmt: skip


def _root_mean_square(target: Target, prediction: Prediction) -> Statistic:
    return losses.RootMean(losses.Mean(losses.squared_errors(target, prediction)))


_ALL = (
    replace(_of_labels("accuracy", labels.accuracy), row_values=losses.hits),
    replace(_of_labels("error_rate", labels.error_rate), direction=-1, row_values=losses.misses),
    _of_labels("balanced_accuracy", labels.balanced_accuracy, ONE_CLASS),
    _share("precision", "no row is predicted positive"),
    _share("recall", NO_POSITIVE),
    _share("specificity", NO_NEGATIVE),
    _share("npv", "no row is predicted negative"),
    _share("f1", "no row is positive, or predicted to be"),
    replace(_of_labels("mcc", labels.mcc, ONE_CLASS), low=-1),
    replace(_of_labels("kappa", labels.kappa, "all rows and predictions are of one class"), low=-1),
    replace(_share("selection_rate"), direction=0, binary_only=True),
    replace(_share("false_positive_rate", NO_NEGATIVE), direction=-1, binary_only=True),
    replace(_share("false_negative_rate", NO_POSITIVE), direction=-1, binary_only=True),
    _of_ranks("roc_auc", ranking.Auc, lambda target, prediction: 0.5),
    _of_ranks("average_precision", ranking.AveragePrecision, ranking.prevalence),
    _of_probabilities(_mean_loss("log_loss", losses.log_losses, losses.unpaired_log_loss), inf),
    _of_probabilities(_mean_loss("brier", losses.brier_losses, losses.unpaired_brier), 2),
    _of_calibration(
        "calibration_slope",
        recalibration.slope,
        lambda target, prediction: 0.0,
        "the two classes' probabilities barely vary or overlap, or a class has no rows",
    ),
    _of_calibration(
        "calibration_intercept",
        recalibration.intercept,
        # It depends on how many rows are positive, and not on which.
        lambda target, prediction: recalibration.intercept(target, prediction).value(),
        f"{ONE_CLASS}, or the probabilities are too near 0 and 1 to show a shift",
    ),
    _mean_loss("mse", losses.squared_errors, losses.unpaired_mse),
    Metric(
        "rmse", "regression", Outputs.VALUES, -1, 0, inf, _root_mean_square, losses.unpaired_rmse
    ),
    _mean_loss("mae", losses.absolute_errors, losses.unpaired_mae),
    replace(
        _mean_loss("mape", losses.relative_errors, losses.unpaired_mape),
        undefined_when="the target is 0 on some row",
    ),
    Metric(
        "r2", "regression", Outputs.VALUES, +1, -inf, 1,
        losses.explained, losses.unpaired_r2, "the target is the same on every row",
    ),
)  # fmt: skip

METRICS: Mapping[str, Metric] = {metric.name: metric for metric in _ALL}
