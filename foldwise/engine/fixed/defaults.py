"""The interval that `auto` picks for each metric. All are closed forms, so none depends on a seed."""

from collections.abc import Callable

from foldwise.engine.fixed import areas, means, shares
from foldwise.engine.fixed.cases import Case, Interval
from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.spread import symmetric
from foldwise.engine.metrics.recalibration import Recalibration


def default(case: Case) -> Interval:
    formula = FORMULAS.get(case.metric.name, shares.wilson)
    if case.unit_count < 2 and (case.units is not None or formula is not shares.wilson):
        return Interval(None, None, case.alone)
    return formula(case)


def _coefficient(case: Case) -> Interval:
    """Wald's, with the larger of the logistic model's variance and the sandwich estimate."""
    assert isinstance(case.statistic, Recalibration)
    modelled = case.statistic.model_variance() * case.rows / case.worth()
    variance = max(modelled, case.spread.cautious_variance(case.level))
    return Interval(symmetric(case.value, variance, quantiles.normal(case.level)), "wald")


FORMULAS: dict[str, Callable[[Case], Interval]] = {
    "mcc": shares.agreement,
    "kappa": shares.agreement,
    "roc_auc": areas.roc_area,
    "average_precision": areas.precision_area,
    "log_loss": means.probability_loss,
    "brier": means.probability_loss,
    "calibration_slope": _coefficient,
    "calibration_intercept": _coefficient,
    "mse": means.mean_loss,
    "mae": means.mean_loss,
    "mape": means.mean_loss,
    "rmse": means.root_mean_loss,
    "r2": means.explained,
}
