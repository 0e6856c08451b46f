"""The default resampled interval against what the rows alone imply."""

import numpy as np
import pytest
from scipy import stats

from tests.support.engine import evaluate, find
from tests.support.samples import classification, job, kfold, regression


def cv(*estimators, **fields):
    return job("cross_validation", *estimators, train_scores=False, **fields)


def rare_positives():
    return classification(200) | {"y": np.array(["yes"] * 10 + ["no"] * 190)}


def test_stratified_folds_that_agree_still_allow_for_the_class_count():
    request = cv("DummyClassifier", metrics=["log_loss"], resampling=kfold(5))
    estimate = find(evaluate(request, rare_positives()), metric="log_loss")
    losses = -np.log([0.05] * 10 + [0.95] * 190)
    reach = stats.t.ppf(0.975, 199) * np.sqrt(1.5) * stats.sem(losses)
    assert estimate.method == "floored_t_log"
    assert estimate.low == pytest.approx(losses.mean() * np.exp(-reach / losses.mean()))
    assert estimate.high > losses.mean() * np.exp(reach / losses.mean())


def test_a_method_asked_for_by_name_is_not_floored_and_has_the_same_estimate():
    request = cv("Ridge", "DummyRegressor", metrics=["mse"])
    named = {"interval": {"method": "corrected_t"}, "compare": {"test": "corrected_t"}}
    default, plain = (evaluate(each, regression(100)) for each in (request, request | named))
    assert [each.value for each in default.estimates] == [each.value for each in plain.estimates]
    scores = [np.array(each.values) for each in plain.details.scores]
    error = np.sqrt((1 / 50 + 1 / 9) * np.var(scores[1] - scores[0], ddof=1))
    [ours], [theirs] = default.comparisons, plain.comparisons
    assert theirs.statistic == pytest.approx(theirs.difference / error)
    assert (ours.test, ours.difference) == ("floored_t", theirs.difference)
    assert ours.low <= theirs.low < theirs.high <= ours.high


def test_a_difference_stays_within_what_two_scores_can_differ_by():
    request = cv("DummyClassifier", "GaussianNB", metrics=["error_rate"], resampling=kfold(2))
    [comparison] = evaluate(request, classification(8)).comparisons
    assert -1 <= comparison.low < comparison.high <= 1
    assert 1 in (-comparison.low, comparison.high)


def test_models_are_compared_on_the_splits_that_both_could_fit():
    data = regression(40) | {"fold": [0] * 28 + [1] * 4 + [2] * 4 + [3] * 4}
    neighbours = {"estimator": "KNeighborsRegressor", "params": {"n_neighbors": 15}}
    folds = {"scheme": "predefined", "column": "fold"}
    [comparison] = evaluate(
        cv("Ridge", neighbours, metrics=["mae"], resampling=folds), data
    ).comparisons
    assert comparison.low < comparison.difference < comparison.high


def test_an_undefined_bootstrap_difference_has_no_bounds():
    request = job(
        "bootstrap", "LogisticRegression", "GaussianNB", metrics=["calibration_intercept"]
    )
    report = evaluate(
        request | {"resampling": {"scheme": "bootstrap", "rounds": 10}}, classification(40)
    )
    assert [each.quantity for each in report.comparisons] == ["out_of_bag"]
