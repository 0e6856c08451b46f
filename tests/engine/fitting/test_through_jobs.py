import numpy as np
import pytest

from tests.support.awkward import SCALER, awkward_columns
from tests.support.engine import codes, evaluate, find
from tests.support.real_data import real_table

RANDOM = np.random.default_rng(0)
COLUMNS, SIGNAL = awkward_columns(RANDOM, 100, ["gaps", "text"])
TARGET = SIGNAL + RANDOM.normal(size=100)
FOLDS = {"resampling": {"scheme": "kfold", "folds": 4, "repeats": 1}}
JOBS = [
    {"kind": "cross_validation"} | FOLDS,
    {"kind": "bootstrap", "resampling": {"scheme": "bootstrap", "rounds": 20}},
    {"kind": "decomposition", "resampling": {"scheme": "disjoint", "repeats": 4}},
    {"kind": "permutation_test", "permutations": 19} | FOLDS,
]
TIGHT = {"solver": "newton-cholesky", "tol": 1e-10}
MODELS = {
    "least_squares": ({"estimator": "Ridge", "steps": SCALER}, TARGET),
    "logistic": ({"estimator": "LogisticRegression", "params": TIGHT}, (TARGET > 0).astype(int)),
}


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job["kind"])
@pytest.mark.parametrize("name", MODELS)
def test_the_fitter_does_not_change_a_report(job, name):
    model, target = MODELS[name]
    request = job | {"dataset": "d", "target": "y", "models": [model]}
    fast, general = (
        evaluate(request | {"fitter": fitter}, COLUMNS | {"y": target})
        for fitter in ("auto", "sklearn")
    )
    assert (fast.provenance.fitter, general.provenance.fitter) == (name, "sklearn")
    for ours, theirs in zip(fast.estimates, general.estimates, strict=True):
        expected = pytest.approx((theirs.value, theirs.low, theirs.high), abs=1e-6)
        assert (ours.value, ours.low, ours.high) == expected


def test_a_report_on_unscaled_census_rows_says_that_the_model_did_not_converge():
    request = {"kind": "cross_validation", "dataset": "d", "target": "column15"}
    request |= {
        "resampling": {"scheme": "holdout"},
        "models": [{"estimator": "LogisticRegression"}],
    }
    report = evaluate(request, real_table("adult-test.csv"))
    assert report.provenance.fitter == "sklearn"
    assert "not_converged" in codes(report)
    assert find(report, metric="roc_auc", quantity="test").value < 0.75


@pytest.mark.parametrize("target", ["species", "sex"])
def test_scikit_learns_default_tolerance_moves_a_score_by_little_of_its_interval(target):
    request = {"kind": "cross_validation", "dataset": "d", "target": target} | FOLDS
    request |= {"models": [{"estimator": "LogisticRegression", "steps": SCALER}]}
    request |= {"metrics": ["accuracy", "roc_auc", "log_loss"], "train_scores": False}
    fast, general = (
        evaluate(request | {"fitter": fitter}, real_table("penguins.csv"))
        for fitter in ("auto", "sklearn")
    )
    assert fast.provenance.fitter == "logistic"
    for ours, theirs in zip(fast.estimates, general.estimates, strict=True):
        assert abs(ours.value - theirs.value) < 0.02 * (theirs.high - theirs.low)
