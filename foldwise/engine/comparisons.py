"""What every comparison of two models shares: who meets whom, the verdict, and Holm's method."""

from collections import defaultdict
from collections.abc import Sequence
from math import isfinite

import numpy as np

from foldwise.contracts.estimates import Comparison, Verdict
from foldwise.contracts.requests import BaseRequest
from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.proportions import wilson
from foldwise.engine.intervals.quantiles import Limits
from foldwise.engine.metrics import Metric
from foldwise.engine.outcomes import Target
from foldwise.engine.study import Study

TIED = "The two score the same throughout. The bounds allow for rows too rare to be in the table."


def pairs(study: Study[BaseRequest]) -> list[tuple[int, int]]:
    """Each other model's candidates, with the baseline's at the same grid point or its first."""
    candidates = study.candidates
    name = study.request.compare.baseline or candidates[0].name
    baselines = [index for index, candidate in enumerate(candidates) if candidate.name == name]

    def baseline_of(index: int) -> int:
        alike = (each for each in baselines if candidates[each].params == candidates[index].params)
        return next(alike, baselines[0])

    others = [index for index, candidate in enumerate(candidates) if candidate.name != name]
    return [(index, baseline_of(index)) for index in others] if baselines else []


def verdict(metric: Metric, low: float | None, high: float | None, margin: float = 0) -> Verdict:
    """The first claim that holds for the whole interval of model minus baseline."""
    if low is None or high is None or metric.direction == 0 or np.isnan([low, high]).any():
        return "inconclusive"
    least_gain, most_gain = (low, high) if metric.direction > 0 else (-high, -low)
    if least_gain > 0:
        return "better"
    if least_gain > -margin:
        return "non_inferior"
    return "worse" if most_gain < 0 else "inconclusive"


def tie_limits(metric: Metric, score: float, tested: Target, units: int, level: float) -> Limits:
    """For the difference of two models that scored the same on every row.

    They may still differ on rows too rare to be among these. Wilson's limit bounds their share.
    """
    if tested.classes and metric.row_values is None:
        sizes = np.bincount(tested.values)
        units = min(units, int(sizes[sizes > 0].min()))
    reach = stake(metric, score, tested) * wilson(0, units, quantiles.normal(level))[1]
    return -reach, reach


def stake(metric: Metric, score: float, tested: Target) -> float:
    """What rows can cost: the metric's range or, if it has no end, as much again as they do."""
    low, high = metric.limits(tested)
    if isfinite(high - low):
        return high - low
    return abs(score - (high if metric.direction > 0 else low)) if metric.direction else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values that hold the chance of any false rejection, under any dependence."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [float(each) for each in np.minimum(stepped, 1)[np.argsort(order)]]


def with_holm(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Fill in `p_adjusted`, within each metric and quantity.

    The overall comparisons are one family and those in all slices another, so that asking for
    slices neither weakens the overall answer nor makes a false alarm likelier.
    """
    families: dict[tuple[str, str, bool], dict[int, float]] = defaultdict(dict)
    for index, each in enumerate(comparisons):
        if each.p_value is not None:
            families[each.metric, each.quantity, each.slice is None][index] = each.p_value
    adjusted = list(comparisons)
    for family in families.values():
        for index, p_value in zip(family, holm(list(family.values())), strict=True):
            adjusted[index] = comparisons[index].model_copy(update={"p_adjusted": p_value})
    return adjusted
