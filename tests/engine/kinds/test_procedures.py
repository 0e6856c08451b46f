"""Intervals and comparisons that rest on several splits."""

import baycomp
import numpy as np
import pytest
from mlxtend.evaluate import combined_ftest_5x2cv, paired_ttest_5x2cv
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import RepeatedKFold, train_test_split
from sklearn.neighbors import KNeighborsRegressor

from foldwise.engine.resampled import differences, intervals
from foldwise.engine.resampled.sample import mean_of
from tests.support.engine import evaluate, find
from tests.support.samples import as_arrays, classification, job, kfold, regression, scores


def cv(*estimators, **fields):
    return job("cross_validation", *estimators, **fields)


def test_corrected_t_fixture():
    sample = mean_of(np.array([0.1, 0.2, 0.15, 0.25, 0.3]), overlap=1 / 4, units=100)
    bounds = intervals.symmetric(
        intervals.by_student(0.2, sample.variance, sample.freedom, 0.95, "")
    )
    assert (bounds.low, bounds.high) == pytest.approx((0.2 - 0.14724, 0.2 + 0.14724), abs=1e-5)


def test_the_published_comparison_of_kernels_on_two_moons():
    features, target = make_moons(100, noise=0.352, random_state=1)
    models = [
        {"name": kernel, "estimator": "SVC", "params": {"kernel": kernel}}
        for kernel in ("linear", "rbf")
    ]
    request = cv(*models, metrics=["roc_auc"], resampling=kfold(10, 10), train_scores=False)
    request["compare"] = {"test": "bayesian"}
    report = evaluate(request, {"x0": features[:, 0], "x1": features[:, 1], "y": target})
    assert [round(each.value, 2) for each in report.estimates] == [0.93, 0.94]
    [comparison] = report.comparisons
    assert comparison.statistic == pytest.approx(0.750, abs=5e-4)
    assert comparison.p_value / 2 == pytest.approx(0.227, abs=5e-4)
    posterior = (
        comparison.posterior.better,
        comparison.posterior.equivalent,
        comparison.posterior.worse,
    )
    assert posterior == pytest.approx((0.500, 0.432, 0.068), abs=1e-3)
    rbf, linear = (scores(report, "roc_auc", model=name) for name in ("rbf", "linear"))
    assert posterior == pytest.approx(baycomp.two_on_single(rbf, linear, rope=0.01, runs=10))


def test_five_by_two_statistics_equal_mlxtends_on_its_splits():
    features, target = as_arrays(regression(80))
    first, second = LinearRegression(), KNeighborsRegressor()
    rng, found = np.random.RandomState(4), []
    for _ in range(5):
        halves = train_test_split(np.arange(80), test_size=0.5, random_state=rng.randint(0, 32767))
        for train, test in (halves, halves[::-1]):
            fitted = [each.fit(features[train], target[train]) for each in (first, second)]
            found.append(
                np.subtract(*(each.score(features[test], target[test]) for each in fitted))
            )
    sample = mean_of(np.array(found), overlap=1, units=80)
    arguments = first, second, features, target
    assert differences.five_by_two_t(sample) == pytest.approx(
        paired_ttest_5x2cv(*arguments, random_seed=4)
    )
    assert differences.five_by_two_f(sample) == pytest.approx(
        combined_ftest_5x2cv(*arguments, random_seed=4)
    )


def test_a_five_by_two_test_brings_its_own_splits():
    report = evaluate(cv("DummyRegressor", "Ridge", compare={"test": "5x2cv_f"}), regression())
    assert report.provenance.fits == 20
    assert report.comparisons[0].p_value < 0.01


def test_identical_models_give_no_difference_and_p_of_one():
    report = evaluate(
        cv("RandomForestClassifier", "RandomForestClassifier", resampling=kfold(3)),
        classification(),
    )
    assert {(each.difference, each.p_value, each.p_adjusted) for each in report.comparisons} == {
        (0, 1, 1)
    }


@pytest.mark.parametrize("kind", ["cross_validation", "bootstrap", "decomposition"])
@pytest.mark.parametrize(("margin", "verdict"), [(0.04, "non_inferior"), (0.02, "inconclusive")])
def test_identical_models_are_as_close_as_the_rows_can_show(kind, margin, verdict):
    fields = {"metrics": ["error_rate"], "compare": {"margins": {"error_rate": margin}}}
    models = [{"estimator": "LogisticRegression"}] * 2
    request = {"kind": kind, "target": "y", "models": models} | fields
    found = evaluate(request, classification(120)).comparisons[0]
    unseen = stats.binomtest(0, 120).proportion_ci(method="wilson").high
    assert (found.low, found.high) == pytest.approx((-unseen, unseen))
    assert found.verdict == verdict


def test_a_difference_of_rounding_is_a_tie():
    nudged = {"estimator": "Ridge", "params": {"alpha": 1 + 2e-11}}
    request = cv("Ridge", nudged, metrics=["rmse"], compare={"margins": {"rmse": 0.05}})
    [found] = evaluate(request, regression()).comparisons
    assert found.difference != 0 and found.low < -0.01
    assert (found.p_value, found.verdict) == (1, "non_inferior")


def test_verdicts_follow_the_paired_interval_and_the_margin():
    models = ["LinearRegression", "Ridge", "DummyRegressor"]
    report = evaluate(
        cv(*models, metrics=["rmse"], compare={"margins": {"rmse": 0.05}}), regression()
    )
    assert [each.verdict for each in report.comparisons] == ["non_inferior", "worse"]
    report = evaluate(
        cv(*models[1:], metrics=["r2"], compare={"baseline": models[2]}), regression()
    )
    assert [each.verdict for each in report.comparisons] == ["better"]


def test_nested_cv_equals_a_direct_reading_of_its_definition():
    data, folds, repeats = regression(48), 4, 3
    features, target = as_arrays(data)

    def losses(left_out, tested):
        train = np.setdiff1d(np.arange(48), np.concatenate(left_out))
        model = LinearRegression().fit(features[train], target[train])
        return (model.predict(features[tested]) - target[tested]) ** 2

    splitter = RepeatedKFold(n_splits=folds, n_repeats=repeats, random_state=0)
    tests = np.array([test for _, test in splitter.split(features)]).reshape(repeats, folds, -1)
    outer = [losses([own], own) for repeat in tests for own in repeat]
    inner = [
        np.concatenate([losses([own, other], other) for other in repeat if other[0] != own[0]])
        for repeat in tests
        for own in repeat
    ]
    misses = (np.mean(inner, axis=1) - np.mean(outer, axis=1)) ** 2 - np.var(
        outer, axis=1, ddof=1
    ) / 12
    naive = np.std(inner, ddof=1) / np.sqrt(48)
    error = np.clip(np.sqrt(max(3 / 4 * misses.mean(), 0)), naive, 2 * naive)
    value = np.mean(inner) - 1.5 * (np.mean(inner) - np.mean(outer))

    request = cv("LinearRegression", metrics=["mse"], resampling=kfold(folds, repeats))
    report = evaluate(request | {"interval": {"method": "nested_cv"}}, data)
    estimate = find(report, quantity="test")
    assert (estimate.value, estimate.high) == pytest.approx((value, value + 1.959964 * error))
    assert report.provenance.fits == repeats * folds * (folds + 1) // 2


def test_conservative_z_is_wider_than_the_estimates_true_spread():
    request = cv("LinearRegression", metrics=["mse"], interval={"method": "conservative_z"})
    reports = [evaluate(request, regression(150, seed=seed)) for seed in range(25)]
    estimates = [find(report, quantity="test") for report in reports]
    assert reports[0].provenance.fits == (2 * 10 + 1) * 5
    risk = 1 + 1 / 135 + 136 * 3 / (135 * 130)
    assert sum(each.low <= risk <= each.high for each in estimates) >= 22
    errors = np.mean([(each.high - each.low) / 3.92 for each in estimates])
    assert 0.9 < errors / np.std([each.value for each in estimates]) < 1.8
