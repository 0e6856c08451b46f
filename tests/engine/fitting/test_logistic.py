import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from tests.support.awkward import FAULTS, SCALER, awkward_columns, real, some_splits
from tests.support.fitting import every_third, fits, make_data, split_of

TIGHT = {"solver": "newton-cholesky", "tol": 1e-12, "max_iter": 500}
DEFAULT = {"estimator": "LogisticRegression"}


def logistic(steps=(), **params):
    return DEFAULT | {"steps": list(steps), "params": params}


def classification(seed, classes=2, faults=(), rows=150, noise=1.0):
    random = np.random.default_rng(seed)
    columns, signal = awkward_columns(random, rows, faults)
    signal = signal + noise * random.normal(size=rows)
    labels = signal.argsort().argsort() * classes // rows
    return make_data(columns, labels, "abcd"[:classes]), random


def share_made_fast(model, data, splits):
    """Hold every fast fit to a tightly converged one by scikit-learn."""
    ours = [fit for row in fits(model, data, splits) for fit in row]
    converged = model | {"params": model.get("params", {}) | TIGHT}
    theirs = [fit for row in fits(converged, data, splits, fast=False) for fit in row]
    for fit, expected in zip(ours, theirs, strict=True):
        if fit.fitter == "logistic" and not expected.findings:
            assert fit.prediction.parts().keys() == expected.prediction.parts().keys()
            for name, part in expected.prediction.parts().items():
                np.testing.assert_allclose(getattr(fit.prediction, name), part, 1e-6, 1e-6)
    return np.mean([fit.fitter == "logistic" for fit in ours])


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 3]),
    st.sets(st.sampled_from(FAULTS), max_size=3),
    st.sampled_from([[], SCALER]),
    st.sampled_from([0.01, 1, 100]),
)
def test_fits_are_the_optimum_whatever_is_wrong_with_the_table(seed, classes, faults, steps, c):
    data, random = classification(seed, classes, faults)
    share_made_fast(logistic(steps, C=c, **TIGHT), data, some_splits(150, random))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("steps", [[], SCALER])
def test_default_settings_pass_the_probe_on_a_table_with_gaps_and_text(classes, steps):
    data, random = classification(1, classes, ["gaps", "text", "collinear", "constant"], rows=300)
    model = logistic(steps) | {"grid": {"C": [0.1, 1]}}
    assert share_made_fast(model, data, some_splits(300, random)) == 1


@pytest.mark.parametrize("classes", [2, 3])
def test_separable_classes(classes):
    data, random = classification(2, classes, noise=0)
    assert share_made_fast(logistic(C=1000, **TIGHT), data, some_splits(150, random)) == 1


def test_more_columns_than_training_rows():
    random = np.random.default_rng(3)
    data = make_data(random.normal(size=(30, 40)), np.arange(30) % 2, "ab")
    assert share_made_fast(logistic(**TIGHT), data, some_splits(30, random)) == 1


def test_a_training_set_that_lacks_a_class_goes_to_scikit_learn():
    data, _ = classification(4, classes=3)
    labels = data.target.values
    splits = [every_third(150), split_of(labels != 1), split_of(labels == 1)]
    made = fits(DEFAULT, data, splits)[0]
    assert [fit.fitter for fit in made] == ["logistic", "sklearn", "sklearn"]
    assert not made[1].prediction.probabilities[:, 1].any()


@pytest.mark.parametrize("steps", [[], SCALER])
def test_the_start_carries_no_held_out_label_into_a_fit(steps):
    """The probe trains on a level that only the held-out row has, and the penalty is weak."""
    data, _ = classification(5, faults=["rare_level"])
    split, probe = split_of(np.arange(150) != 1), split_of(np.ones(150))
    model = logistic(steps, C=1e4, **TIGHT)
    [[before]] = fits(model, data, [split], probe=probe)
    data.target.values[1] ^= 1
    [[after]] = fits(model, data, [split], probe=probe)
    assert before.fitter == after.fitter == "logistic"
    np.testing.assert_allclose(before.prediction.scores, after.prediction.scores, atol=1e-7)


@pytest.mark.parametrize(
    "params",
    [
        {"max_iter": 2},
        {"tol": 0.3},
        {"solver": "liblinear"},
        {"class_weight": "balanced"},
        {"fit_intercept": False},
        {"C": "inf"},
        {"l1_ratio": 1, "solver": "saga"},
    ],
)
def test_settings_that_lead_elsewhere_go_to_scikit_learn(params):
    data, _ = classification(6)
    assert fits(logistic(**params), data, [every_third(150)])[0][0].fitter == "sklearn"


@pytest.fixture(scope="module")
def adult():
    return real("adult-test.csv", 14)


def test_the_report_is_on_the_unconverged_model_that_the_user_would_get(adult):
    split = every_third(adult.rows)
    [[unscaled]], [[scaled]] = (fits(logistic(steps), adult, [split]) for steps in ([], SCALER))
    truth = adult.target.values[split.predict] == adult.target.positive
    assert unscaled.fitter == "sklearn"
    assert roc_auc_score(truth, unscaled.prediction.scores) < 0.75
    [finding] = unscaled.findings
    assert finding.code == "not_converged"
    assert "StandardScaler" in finding.message
    assert (scaled.fitter, scaled.findings) == ("logistic", ())
    assert roc_auc_score(truth, scaled.prediction.scores) == pytest.approx(0.90, abs=0.01)


def test_rare_levels_of_a_real_table_reach_the_optimum(adult):
    splits = some_splits(adult.rows, np.random.default_rng(0))[:2]
    assert share_made_fast(logistic(SCALER), adult, splits) == 1
