import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, StratifiedKFold, permutation_test_score
from sklearn.naive_bayes import GaussianNB

from foldwise.contracts.problems import Invalid
from tests.support.engine import evaluate, find, prepare
from tests.support.samples import as_arrays, classification, job, regression, scores


def permute(*estimators, **fields):
    return job("permutation_test", *estimators, **{"permutations": 99} | fields)


def test_clear_signal_gets_the_smallest_p_value():
    report = evaluate(permute("LogisticRegression", metrics=["accuracy"]), classification())
    assert find(report, quantity="p_value").value == 0.01
    assert find(report, quantity="permuted").value == pytest.approx(0.5, abs=0.03)
    assert report.summary.startswith("There is signal")


def test_the_null_scores_are_distributed_as_scikit_learns():
    data = regression(60, noise=6)
    report = evaluate(permute("Ridge", metrics=["mse"], permutations=150), data)
    score, permuted, _ = permutation_test_score(
        Ridge(),
        *as_arrays(data),
        cv=KFold(5, shuffle=True, random_state=0),
        scoring="neg_mean_squared_error",
        n_permutations=150,
    )
    assert find(report, quantity="test").value == pytest.approx(-score)
    assert stats.ks_2samp(scores(report, "mse", "permuted"), -permuted).pvalue > 0.01


@pytest.mark.parametrize("resampling", [None, {"scheme": "holdout", "repeats": 3}])
def test_splits_stay_stratified_on_shuffled_labels(resampling):
    prepared = prepare(permute("GaussianNB", resampling=resampling), classification())
    labels = prepared.study.data.target.values
    for true, shuffled in zip(prepared.plan.splits(0), prepared.plan.splits(1), strict=True):
        tested = labels[shuffled.label_order][shuffled.predict]
        assert np.array_equal(np.bincount(tested), np.bincount(labels[true.predict]))
        assert np.array_equal(np.flatnonzero(shuffled.counts == 0), shuffled.predict)
        assert not np.array_equal(true.predict, shuffled.predict)


def test_the_null_scores_of_a_classifier_are_distributed_as_scikit_learns():
    data = classification(60)
    report = evaluate(permute("GaussianNB", metrics=["roc_auc"], permutations=150), data)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    _, permuted, _ = permutation_test_score(
        GaussianNB(), *as_arrays(data), cv=folds, scoring="roc_auc", n_permutations=150
    )
    assert stats.ks_2samp(scores(report, "roc_auc", "permuted"), permuted).pvalue > 0.01


def test_p_values_are_uniform_without_signal():
    request = permute("Ridge", metrics=["mse"], permutations=19)
    found = [
        find(evaluate(request, regression(40, noise=1e6, seed=seed)), quantity="p_value").value
        for seed in range(60)
    ]
    assert np.mean(found) == pytest.approx(0.525, abs=0.1)
    assert sum(each <= 0.05 for each in found) <= 7


@pytest.mark.parametrize("constant_within", [True, False])
def test_labels_move_among_groups_only_if_each_group_has_one(constant_within):
    groups = np.arange(60) % 12
    data = regression(60) | {"unit": groups}
    if constant_within:
        data["y"] = data["y"][groups]
    order = prepare(permute("Ridge", group="unit"), data).plan.splits(1)[0].label_order
    assert (groups[order] == groups).all() != constant_within
    assert sorted(data["y"][order]) == sorted(data["y"])
    assert not np.array_equal(data["y"][order], data["y"])


def test_rows_in_time_are_refused():
    with pytest.raises(Invalid, match="time"):
        prepare(permute("Ridge", time="x0"), regression())
