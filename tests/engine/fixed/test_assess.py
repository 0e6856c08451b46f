"""Assessing some of the data's rows, as a holdout split does."""

import numpy as np
import pytest

from foldwise.engine import fixed
from foldwise.engine.outcomes import Prediction
from tests.support.engine import prepare


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("design", [{}, {"group": "unit"}, {"time": "unit"}])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_failed_fit_and_a_slice_with_no_test_rows_are_null_with_reasons(task, design):
    actual = np.arange(40) % 2
    columns = {"y": actual, "site": ["old"] * 10 + ["new"] * 30, "unit": np.arange(40) // 2}
    models = [{"name": name, "prediction": "y"} for name in ("works", "fails")]
    request = {"kind": "predictions", "target": "y", "models": models, "slices": ["site"]}
    study = prepare(request | design | {"task": task}, columns).study
    guesses = Prediction(np.where(np.arange(30) < 6, 1 - actual[10:], actual[10:]))
    results = fixed.assess(study, np.arange(10, 40), [guesses, None], train_size=10)
    first = study.metrics[0].name
    found = {
        (each.model, (each.slice or {}).get("site")): each
        for each in results.estimates
        if each.metric == first
    }
    expected = 0.8 if task == "classification" else 0.2**0.5
    assert found["works", None].value == found["works", "new"].value == pytest.approx(expected)
    assert (found["works", "old"].rows, found["works", "old"].value) == (0, None)
    assert found["fails", None].reason == "The fit failed."
    assert {(each.difference, each.train_size) for each in results.comparisons} == {(None, 10)}
