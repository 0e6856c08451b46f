"""The `heavy_tail` finding tells an outlier from the largest of many normal errors."""

import numpy as np
import pytest
from scipy import stats

from tests.support.engine import codes, evaluate
from tests.support.samples import job, kfold

ROWS = 120


def found(errors, centre=0, **fields):
    request = job("cross_validation", "DummyRegressor", resampling=kfold(), **fields)
    columns = {"x": np.arange(ROWS) % 7, "y": centre + np.random.default_rng(0).permutation(errors)}
    return "heavy_tail" in codes(evaluate(request, columns))


@pytest.mark.parametrize(("largest", "expected"), [(4, False), (6, True)])
def test_the_largest_error_must_be_more_than_chance(largest, expected):
    """Of 120 normal errors, one is 4 standard deviations out in about one table in 130."""
    errors = np.append(stats.norm.ppf(np.arange(1, ROWS) / ROWS), largest)
    assert largest**2 > 0.1 * np.sum(errors**2)
    assert found(errors) == expected


def test_the_loss_is_that_of_the_first_metric():
    errors = np.append(np.linspace(-1, 1, ROWS - 1), -1.999)
    assert found(errors, 2, metrics=["mape"]) and not found(errors, 2, metrics=["mae"])
