"""What a request leaves out is filled in, and what is wrong with it is named."""

import numpy as np
import pytest

from foldwise.contracts.problems import Invalid
from tests.support.engine import codes, evaluate, evaluate_rows, find, prepare
from tests.support.samples import classification, job, kfold, regression


def cv(*estimators, **fields):
    return job("cross_validation", *estimators, **fields)


def logged(**fields):
    return {"kind": "predictions", "target": "y", "models": [{"prediction": "guess"}], **fields}


def test_features_default_to_the_columns_without_another_role():
    rows = np.arange(120)
    dates = [str(np.datetime64("2020-01-01") + row) for row in rows]
    data = regression() | {"unit": rows // 4, "day": dates, "hour": rows % 2, "site": rows % 3}
    request = cv("Ridge", group="unit", time=["day", "hour"], slices=["site"], exclude=["X2"])
    assert prepare(request, data).request.features == ["x0", "x1", "hour", "site"]


@pytest.mark.parametrize(("rows", "splits"), [(120, (10, 5)), (90, (5, 10))])
def test_default_folds_depend_on_the_smallest_class(rows, splits):
    resampling = prepare(cv("GaussianNB"), classification(rows)).request.resampling
    assert (resampling.folds, resampling.repeats) == splits


def test_default_metrics_leave_out_what_no_model_gives():
    data = {"y": ["no", "yes"], "guess": ["no", "no"]}
    assert prepare(logged(), data).request.metrics == ["accuracy", "balanced_accuracy"]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [((0, 1), "1"), ((-1, 1), "1"), (("No", "YES"), "YES"), ((False, True), "true")],
)
def test_conventional_labels_say_which_is_positive(labels, positive):
    assert prepare(cv("GaussianNB"), classification(labels=labels)).request.positive == positive


def test_otherwise_the_rarer_class_is_positive_and_the_report_says_so():
    data = classification(labels=("a", "b", "b"))
    report = evaluate(cv("GaussianNB", resampling=kfold()), data)
    assert report.details.positive == "a"
    assert "positive_class" in codes(report)


def test_labels_come_back_as_they_were_written(tmp_path):
    path = tmp_path / "signs.csv"
    path.write_text("x,y\n" + "".join(f"{row},{'+1' if row > 9 else '-1'}\n" for row in range(20)))
    request = cv("GaussianNB", resampling=kfold(), positive=1)
    assert evaluate(request, path).details.labels == ["-1", "+1"]
    assert set(evaluate_rows(request, path)["prediction"].to_pylist()) == {"-1", "+1"}


def test_numeric_labels_sort_as_numbers():
    report = evaluate(cv("GaussianNB", resampling=kfold()), classification(labels=(10, 2, 1)))
    assert report.details.labels == ["1", "2", "10"]


def test_rows_without_a_target_are_dropped_counted_and_keep_the_numbering():
    data = regression(30)
    data["y"][[0, 7]] = np.nan
    request = cv("Ridge", resampling=kfold())
    report = evaluate(request, data)
    assert (report.provenance.rows_used, report.provenance.rows_dropped) == (28, 2)
    assert "missing_target" in codes(report)
    assert set(evaluate_rows(request, data)["row"].to_pylist()) == set(range(30)) - {0, 7}


def test_a_batch_of_one_class_can_be_scored():
    report = evaluate(logged(), {"y": [1] * 20, "guess": [1] * 20})
    accuracy = find(report, metric="accuracy")
    assert (accuracy.low, accuracy.high) == pytest.approx((0.839, 1), abs=5e-4)


def test_few_whole_values_are_regression_with_a_finding_unless_the_task_is_given():
    data = {"y": [1, 2, 3, 4] * 5, "guess": [1, 2, 4, 4] * 5}
    assert "few_target_values" in codes(evaluate(logged(), data))
    assert "few_target_values" not in codes(evaluate(logged(task="regression"), data))


@pytest.mark.parametrize(
    ("request_", "pointer", "message"),
    [
        (cv("Ridge", target="yy"), "/target", "Did you mean 'y'"),
        (cv("Ridge", features=["x0", "x11"]), "/features/1", "Did you mean 'x1'"),
        (cv("Ridge", features=["y"]), "/features", "is the target"),
        (cv("Ridge", metrics=["rsme"]), "/metrics/0", "Did you mean"),
        (cv("Ridge", metrics=["f1"]), "/metrics/0", "is for classification"),
        (cv("Ridge", "GaussianNB"), "/models/1/estimator", "must agree"),
        (cv("GaussianNB"), "/target", "fractions"),
        (cv("Ridge", target="kind"), "/target", "needs numbers"),
        (cv("GaussianNB", target="cased"), "/target", "differ only in letter case"),
        (cv("GaussianNB", target="kind", positive="cta"), "/positive", "Did you mean 'cat'"),
        (cv("GaussianNB", target="kind", labels=["cat"]), "/labels", "'dog'"),
        (cv("LinearSVC", target="kind", metrics=["brier"]), "/metrics/0", "needs probabilities"),
        (cv("Ridge", group="patchy"), "/group", "first in row 1"),
        (cv("Ridge", target="huge"), "/target", "overflow"),
        (cv("Ridge", time="kind"), "/time", "no order in time"),
        (cv("Ridge", slices=["x0"]), "/slices", "max_slice_values"),
        (cv("Ridge", compare={"baseline": "ridge"}), "/compare/baseline", "Did you mean 'Ridge'"),
        (cv("Ridge", compare={"margins": {"mse": 1}}), "/compare/margins", "not among"),
        (cv({"estimator": "Ridge", "threshold": 0.5}), "/models/0/threshold", "two classes"),
        (cv(*[{"estimator": "Ridge", "name": "a"}] * 2), "/models/0/name", "Two models"),
        (logged(target="kind", models=[{"prediction": "kind"}]), "/positive", "do not say"),
        (logged(target="kind", positive="cat"), "/models/0/prediction", "Spell the classes alike"),
    ],
)
def test_a_wrong_request_is_refused_with_its_field_and_cause(request_, pointer, message):
    data = regression(300) | {
        "kind": ["cat", "dog"] * 150,
        "cased": ["cat", "Cat"] * 150,
        "patchy": [1, None] * 150,
        "guess": [0, 1] * 150,
        "huge": [1e150, 1] * 150,
    }
    with pytest.raises(Invalid, match=message) as error:
        prepare(request_, data)
    assert error.value.pointer == pointer


def test_a_test_dataset_must_have_the_same_columns():
    test = regression(20)
    del test["x1"]
    with pytest.raises(Invalid, match=r"In the test dataset.*'x1'"):
        prepare(cv("Ridge"), regression(), test)


def test_rows_that_a_logged_model_lacks_are_left_out_for_all_and_counted():
    data = {
        "y": [0, 1, None, 1, 0, 1, 0],
        "guess": [0, None, None, 0, 0, 1, 1],
        "chance": [0.1, 0.9, 0.5, 0.8, None, 0.7, 0.2],
        "site": list("aabbbcc"),
    }
    models = [{"prediction": "guess"}, {"name": "new", "probabilities": {"1": "chance"}}]
    request = logged(models=models, metrics=["accuracy"], slices=["site"])
    report = evaluate(request, data)
    assert (report.provenance.rows_used, report.provenance.rows_dropped) == (4, 3)
    assert [find(report, model=name).value for name in ("guess", "new")] == [0.5, 1]
    assert find(report, model="guess", slice={"site": "b"}).rows == 1
    [message] = [each.message for each in report.findings if each.code == "missing_prediction"]
    assert message.startswith("2 of the 6 rows with a target have a gap in 'guess' and 'chance'")
    assert "missing_prediction" in report.summary
    assert evaluate_rows(request, data)["row"].to_pylist() == [0, 3, 5, 6] * 2


def test_logged_models_that_share_no_row_are_refused():
    data = {"y": [0, 1, 0, 1], "guess": [0, 1, None, None], "other": [None, None, 0.2, 0.7]}
    with pytest.raises(Invalid, match="no value in any row") as error:
        prepare(logged(models=[{"prediction": "guess"}, {"score": "other"}]), data)
    assert error.value.pointer == "/models/1/score"


@pytest.mark.parametrize(("pair", "other"), [((False, True), (0, 1)), ((0, 1), ("False", "True"))])
def test_true_and_false_are_one_and_zero(pair, other):
    data = {"y": [pair[at] for at in (0, 1, 1, 1)], "guess": [other[at] for at in (0, 1, 1, 0)]}
    report = evaluate(logged(metrics=["recall"], positive=other[1]), data)
    assert report.details.labels == [str(label).lower() for label in pair]
    assert find(report).value == pytest.approx(2 / 3)


def test_a_batch_that_is_all_true_keeps_its_spelling():
    report = evaluate(logged(), {"y": [True] * 3, "guess": [True] * 3})
    assert report.details.labels == ["false", "true"]


def test_dates_are_no_predictions():
    with pytest.raises(Invalid, match="holds datetime"):
        prepare(logged(), {"y": [1.5, 2.5, 4], "guess": ["2020-01-01", "2020-01-02", "2020-01-03"]})


def test_a_test_dataset_that_spells_the_classes_otherwise_is_refused():
    training, test = (
        classification(labels=("low", "high")),
        classification(labels=("low.", "high.")),
    )
    with pytest.raises(Invalid, match="Spell the classes alike") as error:
        prepare(cv("GaussianNB"), training, test)
    assert error.value.pointer == "/test_dataset"
    one_more = classification(labels=("low", "middle", "high"))
    assert len(evaluate(cv("GaussianNB"), training, one_more).details.labels) == 3


def test_nested_cv_leaves_the_default_metrics_that_it_does_not_suit_their_own_interval():
    request = cv("LogisticRegression", resampling=kfold(4, 2))
    usual = evaluate(request, classification())
    nested = evaluate(request | {"interval": {"method": "nested_cv"}}, classification())
    assert find(nested, metric="accuracy", quantity="test").method == "nested_cv"
    ours, theirs = (find(each, metric="roc_auc", quantity="test") for each in (nested, usual))
    assert (ours.low, ours.high, ours.method) == (theirs.low, theirs.high, theirs.method)
    assert "does not suit roc_auc" in ours.reason
