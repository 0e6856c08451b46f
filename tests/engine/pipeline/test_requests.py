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
