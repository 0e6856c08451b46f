"""A summary names its subject, and says no more than the report shows."""

import numpy as np
import pytest

from tests.support.engine import evaluate
from tests.support.samples import classification, job, kfold, regression


def summary(*estimators, data, kind="cross_validation", **fields):
    return evaluate(job(kind, *estimators, **{"resampling": kfold()} | fields), data).summary


def logged(*columns, **fields):
    return job("predictions", *({"prediction": name} for name in columns), **fields)


def test_the_training_score_after_a_comparison_names_its_model():
    text = summary("Ridge", "DummyRegressor", data=regression())
    assert text.startswith("Ridge has the best rmse of 2 candidates")
    assert "DummyRegressor is worse than Ridge" in text
    assert "On its training rows Ridge scores" in text


def test_a_leak_reaches_the_summary():
    data = regression()
    assert "too good" not in summary("Ridge", data=data)
    assert summary("Ridge", data=data | {"copy": 2 * data["y"]}).endswith("`target_leak` finding).")


def test_a_perfect_score_prompts_a_look_for_leaks():
    labels = [0, 1] * 20
    assert "perfect score" in evaluate(logged("guess"), {"y": labels, "guess": labels}).summary


def test_a_perfect_constant_guess_is_no_yardstick():
    assert "guess" not in summary("GaussianNB", data=classification(), metrics=["specificity"])


@pytest.mark.parametrize(
    "request_",
    [
        job("cross_validation", "Ridge", time="day"),
        job("cross_validation", "Ridge"),
        job("cross_validation", "Ridge", resampling={"scheme": "holdout", "test_fraction": 0.5}),
        job("selection", "Ridge"),
        logged("x"),
    ],
)
@pytest.mark.parametrize("signal", [0, 1])
def test_the_constant_guess_is_met_on_the_same_rows(request_, signal):
    """A few wild rows cost the model and the guess alike."""
    x, noise = np.random.default_rng(0).normal(size=(2, 600))
    day = np.arange(600)
    data = {"day": day, "x": x, "y": signal * x + noise * np.where(day % 25, 0.3, 50)}
    features = {} if request_["kind"] == "predictions" else {"features": ["x"]}
    report = evaluate(request_ | features | {"metrics": ["mae"]}, data)
    [honest] = [each for each in report.estimates if each.quantity in ("test", "nested")]
    assert ("not shown to beat" in report.summary) == (not signal)
    assert honest.high > report.details.baseline[0].value


def test_a_metric_without_a_better_side_gets_no_verdict():
    models = ("LogisticRegression", {"estimator": "LogisticRegression", "params": {"C": 0.01}})
    text = summary(*models, data=classification(), metrics=["calibration_slope"])
    assert not any(claim in text for claim in ("best", "apart", "overfitting"))


def test_a_comparison_that_leaves_out_the_best_candidate_is_not_told():
    ridge = {"estimator": "Ridge", "grid": {"alpha": [1e6, 1]}}
    assert "DummyRegressor" not in summary(ridge, "DummyRegressor", data=regression())


@pytest.mark.parametrize(("slips", "named"), [(8, False), (30, True)])
def test_a_slice_is_called_worse_only_after_allowing_for_the_others(slips, named):
    rows = np.arange(2000)
    labels = rows % 2
    old, new = labels ^ (rows >= 1900), labels ^ (rows < slips)
    data = {"y": labels, "old": old, "new": new, "site": rows // 100}
    report = evaluate(logged("old", "new", metrics=["accuracy"], slices=["site"]), data)
    assert [each.slice for each in report.comparisons if each.verdict == "worse"] == [{"site": "0"}]
    assert ("worse where site = 0" in report.summary) == named


def test_a_model_that_is_worse_overall_is_said_to_be_worst_in_some_slices():
    rows = np.arange(2000)
    labels, site = rows % 2, rows // 200
    slips = rows % 200 < np.array([30, 60, 40, 50, 0, 0, 0, 0, 0, 0])[site]
    data = {"y": labels, "old": labels, "new": labels ^ slips, "site": site}
    report = evaluate(logged("old", "new", metrics=["accuracy"], slices=["site"]), data)
    assert "most of all where site = 1 or site = 3 or site = 2 (of 4 such slices)" in report.summary


def test_a_loss_on_a_later_metric_is_not_hidden_by_a_gain_on_the_first():
    rows = np.arange(2000)
    labels = (rows < 200).astype(int)
    data = {"y": labels, "old": (rows < 500).astype(int), "new": (rows < 100).astype(int)}
    report = evaluate(logged("old", "new", metrics=["accuracy", "recall"]), data)
    assert "new is better than old" in report.summary
    assert "but is worse overall on recall." in report.summary


def test_a_lone_candidate_wins_nothing():
    text = summary("Ridge", data=regression(), kind="selection")
    assert text.startswith("Ridge is the only candidate.") and "won" not in text


@pytest.mark.parametrize(
    ("alphas", "advice"), [([1e4, 1e3, 300], "end of its grid"), ([1e4, 1, 0], "No other")]
)
def test_a_decomposed_grid_is_not_told_to_try_a_grid(alphas, advice):
    ridge = {"estimator": "Ridge", "grid": {"alpha": alphas}}
    assert advice in summary(
        ridge, data=regression(width=10), kind="decomposition", resampling=None
    )
