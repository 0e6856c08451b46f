import numpy as np
import pytest
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LassoCV, Ridge
from sklearn.neighbors import KNeighborsRegressor

from foldwise.engine.fitting.inner_splits import protect
from tests.support.fitting import every_third, fit, make_data, resampled, split_of

ROWS = 60
RANDOM = np.random.default_rng(0)
COLUMNS, TARGET = RANDOM.normal(size=(ROWS, 3)), RANDOM.normal(size=ROWS)
GROUPS, TIMES = np.arange(ROWS) % 12, RANDOM.permutation(ROWS) // 2
PLAIN = make_data(COLUMNS, TARGET)
GROUPED = make_data(COLUMNS, TARGET, groups=GROUPS)
TIMED = make_data(COLUMNS, TARGET, times=TIMES)
COPIES = np.repeat(np.arange(ROWS), resampled(ROWS, RANDOM).counts)


def inner_folds(estimator, data, rows):
    findings = protect([estimator], data, rows, TARGET[rows])
    return [(rows[train], rows[test]) for train, test in estimator.cv], findings


def test_independent_rows_keep_the_estimators_own_folds():
    estimator = LassoCV(cv=3)
    assert protect([estimator], PLAIN, np.arange(ROWS), TARGET) == []
    assert estimator.cv == 3


@pytest.mark.parametrize(("data", "units"), [(PLAIN, np.arange(ROWS)), (GROUPED, GROUPS)])
def test_copies_and_groups_stay_on_one_side(data, units):
    folds, findings = inner_folds(LassoCV(cv=4), data, COPIES)
    assert (len(folds), findings) == (4, [])
    assert sorted(np.concatenate([test for _, test in folds])) == sorted(COPIES)
    assert not any(set(units[train]) & set(units[test]) for train, test in folds)


def test_with_time_inner_folds_go_forward():
    folds, findings = inner_folds(LassoCV(), TIMED, np.arange(ROWS))
    assert (len(folds), findings) == (5, [])
    assert all(TIMES[train].max() < TIMES[test].min() for train, test in folds)


def test_stacking_cannot_go_forward_so_it_gets_whole_periods_and_a_finding():
    folds, [finding] = inner_folds(StackingRegressor([("r", Ridge())]), TIMED, np.arange(ROWS))
    assert finding.code == "inner_split_leak"
    assert not any(set(TIMES[train]) & set(TIMES[test]) for train, test in folds)


def test_copies_do_not_teach_stacking_to_trust_a_model_that_memorises():
    random = np.random.default_rng(1)
    data = make_data(random.normal(size=(300, 3)), random.normal(size=300))
    nearest = {"estimator": "KNeighborsRegressor", "params": {"n_neighbors": 1}}
    model = {"estimator": "StackingRegressor", "params": {"estimators": [["nearest", nearest]]}}
    split = split_of(resampled(300, random).counts)
    shuffled = random.permutation(np.repeat(np.arange(300), split.counts))
    leaky = StackingRegressor([("nearest", KNeighborsRegressor(1))])
    leaky.fit(data.matrix[shuffled], data.target.values[shuffled])
    # The target is noise, so all the spread of the predictions is error.
    spread = fit(model, data, split).prediction.values.std()
    assert spread < leaky.predict(data.matrix[split.predict]).std() / 2


def test_a_penalty_tuned_on_a_bootstrap_sample_of_noise_is_strong():
    random = np.random.default_rng(2)
    data = make_data(random.normal(size=(80, 70)), random.normal(size=80))
    model = {"estimator": "RidgeCV", "params": {"alphas": [1e-3, 1e5]}}
    made = fit(model, data, split_of(resampled(80, random).counts))
    assert made.prediction.values.std() < 0.05


@pytest.mark.parametrize(
    "model",
    [
        {"estimator": "SGDRegressor", "params": {"early_stopping": True}},
        {"estimator": "GradientBoostingRegressor", "params": {"n_iter_no_change": 1}},
        {"estimator": "BaggingRegressor", "params": {"estimator": {"estimator": "RidgeCV"}}},
    ],
)
def test_splits_that_cannot_be_replaced_are_reported(model):
    def codes(data):
        return [finding.code for finding in fit(model, data, every_third(ROWS)).findings]

    assert codes(GROUPED) == ["inner_split_leak"]
    assert codes(PLAIN) == []


def test_a_target_encoder_does_not_show_a_row_the_label_of_its_copy():
    random = np.random.default_rng(3)
    data = make_data({"id": np.arange(200).astype(str)}, random.normal(size=200))
    model = {"estimator": "LinearRegression", "steps": [{"estimator": "TargetEncoder"}]}
    split = resampled(200, random)
    drawn = split.counts > 0
    predicted = fit(model, data, split).prediction.values
    # Had it learnt to trust the encoding, it would give back the training targets.
    assert np.polyfit(data.target.values[drawn], predicted[drawn], 1)[0] < 0.1


@pytest.mark.parametrize("name", ["CalibratedClassifierCV", "LogisticRegressionCV"])
@pytest.mark.parametrize("fields", [{"groups": GROUPS}, {"times": np.arange(ROWS)}])
def test_classifiers_fit_on_the_folds_that_they_are_given(name, fields):
    made = fit({"estimator": name}, make_data(COLUMNS, np.arange(ROWS) % 2, "ab", **fields))
    assert made.error is None
    assert "inner_split_leak" not in {finding.code for finding in made.findings}
