import numpy as np
import pytest
from sklearn import metrics, model_selection
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB

from foldwise.contracts.problems import Invalid
from tests.support.engine import codes, evaluate, evaluate_rows, find, prepare
from tests.support.real_data import real_table
from tests.support.samples import as_arrays, classification, job, kfold, regression, scores

LEAVE_ONE_OUT = {"scheme": "leave_one_out"}


def cv(*estimators, **fields):
    return job("cross_validation", *estimators, **fields)


def test_regression_scores_equal_scikit_learns_on_the_same_seed():
    data = regression(123)
    report = evaluate(cv("Ridge", seed=7), data)
    folds = model_selection.RepeatedKFold(n_splits=10, n_repeats=5, random_state=7)
    scoring = {"rmse": "neg_root_mean_squared_error", "mae": "neg_mean_absolute_error", "r2": "r2"}
    theirs = model_selection.cross_validate(
        Ridge(), *as_arrays(data), cv=folds, scoring=scoring, return_train_score=True
    )
    for metric in scoring:
        for side in ("test", "train"):
            sign = 1 if metric == "r2" else -1
            assert scores(report, metric, side) == pytest.approx(sign * theirs[f"{side}_{metric}"])


@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), ("b", "c", "a")])
def test_class_scores_equal_scikit_learns_on_rows_sorted_by_label(labels):
    data = classification(160, labels=labels)
    data = {name: values[np.argsort(data["y"])] for name, values in data.items()}
    report = evaluate(cv("GaussianNB", resampling=kfold(4, 2), seed=3), data)
    folds = model_selection.RepeatedStratifiedKFold(n_splits=4, n_repeats=2, random_state=3)
    for ours, name in (("accuracy", "accuracy"), ("roc_auc", "roc_auc_ovr")):
        theirs = model_selection.cross_val_score(
            GaussianNB(), *as_arrays(data), cv=folds, scoring=name
        )
        assert scores(report, ours) == pytest.approx(theirs)


def test_f1_pools_the_folds_and_auc_averages_them():
    data = classification(90)
    features, target = as_arrays(data)
    report = evaluate(cv("GaussianNB", resampling=kfold(9), metrics=["f1", "roc_auc"]), data)
    folds = model_selection.StratifiedKFold(9, shuffle=True, random_state=0)
    predicted = model_selection.cross_val_predict(GaussianNB(), features, target, cv=folds)
    f1 = metrics.f1_score(target, predicted, pos_label="yes")
    assert find(report, metric="f1", quantity="test").value == pytest.approx(f1)
    auc = find(report, metric="roc_auc", quantity="test")
    assert auc.value == pytest.approx(scores(report, "roc_auc").mean())


def test_leave_one_out_meets_the_hat_matrix_identity():
    data = regression(60)
    features, target = as_arrays(data)
    design = np.column_stack([np.ones(60), features])
    hat = design @ np.linalg.pinv(design)
    press = np.mean(((target - hat @ target) / (1 - np.diag(hat))) ** 2)
    report = evaluate(cv("LinearRegression", resampling=LEAVE_ONE_OUT, metrics=["mse"]), data)
    assert find(report, quantity="test").value == pytest.approx(press)


def test_leave_one_out_of_the_mean_and_the_majority():
    data = regression(30)
    report = evaluate(cv("DummyRegressor", resampling=LEAVE_ONE_OUT, metrics=["mse", "r2"]), data)
    assert find(report, metric="mse").value == pytest.approx(data["y"].var(ddof=1) * 30 / 29)
    assert find(report, metric="r2").value == pytest.approx(1 - (30 / 29) ** 2)
    report = evaluate(cv("DummyClassifier", resampling=LEAVE_ONE_OUT), classification(30))
    assert find(report, metric="accuracy").value == find(report, metric="roc_auc").value == 0
    assert "pooled_ranking" in codes(report)


def test_auto_gives_the_published_leave_one_out_errors():
    model = {
        "estimator": "LinearRegression",
        "steps": [{"estimator": "StandardScaler"}, {"estimator": "PolynomialFeatures"}],
        "grid": {"polynomialfeatures__degree": [1, 2]},
    }
    request = cv(
        model, target="MPG", features=["horsepower"], resampling=LEAVE_ONE_OUT, metrics=["mse"]
    )
    report = evaluate(request, real_table("Auto.csv"))
    assert [round(each.value, 2) for each in report.estimates] == [24.23, 19.25]


def test_a_test_dataset_is_scored_by_one_model_and_keeps_its_row_numbers():
    train, test = regression(80), regression(25, seed=1)
    test["y"][3] = np.nan
    kept = np.arange(25) != 3
    predicted = LinearRegression().fit(*as_arrays(train)).predict(as_arrays(test)[0])[kept]
    report = evaluate(cv("LinearRegression"), train, test)
    expected = metrics.mean_absolute_error(test["y"][kept], predicted)
    assert find(report, metric="mae", quantity="test").value == pytest.approx(expected)
    assert report.provenance.rows_dropped == 1
    rows = evaluate_rows(cv("LinearRegression"), train, test)
    assert rows["row"].to_pylist() == np.flatnonzero(kept).tolist()
    assert rows["prediction"].to_pylist() == pytest.approx(predicted)


def test_a_class_missing_from_training_keeps_its_probability_column():
    data = classification(41, labels=("b", "c"))
    data["y"][0] = "a"
    request = cv("GaussianNB", resampling=kfold(4))
    rows = evaluate_rows(request, data).to_pandas().set_index("row")
    assert rows.loc[0, "probability_a"] == 0
    names = np.array(["a", "b", "c"])
    likeliest = names[rows[[f"probability_{name}" for name in names]].to_numpy().argmax(axis=1)]
    assert list(likeliest) == list(rows["prediction"])
    assert "rare_class" in codes(evaluate(request, data))


def test_a_fold_with_one_class_has_a_null_auc_that_is_counted():
    data = classification(60, signal=5)
    data["y"] = np.where(data["x0"] >= np.sort(data["x0"])[-3], "yes", "no")
    report = evaluate(cv("LogisticRegression", resampling=kfold(5)), data)
    assert np.isnan(scores(report, "roc_auc")).sum() == 2
    auc = find(report, metric="roc_auc", quantity="test")
    assert auc.value > 0.9
    assert "2 of 5" in auc.reason


def test_default_folds_are_lowered_for_a_rare_class_and_the_report_says_so():
    data = classification(60)
    data["y"] = np.array(["yes"] * 3 + ["no"] * 57)
    report = evaluate(cv("LogisticRegression"), data)
    assert report.provenance.request.resampling.folds == 3
    assert "rare_class" in codes(report)
    assert not np.isnan(scores(report, "roc_auc")).any()


def test_results_do_not_depend_on_which_label_sorts_first():
    def values(labels):
        request = cv("LogisticRegression", positive="ill", resampling=kfold())
        request["metrics"] = ["roc_auc", "recall", "brier", "average_precision"]
        report = evaluate(request, classification(labels=labels))
        return [(each.value, each.low or 0) for each in report.estimates]

    assert np.allclose(values(("healthy", "ill")), values(("well", "ill")))


def test_some_failed_fits_are_counted_and_explained():
    data = regression(40) | {"fold": [0] * 32 + [1] * 4 + [2] * 4}
    model = {"estimator": "KNeighborsRegressor", "params": {"n_neighbors": 10}}
    report = evaluate(cv(model, resampling={"scheme": "predefined", "column": "fold"}), data)
    assert (report.provenance.fits, report.provenance.failed_fits) == (3, 1)
    [finding] = [each for each in report.findings if each.code == "failed_fits"]
    assert "n_neighbors" in finding.message
    assert find(report, metric="rmse", quantity="test").rows == 8


def test_a_job_whose_fits_all_fail_gives_the_estimators_message():
    with pytest.raises(Invalid, match="Negative values"):
        evaluate(cv("MultinomialNB", resampling=kfold()), classification())


def test_a_failing_model_leaves_the_rest_of_the_report():
    report = evaluate(cv("MultinomialNB", "GaussianNB", resampling=kfold()), classification())
    failed = find(report, model="MultinomialNB", metric="accuracy", quantity="test")
    assert (failed.value, failed.reason) == (None, "Every fit failed.")
    assert find(report, model="GaussianNB", metric="accuracy", quantity="test").value > 0.7
    assert {each.verdict for each in report.comparisons} == {"inconclusive"}


def test_a_perfect_score_still_has_an_interval():
    data = classification(40, signal=1e6)
    data["x0"] += np.where(data["y"] == "yes", 10, -10)
    report = evaluate(cv("GaussianNB"), data)
    for metric in ("accuracy", "balanced_accuracy", "roc_auc"):
        estimate = find(report, metric=metric, quantity="test")
        assert estimate.value == estimate.high == 1
        assert 0.8 < estimate.low < 0.95


def test_a_threshold_relabels_the_predictions():
    data = classification()
    model = {"estimator": "LogisticRegression", "threshold": 0.2}
    report = evaluate(cv(model, resampling=kfold(), metrics=["recall"], fitter="sklearn"), data)
    folds = model_selection.StratifiedKFold(5, shuffle=True, random_state=0)
    chance = model_selection.cross_val_predict(
        LogisticRegression(), *as_arrays(data), cv=folds, method="predict_proba"
    )[:, 1]
    assert find(report, quantity="test").value == pytest.approx(
        (chance[data["y"] == "yes"] >= 0.2).mean()
    )


def test_slices_score_their_own_rows_and_tiny_and_missing_ones_stay_visible():
    data = regression(100) | {"site": ["north"] * 60 + ["south"] * 36 + ["rare"] + [None] * 3}
    request = cv("Ridge", slices=["site"], resampling=kfold(), metrics=["mae"])
    report, rows = evaluate(request, data), evaluate_rows(request, data).to_pandas()
    errors = np.abs(rows["prediction"] - data["y"][rows["row"]])
    for site, size in (("north", 60), ("south", 36), ("rare", 1), (None, 3)):
        estimate = find(report, slice={"site": site})
        within = [data["site"][row] == site for row in rows["row"]]
        assert (estimate.value, estimate.rows) == (pytest.approx(errors[within].mean()), size)
    assert "4 of 5 splits" in find(report, slice={"site": "rare"}).reason
    assert report.details.gaps[0].column == "site"


def test_duplicates_are_shown_to_flatter_the_score():
    data = {name: np.tile(values, 2)[:150] for name, values in regression(100).items()}
    model = {"estimator": "KNeighborsRegressor", "params": {"n_neighbors": 1}}
    report = evaluate(cv(model, resampling=kfold()), data)
    [finding] = [each for each in report.findings if each.code == "duplicate_rows"]
    assert "rmse 0 on the" in finding.message


def test_the_vc_bound_is_given_for_a_linear_classifier_only():
    request = cv("LogisticRegression", "DecisionTreeClassifier", resampling=kfold())
    [bound] = evaluate(request, classification(1250, width=2)).details.guarantees
    assert (bound.model, bound.bound, bound.vacuous) == ("LogisticRegression", "vc", False)
    assert bound.epsilon == pytest.approx(0.4638, abs=1e-4)


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"interval": {"method": "wilson"}}, "/interval/method"),
        ({"interval": {"method": "nested_cv"}, "resampling": kfold(2)}, "/interval/method"),
        ({"interval": {"method": "nested_cv"}, "metrics": ["f1"]}, "/interval/method"),
        ({"interval": {"method": "conservative_z"}, "resampling": kfold()}, "/interval/method"),
        ({"compare": {"test": "mcnemar"}}, "/compare/test"),
        ({"compare": {"test": "5x2cv_f"}, "resampling": kfold()}, "/compare/test"),
    ],
)
def test_a_method_that_does_not_suit_the_design_is_refused(fields, pointer):
    with pytest.raises(Invalid) as error:
        prepare(cv("GaussianNB", **fields), classification())
    assert error.value.pointer == pointer
