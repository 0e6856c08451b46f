"""The interval that `auto` picks for each metric. All are closed forms, and need no seed."""

from collections.abc import Callable

from foldwise.engine.fixed import areas, means, shares
from foldwise.engine.fixed.cases import Case, Interval
from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.spread import leaning, symmetric
from foldwise.engine.metrics.recalibration import Recalibration


def default(case: Case) -> Interval:
    formula = FORMULAS.get(case.metric.name, shares.wilson)
    if case.unit_count < 2 and (case.units is not None or formula is not shares.wilson):
        return Interval(None, None, case.alone)
    return formula(case)


def _intercept(case: Case) -> Interval:
    limits = symmetric(case.value, _coefficient_variance(case), quantiles.normal(case.level))
    return Interval(limits, "wald")


def _slope(case: Case) -> Interval:
    """A steeper slope is measured less well, roughly in proportion."""
    variance = _coefficient_variance(case)
    growth = 2 * variance * case.value / max(case.value**2, 1)
    return Interval(leaning(case.value, variance, growth, quantiles.normal(case.level)), "wald")


def _coefficient_variance(case: Case) -> float:
    """The larger of the logistic model's and the sandwich estimate."""
    assert isinstance(case.statistic, Recalibration)
    modelled = case.statistic.model_variance() / case.row_worth
    return max(modelled, case.spread.cautious_variance(case.level))


FORMULAS: dict[str, Callable[[Case], Interval]] = {
    "mcc": shares.agreement,
    "kappa": shares.agreement,
    "roc_auc": areas.roc_area,
    "average_precision": areas.precision_area,
    "log_loss": means.probability_loss,
    "brier": means.probability_loss,
    "calibration_slope": _slope,
    "calibration_intercept": _intercept,
    "mse": means.mean_loss,
    "mae": means.mean_loss,
    "mape": means.mean_loss,
    "rmse": means.root_mean_loss,
    "r2": means.explained,
}
