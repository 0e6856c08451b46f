"""The interval formulas and tests, against published values and independent libraries."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import cochrans_q, mcnemar
from statsmodels.stats.multitest import multipletests

from foldwise.engine.comparisons import holm, verdict
from foldwise.engine.gaps import gap_limits
from foldwise.engine.intervals import auc, clusters, discordance, guarantees, proportions, quantiles
from foldwise.engine.intervals.spread import spread_of
from foldwise.engine.metrics import METRICS

Z = 1.959964


@pytest.mark.parametrize(
    ("successes", "n", "wilson", "exact"),
    [
        (81, 263, (0.2553, 0.3662), (0.2527, 0.3676)),
        (15, 148, (0.0624, 0.1605), (0.0578, 0.1617)),
        (0, 20, (0, 0.1611), (0, 0.1684)),
        (1, 29, (0.0061, 0.1718), (0.0009, 0.1776)),
    ],
)
def test_newcombes_proportions(successes, n, wilson, exact):
    assert proportions.wilson(successes / n, n, Z) == pytest.approx(wilson, abs=5e-5)
    assert proportions.clopper_pearson(successes / n, n, 0.95) == pytest.approx(exact, abs=5e-5)


def exact_coverage(formula, n, truths):
    low, high = np.transpose([formula(count / n, n) for count in range(n + 1)])
    truths = np.reshape(truths, (-1, 1))
    chances = stats.binom.pmf(np.arange(n + 1), n, truths)
    return (chances * ((low <= truths) & (truths <= high))).sum(axis=1)


@pytest.mark.parametrize(
    ("n", "truth", "expected"),
    [(20, 0.9, (0.876, 0.957, 0.989)), (50, 0.98, (0.635, 0.922, 0.982))],
)
def test_exact_coverage_of_the_normal_wilson_and_exact_intervals(n, truth, expected):
    formulas = (
        lambda share, n: proportions.wald(share, n, Z),
        lambda share, n: proportions.wilson(share, n, Z),
        lambda share, n: proportions.clopper_pearson(share, n, 0.95),
    )
    found = [exact_coverage(formula, n, truth)[0] for formula in formulas]
    assert found == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize("n", [1, 2, 3, 5, 10, 30, 100, 500])
def test_modified_wilson_never_covers_under_nine_in_ten_though_wilson_does(n):
    truths = 1 - np.geomspace(1e-5, 0.5, 600)
    modified = exact_coverage(lambda p, n: proportions.modified_wilson(p, n, 0.95), n, truths)
    assert modified.min() >= 0.9
    assert exact_coverage(lambda p, n: proportions.wilson(p, n, Z), n, truths).min() < 0.86


def test_score_interval_of_an_area():
    assert auc.score_interval(1, 10, 10, 0.95) == pytest.approx((0.8002, 1), abs=5e-5)
    assert auc.score_interval(0.8, 20, 30, 0.95) == pytest.approx((0.6433, 0.8941), abs=5e-5)
    assert auc.score_interval(0, 10, 10, 0.95) == pytest.approx((0, 0.1998), abs=5e-5)


def test_distribution_free_bounds():
    assert guarantees.hoeffding(1000, 0.95) == pytest.approx(0.04295, abs=5e-6)
    assert guarantees.hoeffding(1000, 0.95, models=100) == pytest.approx(0.06440, abs=5e-6)
    assert guarantees.vc(1000, 3, 0.95) == pytest.approx(0.4638, abs=5e-5)
    assert guarantees.vc(10_000, 3, 0.95) == pytest.approx(0.1644, abs=5e-5)
    needed = guarantees.rows_needed(0.01, 0.95, models=3)
    assert guarantees.hoeffding(needed, 0.95, 3) <= 0.01 < guarantees.hoeffding(needed - 1, 0.95, 3)


def test_fagerlands_mcnemar_example():
    assert discordance.mcnemar_exact(1, 7) == pytest.approx(0.0703, abs=5e-5)
    assert discordance.mcnemar_mid_p(1, 7) == pytest.approx(0.0391, abs=5e-5)
    assert discordance.mcnemar_chi2(1, 7)[0] == 3.125


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (0, 5), (4, 4), (40, 61), (5000, 5200)])
def test_exact_mcnemar_matches_statsmodels(wins, losses):
    expected = mcnemar([[0, wins], [losses, 0]]).pvalue
    assert discordance.mcnemar_exact(wins, losses) == pytest.approx(expected)


def test_cochrans_q():
    wrong = [range(16), [*range(6), 20, 21], [0, 1, 2, 6, 20, 21, 98, 99]]
    right = [~np.isin(np.arange(100), rows) for rows in wrong]
    expected = cochrans_q(np.transpose(right).astype(int))
    assert discordance.cochrans_q(right) == pytest.approx((7.529, 0.023), abs=5e-4)
    assert discordance.cochrans_q(right) == pytest.approx((expected.statistic, expected.pvalue))
    assert discordance.cochrans_q([right[0]] * 3) == (0, 1)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    p_values = np.random.default_rng(0).random(20) ** 3
    assert holm(list(p_values)) == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize(
    ("metric", "low", "high", "margin", "expected"),
    [
        ("accuracy", 0.01, 0.05, 0, "better"),
        ("accuracy", -0.01, 0.05, 0.02, "non_inferior"),
        ("accuracy", -0.015, -0.01, 0.02, "non_inferior"),
        ("accuracy", -0.05, -0.01, 0.02, "worse"),
        ("accuracy", -0.05, 0.01, 0.02, "inconclusive"),
        ("rmse", -0.05, -0.01, 0, "better"),
        ("rmse", -0.05, 0.01, 0.02, "non_inferior"),
        ("rmse", 0.01, 0.05, 0, "worse"),
        ("rmse", None, None, 1, "inconclusive"),
        ("calibration_slope", 0.1, 0.2, 0, "inconclusive"),
    ],
)
def test_the_verdict_holds_for_the_whole_interval(metric, low, high, margin, expected):
    assert verdict(METRICS[metric], low, high, margin) == expected


@pytest.mark.parametrize("means", [2, 5, 200])
def test_tukeys_quantile_matches_scipy(means):
    expected = stats.studentized_range.ppf(0.95, means, np.inf) / np.sqrt(2)
    assert quantiles.tukey(0.95, means) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("truths", [np.zeros(2), np.zeros(40), np.linspace(0, 6, 10)])
def test_a_gaps_interval_allows_for_having_picked_it(truths):
    draws = truths + np.random.default_rng(0).normal(size=(600, len(truths)))
    low, high = np.transpose([gap_limits(each, each - Z, each + Z, 0.95) for each in draws])
    assert np.mean((low <= np.ptp(truths)) & (np.ptp(truths) <= high)) >= 0.93


def test_the_spread_of_a_mean_is_the_textbook_one():
    values = np.random.default_rng(0).normal(size=60)
    influence = (values - values.mean()) / 60
    assert spread_of(influence).variance == pytest.approx(stats.sem(values) ** 2)
    of_groups = stats.sem(values.reshape(12, 5).mean(axis=1)) ** 2
    assert spread_of(influence, np.arange(60) // 5).variance == pytest.approx(of_groups)


def test_blocks_of_time_are_consecutive_and_keep_equal_times_together():
    times = np.random.default_rng(0).integers(0, 400, 5000)
    blocks = clusters.time_blocks(times)[np.argsort(times)]
    steps = np.diff(blocks)
    assert blocks[0] == 0 and blocks[-1] == 19 and set(steps) == {0, 1}
    assert not steps[np.diff(np.sort(times)) == 0].any()
