"""Bootstrap draws, and the intervals and tests that resample, against theory and SciPy."""

import numpy as np
import pytest
from scipy import stats

from foldwise.contracts.requests import IntervalOptions
from foldwise.engine.fixed import paired
from foldwise.engine.fixed.cases import Case
from foldwise.engine.fixed.draws import unit_counts
from foldwise.engine.fixed.estimation import interval_of
from foldwise.engine.fixed.resampling import replicates
from foldwise.engine.intervals.discordance import mcnemar_exact
from foldwise.engine.metrics import METRICS
from foldwise.engine.outcomes import Prediction, Target
from tests.engine.fixed.populations import Classes, Numbers


def cases(name, rows=150, method="auto", resamples=4000):
    population = Numbers() if METRICS[name].task == "regression" else Classes()
    target, predictions = population.draw(np.random.default_rng(3), np.arange(rows))
    options = IntervalOptions(method=method, resamples=resamples)
    return [Case(METRICS[name], target, each, options) for each in predictions]


def drawn(units, resamples):
    return np.vstack(list(unit_counts(units, resamples, np.random.default_rng(0))))


def test_counts_of_three_units_have_the_multinomial_distribution():
    outcomes, seen = np.unique(drawn(3, 30_000), axis=0, return_counts=True)
    expected = 30_000 * stats.multinomial.pmf(outcomes, 3, [1 / 3] * 3)
    assert stats.chisquare(seen, expected).pvalue > 0.01


@pytest.mark.parametrize("units", [1000, 4096, 9001])
def test_counts_are_even_and_uncorrelated_across_blocks(units):
    counts = drawn(units, 400).astype(float)
    assert (counts.sum(axis=1) == units).all()
    assert 0.001 < stats.chisquare(counts.sum(axis=0)).pvalue < 0.999
    assert np.mean(counts == 0) == pytest.approx(np.exp(-1), abs=0.003)
    assert counts[:, : units // 2].sum(axis=1).var() == pytest.approx(units / 4, rel=0.25)
    assert np.corrcoef(counts[:-1].ravel(), counts[1:].ravel())[0, 1] == pytest.approx(0, abs=0.006)


@pytest.mark.parametrize("method", ["percentile", "basic", "bca"])
@pytest.mark.parametrize("name", ["f1", "roc_auc", "mse"])
def test_bootstrap_intervals_match_scipy(name, method):
    case, _ = cases(name, method=method)
    actual, prediction = case.target.values, case.prediction

    def statistic(rows, axis):
        y, guess = actual[rows], prediction.values[rows]
        if name == "mse":
            return np.mean((y - guess) ** 2, axis)
        if name == "f1":
            return 2 * (y * guess).sum(axis) / (y + guess).sum(axis)
        ranks, positives = stats.rankdata(prediction.probabilities[rows, 1], axis=axis), y.sum(axis)
        wins = (ranks * y).sum(axis) - positives * (positives + 1) / 2
        return wins / (positives * (1 - y).sum(axis))

    found = stats.bootstrap([np.arange(150)], statistic, n_resamples=4000, method=method, rng=0)
    expected = tuple(found.confidence_interval)
    interval = interval_of(case)
    assert interval.method == method
    assert interval.limits == pytest.approx(expected, abs=0.05 * np.ptp(expected))


def test_the_standard_error_interval_of_a_mean_is_near_the_normal_one():
    resampled, normal = (cases("mae", method=name)[0] for name in ("standard_error", "normal"))
    assert interval_of(resampled).limits == pytest.approx(interval_of(normal).limits, abs=0.005)


def test_the_studentized_interval_matches_a_plain_loop_and_rmse_takes_its_roots():
    case, _ = cases("mse", method="studentized")
    losses = (case.target.values - case.prediction.values) ** 2
    samples = np.random.default_rng(0).choice(losses, (8000, 150))
    pivots = (samples.mean(axis=1) - losses.mean()) / stats.sem(samples, axis=1)
    expected = losses.mean() - np.quantile(pivots, [0.975, 0.025]) * stats.sem(losses)
    limits = interval_of(case).limits
    assert limits == pytest.approx(expected, abs=0.05 * np.ptp(expected))
    assert interval_of(cases("rmse", method="studentized")[0]).limits == pytest.approx(
        np.sqrt(limits)
    )


@pytest.mark.parametrize("name", ["f1", "roc_auc", "mae"])
def test_paired_replicates_share_their_rows(name):
    case, _ = cases(name, resamples=100)
    first, second = replicates([case, case])
    assert first.std() > 0 and (first == second).all()


def test_enumerated_swaps_of_accuracy_are_the_exact_mcnemar_test():
    target = Target(np.zeros(40, np.int32), ("a", "b"), 1)
    wrong = (np.arange(40) < 2, (np.arange(40) >= 2) & (np.arange(40) < 11))
    both = [Case(METRICS["accuracy"], target, Prediction(each.astype(int))) for each in wrong]
    assert paired.permutation(paired.Pair(*both)).p_value == pytest.approx(mcnemar_exact(2, 9))


@pytest.mark.parametrize(("rows", "tolerance"), [(10, 1e-12), (80, 0.025)])
def test_the_permutation_test_matches_scipy(rows, tolerance):
    both = cases("mae", rows)
    losses = [np.abs(case.target.values - case.prediction.values) for case in both]
    expected = stats.permutation_test(
        losses, lambda a, b, axis: np.mean(a - b, axis), permutation_type="samples", rng=0
    )
    found = paired.permutation(paired.Pair(*both))
    assert found.p_value == pytest.approx(expected.pvalue, abs=tolerance)


def test_permuting_areas_ignores_the_scale_of_the_scores():
    model, baseline = cases("roc_auc", 60)
    stretched = Prediction(scores=1000 * baseline.prediction.probabilities[:, 1] + 7)
    rescaled = Case(baseline.metric, baseline.target, stretched)
    found, expected = (
        paired.permutation(paired.Pair(model, each)) for each in (rescaled, baseline)
    )
    assert found.p_value == expected.p_value


def test_paired_t_on_many_rows_matches_scipy():
    both = cases("mae", 2000)
    expected = stats.ttest_rel(*(np.abs(c.target.values - c.prediction.values) for c in both))
    found = paired.default(paired.Pair(*both))
    assert (found.test, found.statistic) == ("paired_t", pytest.approx(expected.statistic))
    assert found.limits == pytest.approx(tuple(expected.confidence_interval()), abs=1e-5)


def test_the_paired_bootstrap_matches_scipy():
    both = cases("mae")
    mine, theirs = (np.abs(case.target.values - case.prediction.values) for case in both)
    expected = tuple(stats.bootstrap([mine - theirs], np.mean, rng=0).confidence_interval)
    found = paired.bootstrap(paired.Pair(*both))
    assert found.limits == pytest.approx(expected, abs=0.05 * np.ptp(expected))
    assert found.p_value == pytest.approx(stats.ttest_rel(mine, theirs).pvalue, abs=0.04)
