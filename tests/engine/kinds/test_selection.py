import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.svm import SVC

from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import REQUEST
from foldwise.engine.kinds.selection.choice import pick
from tests.support.engine import evaluate, find, prepare
from tests.support.samples import as_arrays, classification, job, kfold, regression, scores

ALPHAS = [0.01, 3, 10, 30, 1000]
RIDGE = {"estimator": "Ridge", "grid": {"alpha": ALPHAS}}
NEIGHBOURS = {"estimator": "KNeighborsClassifier", "grid": {"n_neighbors": list(range(1, 30, 2))}}


def select(*estimators, **fields):
    return job("selection", *estimators, **fields)


def test_nested_scores_equal_scikit_learns_tuner_inside_cross_validation():
    data = regression(100, width=12, noise=4)
    report = evaluate(select(RIDGE, metrics=["mse"], resampling=kfold(4), seed=2), data)
    folds = {"shuffle": True, "random_state": 2}
    scoring = "neg_mean_squared_error"
    tuner = GridSearchCV(Ridge(), {"alpha": ALPHAS}, cv=KFold(5, **folds), scoring=scoring)
    nested = cross_val_score(tuner, *as_arrays(data), cv=KFold(4, **folds), scoring=scoring)
    tuner.fit(*as_arrays(data))
    assert scores(report, "mse", "nested") == pytest.approx(-nested)
    assert report.details.best.params == tuner.best_params_
    assert find(report, quantity="best_inner").value == pytest.approx(-tuner.best_score_)
    assert sum(each.wins for each in report.details.wins) == 4
    assert report.provenance.fits == prepare(select(RIDGE, resampling=kfold(4)), data).fits


def test_the_published_optimism_of_tuning_on_iris():
    """The published splits are not stratified, unlike ours, so only the picking is ours here."""
    features, target = load_iris(return_X_y=True)
    model = {"estimator": "SVC", "grid": {"C": [1, 10, 100], "gamma": [0.01, 0.1]}}
    request = REQUEST.validate_python(select(model))
    points = [SVC(C=c, gamma=gamma) for c in (1, 10, 100) for gamma in (0.01, 0.1)]

    def accuracy(point, train, test):
        return np.mean(
            point.fit(features[train], target[train]).predict(features[test]) == target[test]
        )

    def choose(rows, folds):
        splits = [(rows[train], rows[test]) for train, test in folds.split(rows)]
        means = [np.mean([accuracy(point, *split) for split in splits]) for point in points]
        best = pick(request, np.column_stack([means, np.zeros(6)]))
        return points[best], means[best]

    optimism = []
    for seed in range(30):
        folds = KFold(4, shuffle=True, random_state=seed)
        nested = [
            accuracy(choose(train, folds)[0], train, test) for train, test in folds.split(target)
        ]
        optimism.append(choose(np.arange(150), folds)[1] - np.mean(nested))
    assert (np.mean(optimism), np.std(optimism)) == pytest.approx((0.007581, 0.007833), abs=1e-6)


@pytest.mark.parametrize(
    ("method", "honest"),
    [("nested", "nested"), ("bias_corrected", "bias_corrected"), ("three_way", "test")],
)
def test_on_random_labels_the_winner_looks_good_and_the_honest_score_is_chance(method, honest):
    request = select(NEIGHBOURS, method=method, metrics=["accuracy"])
    if method != "three_way":
        request["resampling"] = kfold()
    reports = [evaluate(request, classification(100, signal=0, seed=seed)) for seed in range(24)]
    flattered, fair = (
        np.mean([find(report, quantity=quantity).value for report in reports])
        for quantity in ("best_inner", honest)
    )
    assert fair == pytest.approx(0.5, abs=0.04)
    assert flattered > fair + 0.03


def test_three_way_chooses_on_a_fifth_and_refits_before_testing():
    report = evaluate(select(RIDGE, method="three_way", metrics=["mse"]), regression(200))
    validation, test = find(report, quantity="best_inner"), find(report, quantity="test")
    assert (validation.train_size, validation.rows, test.train_size, test.rows) == (
        120,
        40,
        160,
        40,
    )
    assert validation.value == min(e.value for e in report.estimates if e.quantity == "candidate")


def test_the_one_standard_error_rule_takes_the_simplest_good_candidate():
    data = regression(100, width=12, noise=3)
    request = select(RIDGE, metrics=["mse"], resampling=kfold(3))
    report = evaluate(request | {"rule": "one_standard_error", "simplest": "last"}, data)
    by_alpha = {a: scores(report, "mse", "candidate", params={"alpha": a}) for a in ALPHAS}
    best = min(by_alpha.values(), key=np.mean)
    good = [a for a in ALPHAS if by_alpha[a].mean() <= best.mean() + best.std(ddof=1) / np.sqrt(5)]
    assert report.details.best.params == {"alpha": good[-1]}
    assert report.details.best != evaluate(request, data).details.best


@pytest.mark.parametrize("method", ["nested", "bias_corrected"])
def test_a_candidate_without_a_score_never_wins(method):
    request = select("MultinomialNB", "DummyClassifier", resampling=kfold(3), method=method)
    report = evaluate(request, classification())
    assert report.details.best.model == "DummyClassifier"
    assert [each.share for each in report.details.wins] == [0, 1]


def test_models_with_scores_and_with_probabilities_compete_and_are_compared():
    request = select("LinearSVC", NEIGHBOURS, resampling=kfold(4), metrics=["roc_auc", "accuracy"])
    report = evaluate(request, classification())
    assert find(report, quantity="nested", metric="roc_auc").value > 0.8
    assert [(each.model, each.quantity) for each in report.comparisons] == [
        ("KNeighborsClassifier", "nested")
    ] * 2


def test_the_union_bound_counts_the_candidates():
    request = select(NEIGHBOURS, method="three_way", interval={"precision": 0.05})
    bounds = evaluate(request, classification(500)).details.guarantees
    [union] = [each for each in bounds if each.bound == "union"]
    assert union.epsilon == pytest.approx(np.sqrt(np.log(2 * 15 / 0.05) / 200))
    assert union.rows_needed == 1280


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"rule": "one_standard_error"}, "/simplest"),
        ({"method": "three_way", "resampling": kfold()}, "/method"),
        ({"method": "bias_corrected", "time": "x0"}, "/method"),
        ({"inner_folds": 200}, "/inner_folds"),
        ({"metrics": ["calibration_slope"]}, "/metrics/0"),
    ],
)
def test_an_impossible_selection_is_refused(fields, pointer):
    with pytest.raises(Invalid) as error:
        prepare(select(NEIGHBOURS, **fields), classification())
    assert error.value.pointer == pointer
