"""Default intervals over fresh tables, for a learner whose terms are known exactly."""

import numpy as np
import pytest

from tests.support.engine import evaluate, find
from tests.support.retraining import NEAREST, bootstrap, numbers, request

TABLES = 40


def coverage(job, truths):
    """One neighbour on unit noise has variance 1 and no bias, at every training size."""
    reports = [evaluate(job, numbers(80, np.zeros_like, seed=seed)) for seed in range(TABLES)]
    for quantity, truth in truths.items():
        estimates = [find(report, quantity=quantity) for report in reports]
        value, low, high = np.array([(each.value, each.low, each.high) for each in estimates]).T
        ideal = 2 * np.quantile(np.abs(value - truth), 0.95)
        yield np.mean((low <= truth) & (truth <= high)), np.median(high - low) / ideal


@pytest.mark.parametrize(
    ("job", "truths"),
    [
        (request(NEAREST), {"loss": 2, "bias_plus_noise": 1, "variance": 1}),
        (
            request(NEAREST, kind="bootstrap", metrics=["mse"], resampling=bootstrap(40)),
            {"point632_plus": 2},
        ),
    ],
)
def test_intervals_hold_the_truth_without_being_too_wide(job, truths):
    for covered, width in coverage(job, truths):
        assert covered >= 0.925
        assert width <= 2.5
