"""Is one fitted model better than another? Tests of a difference on the same rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, sqrt

import numpy as np
from scipy.special import stdtr

from foldwise.engine.comparisons import TIED, tie_limits
from foldwise.engine.fixed import requested, shares
from foldwise.engine.fixed.areas import delong_variance
from foldwise.engine.fixed.cases import Case
from foldwise.engine.fixed.resampling import replicates, swapped_differences
from foldwise.engine.intervals import discordance, quantiles
from foldwise.engine.intervals.quantiles import Limits
from foldwise.engine.intervals.spread import Spread, spread_from, symmetric
from foldwise.engine.metrics import Metric
from foldwise.engine.metrics.labels import LabelStatistic, cell_slopes
from foldwise.engine.outcomes import Target

PERMUTATIONS = 9999
MOST_ROWS_TO_PERMUTE = 20_000
FEW_POSITIVES = 200
FEW_IN_A_CLASS = 30
"""If fewer rows carry most of DeLong's variance, its normal quantile is too small."""
FEW_ROWS = 300
"""Up to here the default permutes. Beyond it Student's t holds its level, at far less cost."""


@dataclass(frozen=True, slots=True)
class Outcome:
    test: str
    limits: Limits | None = None
    p_value: float | None = None
    statistic: float | None = None
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class Pair:
    model: Case
    baseline: Case

    @property
    def difference(self) -> float:
        return self.model.value - self.baseline.value

    @cached_property
    def spread(self) -> Spread:
        spread = spread_from(self.model.pulls - self.baseline.pulls)
        rounding = 1e-12 * max(abs(self.model.value), abs(self.baseline.value))
        return spread if sqrt(spread.variance) > rounding else replace(spread, variance=0.0)


def mcnemar(test: str, pair: Pair) -> Outcome:
    name, target = pair.model.metric.name, pair.model.target
    mine, counted = shares.trials(name, target, pair.model.prediction)
    theirs, _ = shares.trials(name, target, pair.baseline.prediction)
    mine, theirs = mine[counted], theirs[counted]
    wins, losses = int(np.count_nonzero(mine > theirs)), int(np.count_nonzero(mine < theirs))
    limits = discordance.bonett_price(wins, losses, len(mine), pair.model.level)
    if test == "mcnemar_chi2":
        statistic, p_value = discordance.mcnemar_chi2(wins, losses)
        few = f"The models differ on {wins + losses} rows, and this approximation needs 25."
        return Outcome(test, limits, p_value, statistic, few if wins + losses < 25 else None)
    formula = discordance.mcnemar_exact if test == "mcnemar" else discordance.mcnemar_mid_p
    return Outcome(test, limits, formula(wins, losses))


def delong(pair: Pair, freedom: float = inf) -> Outcome:
    variance = delong_variance(pair.model.influence - pair.baseline.influence, pair.model.target)
    if pair.spread.variance == 0:
        return _without_spread(pair, "delong")
    if np.isnan(variance):
        return permutation(pair, pair.model.options.resamples)
    return _student("delong" if freedom == inf else "delong_t", pair, variance, freedom)


def paired_t(pair: Pair) -> Outcome:
    """Student's t on the difference of the two models' influences, by row or by whole unit."""
    case = pair.model
    variance = pair.spread.variance + (_unseen_variance(pair) if case.of_labels else 0)
    if not variance > 0:
        return _without_spread(pair, "paired_t")
    return _student("paired_t", pair, variance, min(pair.spread.freedom, _freedom_of_classes(case)))


def permutation(pair: Pair, count: int = PERMUTATIONS) -> Outcome:
    """The interval is Student's, widened so that it excludes zero only if the test rejects."""
    if pair.difference == 0:
        return replace(paired_t(pair), test="permutation", p_value=1.0, statistic=None)
    swapped = np.abs(swapped_differences(pair.model, pair.baseline, count))
    rounding = 1e-12 * max(abs(pair.model.value), abs(pair.baseline.value), swapped[0])
    swapped = swapped[np.isfinite(swapped)]
    p_value = float(np.mean(swapped >= swapped[0] - rounding))
    critical = np.sort(swapped)[-1 - int((1 - pair.model.level) * len(swapped))]
    reach = max(critical, abs(pair.difference) * (p_value > 1 - pair.model.level)) + rounding
    if pair.spread.variance > 0 and (limits := paired_t(pair).limits):
        reach = max(reach, limits[1] - pair.difference)
    return Outcome("permutation", (pair.difference - reach, pair.difference + reach), p_value)


def bootstrap(pair: Pair) -> Outcome:
    if not pair.spread.variance > 0:
        return _without_spread(pair, "bootstrap")
    options = pair.model.options
    method = options.method if options.method in requested.BOOTSTRAPS else "bca"
    differences = np.subtract(*replicates([pair.model, pair.baseline]))
    found = requested.from_replicates(
        method, pair.difference, differences, pair.spread, options.level
    )
    if found.limits is None or found.limits[0] == found.limits[1]:
        why = found.reason or "The difference does not vary between resamples."
        return replace(default(pair), reason=f"{why} This is the default test.")
    beyond = min(np.count_nonzero(differences <= 0), np.count_nonzero(differences >= 0))
    p_value = min(1.0, 2 * (beyond + 1) / (np.isfinite(differences).sum() + 1))
    return Outcome("bootstrap", found.limits, float(p_value), reason=found.reason)


def default(pair: Pair) -> Outcome:
    case = pair.model
    if case.units is None and has_shared_trials(case.metric, case.target):
        return mcnemar("mcnemar", pair)
    if case.units is None and requested.is_binary_auc(case.metric, case.target):
        scarcer = np.bincount(case.target.values).min()
        lopsided = scarcer < min(FEW_IN_A_CLASS, case.rows / 3)
        return delong(pair, _freedom_of_classes(case) if lopsided else inf)
    if _is_worth_permuting(case):
        return permutation(pair, case.options.resamples)
    return paired_t(pair)


def has_shared_trials(metric: Metric, target: Target) -> bool:
    """A share of rows that the target alone picks, so that both models face the same ones."""
    return shares.is_proportion(metric, target) and metric.name not in ("precision", "npv")


def _is_worth_permuting(case: Case) -> bool:
    if case.metric.name == "average_precision" and case.rows <= MOST_ROWS_TO_PERMUTE:
        # It turns on the few rows that score highest, and its influences understate that.
        return case.rows <= FEW_ROWS or bool(case.class_worth.min() < FEW_POSITIVES)
    return case.rows <= FEW_ROWS and case.metric.direction != 0


def _student(test: str, pair: Pair, variance: float, freedom: float) -> Outcome:
    statistic = pair.difference / sqrt(variance)
    limits = symmetric(pair.difference, variance, quantiles.student(pair.model.level, freedom))
    return Outcome(test, limits, float(2 * stdtr(freedom, -abs(statistic))), statistic)


def _freedom_of_classes(case: Case) -> float:
    """An area rests on its scarcest classes, however many rows the others have."""
    if not case.metric.ranks:
        return inf
    worth = case.class_worth[case.class_worth > 0]
    return max(float(np.sum(1 / worth) / np.sum(1 / worth**2)) - 1, 1)


def _unseen_variance(pair: Pair) -> float:
    """As Bonett and Price do, imagine one row that only the model gets right, and one reverse.

    Without them, models that happen to agree on a scarce class would seem certain to.
    """
    total = 0.0
    for case in (pair.model, pair.baseline):
        assert isinstance(case.statistic, LabelStatistic)
        tally = case.statistic.tally()
        slopes = cell_slopes(case.statistic.formula, tally, case.target.positive)
        present = tally.actual > 0
        rows_per_trial = tally.actual[present] / case.class_worth[present]
        costs = (slopes.diagonal()[:, None] - slopes)[present] * rows_per_trial[:, None]
        total += float(np.sum(costs**2)) / (len(costs) * max(len(slopes) - 1, 1))
    return total


def _without_spread(pair: Pair, test: str) -> Outcome:
    """The difference is the same on every row, so the rows give it no standard error."""
    if pair.difference != 0:
        return permutation(pair, pair.model.options.resamples)
    case = pair.model
    limits = tie_limits(case.metric, case.value, case.target, case.unit_count, case.level)
    return Outcome(test, limits, 1.0, reason=TIED)
