import pandas as pd
import pytest

from foldwise.cli.gate import decide
from tests.client.support import report_with
from tests.support.real_data import real_table


@pytest.mark.parametrize(
    ("champion", "challenger", "options", "status", "heading"),
    [
        ("old", "new", [], 0, "Passed: accuracy is better"),
        ("new", "old", [], 3, "Failed: accuracy is worse"),
        ("new", "nearly_new", [], 4, "Not proven"),
        ("new", "nearly_new", ["--margin", "accuracy=0.1"], 0, "Passed: accuracy is non_inferior"),
        ("new", "nearly_new", ["--margin", "accuracy=0.1", "--require", "better"], 4, "Not proven"),
        ("old", "absent", [], 1, "Error"),
        ("GaussianNB", "SVC", [], 1, "add --fit"),
    ],
)
def test_the_status_follows_the_verdict(
    foldwise, predictions, champion, challenger, options, status, heading
):
    models = ["--champion", champion, "--challenger", challenger]
    result = foldwise("gate", predictions, "-t", "sex", "--positive", "male", *models, *options)
    assert result.exit_code == status
    assert heading in result.stderr


def test_models_to_fit_are_gated_by_cross_validation(foldwise):
    models = ["--champion", "Ridge", "--challenger", "DummyRegressor"]
    result = foldwise("gate", real_table("Auto.csv"), "-t", "mpg", "--fit", "--folds", 10, *models)
    assert result.exit_code == 3
    assert "rmse is worse" in result.stderr


@pytest.mark.parametrize(
    ("in_slice", "status"),
    [
        ({"verdict": "worse", "p_adjusted": 0.01}, 3),
        ({"verdict": "worse", "p_adjusted": 0.3}, 0),
        ({"verdict": "inconclusive"}, 0),
    ],
)
def test_a_slice_fails_the_gate_only_beyond_chance(in_slice, status):
    report = report_with(comparisons=[{"verdict": "better"}, in_slice | {"slice": {"a": "b"}}])
    assert decide(report, ["accuracy"], "non_inferior").status == status


def test_a_metric_without_a_comparison_does_not_pass():
    report = report_with(comparisons=[{"verdict": "better"}])
    assert decide(report, ["accuracy", "f1"], "non_inferior").status == 4


def test_a_challenger_that_skips_rows_does_not_pass(foldwise, predictions, tmp_path):
    log, path = pd.read_csv(predictions), tmp_path / "skipping.csv"
    log.assign(new=log.new.where(log.new == log.sex)).to_csv(path, index=False)
    models = ["--champion", "old", "--challenger", "new"]
    result = foldwise("gate", path, "-t", "sex", "--positive", "male", *models)
    assert result.exit_code == 4
    assert "some rows have no prediction" in result.stderr


def test_splits_need_models_to_fit(foldwise, predictions):
    models = ["--champion", "old", "--challenger", "new"]
    result = foldwise("gate", predictions, "-t", "sex", "--folds", 5, *models)
    assert result.exit_code == 2
    assert "fit" in result.stderr
