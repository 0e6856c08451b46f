"""Default intervals and tests on draws from populations whose true scores are known.

Each bound leaves room for the simulation's own error, of about 0.015.
"""

import numpy as np
import pytest

from foldwise.engine.fixed.cases import Case
from foldwise.engine.fixed.choosing import outcome_of
from foldwise.engine.fixed.estimation import interval_of
from foldwise.engine.fixed.paired import Pair
from foldwise.engine.fixed.portions import estimate
from foldwise.engine.gaps import largest_gaps
from foldwise.engine.metrics import METRICS
from tests.engine.fixed.populations import Classes, Numbers

DRAWS = 200
SCENARIOS = {
    "rare": (Classes((0.95, 0.05), 1.5), 100, 1, "f1 mcc roc_auc average_precision brier"),
    "near_perfect": (Classes(separation=3.2), 30, 1, "accuracy balanced_accuracy log_loss"),
    "five_classes": (Classes((0.5, 0.25, 0.15, 0.05, 0.05), 2), 100, 1, "f1 kappa roc_auc"),
    "skewed": (Numbers("exponential"), 100, 1, "rmse mae r2"),
    "few_groups": (Classes(shared=0.5), 8, 40, "accuracy roc_auc"),
    "grouped_numbers": (Numbers(shared=0.5), 20, 20, "rmse r2"),
}


def draws(scenario):
    """Two cases for each metric and draw, if it is defined there."""
    population, groups, size, names = SCENARIOS[scenario]
    units, rng = np.repeat(np.arange(groups), size), np.random.default_rng(0)
    samples = [population.draw(rng, units) for _ in range(DRAWS)]
    for metric in (METRICS[name] for name in names.split()):
        pairs = [
            [Case(metric, target, each, units=units if size > 1 else None) for each in predictions]
            for target, predictions in samples
        ]
        yield metric, [pair for pair in pairs if all(np.isfinite(case.value) for case in pair)]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_default_intervals_cover_the_truth_without_being_idle(scenario):
    target, (prediction, _) = SCENARIOS[scenario][0].draw(
        np.random.default_rng(1), np.arange(10**5)
    )
    for metric, pairs in draws(scenario):
        truth = metric.score(target, prediction)
        low, high = np.transpose([interval_of(case).limits for case, _ in pairs])
        assert np.mean((low <= truth) & (truth <= high)) >= 0.9, metric.name
        ideal = np.ptp(np.quantile([case.value for case, _ in pairs], [0.025, 0.975]))
        assert np.median(high - low) <= (3.5 if scenario == "near_perfect" else 2) * ideal


@pytest.mark.parametrize("scenario", ["rare", "few_groups", "grouped_numbers"])
def test_equally_good_models_are_seldom_told_apart(scenario):
    for metric, pairs in draws(scenario):
        outcomes = [outcome_of(Pair(*pair), "auto") for pair in pairs]
        assert np.mean([each.p_value < 0.05 for each in outcomes]) <= 0.085, metric.name
        limits = np.array([each.limits for each in outcomes])
        assert np.mean(limits.prod(axis=1) > 0) <= 0.085, metric.name


def test_many_tiny_slices_of_one_population_seldom_show_a_gap():
    rng, estimates = np.random.default_rng(0), []
    for index in range(600):
        target, (prediction, _) = Numbers("exponential").draw(
            rng, np.arange([4, 15, 60][index % 3])
        )
        case = Case(METRICS["rmse"], target, prediction)
        about = {"model": "a", "metric": "rmse", "quantity": "test", "slice": {"site": str(index)}}
        estimates.append(estimate(case, interval_of(case), about))
    families = ([estimates[at] for at in rng.choice(600, 40, replace=False)] for _ in range(DRAWS))
    assert np.mean([largest_gaps(each, target)[0].low > 0 for each in families]) <= 0.085
