import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.engine.outcomes import Outputs
from tests.support.awkward import FAULTS, SCALER, awkward_columns, real, some_splits
from tests.support.fitting import every_third, fits, make_data, resampled, split_of

LEAST_SQUARES = {"estimator": "LinearRegression"}
RIDGE = {"estimator": "Ridge", "grid": {"alpha": [0.01, 1, 300.0]}}
MODELS = [model | {"steps": steps} for model in (LEAST_SQUARES, RIDGE) for steps in ([], SCALER)]


def regression(seed, faults=(), rows=120):
    random = np.random.default_rng(seed)
    columns, signal = awkward_columns(random, rows, faults)
    return make_data(columns, 50 + signal + random.normal(size=rows)), random


def share_made_fast(model, data, splits, tolerance=1e-8):
    """Hold every fit to the general fitter's."""
    ours, theirs = (
        [fit for row in fits(model, data, splits, Outputs.VALUES, fast) for fit in row]
        for fast in (True, False)
    )
    for fit, expected in zip(ours, theirs, strict=True):
        assert fit.error == expected.error
        if expected.prediction is not None:
            np.testing.assert_allclose(
                fit.prediction.values,
                expected.prediction.values,
                rtol=tolerance,
                atol=tolerance * data.target.values.std(),
            )
    return np.mean([fit.fitter == "least_squares" for fit in ours])


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.integers(0, 10**6),
    st.sets(st.sampled_from(FAULTS), max_size=4),
    st.sampled_from(MODELS),
    st.sampled_from([12, 40, 150]),
)
def test_fits_equal_scikit_learns_whatever_is_wrong_with_the_table(seed, faults, model, rows):
    data, random = regression(seed, faults, rows)
    share_made_fast(model, data, some_splits(rows, random))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("fault", ["text", "gaps", "constant", "collinear", "scales", "offset"])
def test_ordinary_faults_do_not_cost_the_fast_fitter(model, fault):
    data, random = regression(1, [fault])
    assert share_made_fast(model, data, some_splits(120, random)) == 1


@pytest.mark.parametrize("noise", [1e-12, 1e-9, 1e-6, 1e-5, 1e-3])
def test_nearly_collinear_columns_agree_on_either_side_of_the_rank_cutoff(noise):
    random = np.random.default_rng(2)
    base = random.normal(size=(200, 3))
    columns = np.column_stack([base, base[:, 0] + noise * random.normal(size=200)])
    data = make_data(columns, base.sum(axis=1) + random.normal(size=200))
    share_made_fast(LEAST_SQUARES, data, some_splits(200, random))


@pytest.mark.parametrize("model", MODELS)
def test_an_offset_of_a_trillion_costs_no_digits(model):
    random = np.random.default_rng(3)
    columns = random.integers(100, size=(90, 3)).astype(float)
    target = columns @ [1, -2, 3] + random.normal(size=90)
    [far, *_], [near, *_] = (
        fits(model, make_data(columns + offset, target), [every_third(90)], fast=offset > 0)
        for offset in (1e12, 0)
    )
    assert far[0].fitter == "least_squares"
    np.testing.assert_allclose(far[0].prediction.values, near[0].prediction.values, rtol=1e-10)


@pytest.mark.parametrize("model", MODELS)
def test_more_columns_than_training_rows(model):
    random = np.random.default_rng(4)
    data = make_data(random.normal(size=(40, 30)), random.normal(size=40))
    share_made_fast(model, data, some_splits(40, random))


@pytest.mark.parametrize("model", MODELS)
def test_leaving_each_row_out_in_one_batch(model):
    data, _ = regression(5, ["text", "gaps"], rows=24)
    splits = [split_of(np.arange(24) != row) for row in range(24)]
    assert share_made_fast(model, data, splits) == 1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("size", [1, 1e3, 1e6, 1e15, 1e200])
def test_held_out_rows_do_not_reach_the_fit(model, size):
    random = np.random.default_rng(6)
    columns, target = random.normal(size=(90, 3)), random.normal(size=90)
    columns[::7, 0] = np.nan
    split = split_of(np.arange(90) >= 10, predict=np.arange(5))
    before = fits(model, make_data(columns, target), [split], fast=False)
    columns[5:10] += size
    target[:10] += size
    for [fit], [expected] in zip(
        fits(model, make_data(columns, target), [split]), before, strict=True
    ):
        np.testing.assert_allclose(fit.prediction.values, expected.prediction.values, atol=1e-9)


def test_a_fit_does_not_depend_on_its_batch():
    data, random = regression(7, ["text", "gaps"])
    splits = some_splits(120, random)
    for split, together in zip(splits, fits(RIDGE, data, splits)[0], strict=True):
        [alone] = fits(RIDGE, data, [split])[0]
        np.testing.assert_allclose(alone.prediction.values, together.prediction.values, rtol=1e-11)


@pytest.mark.parametrize(
    "model",
    [
        {"estimator": "Ridge", "params": {"fit_intercept": False}},
        {"estimator": "Ridge", "params": {"solver": "sag"}},
        {"estimator": "Ridge", "params": {"positive": True}},
        {"estimator": "Ridge", "params": {"alpha": 0}},
        {"estimator": "LinearRegression", "params": {"positive": True}},
        {"estimator": "Ridge", "steps": [{"estimator": "MinMaxScaler"}]},
        {"estimator": "Ridge", "steps": [SCALER[0] | {"params": {"with_std": False}}]},
    ],
)
def test_settings_that_it_cannot_honour_go_to_scikit_learn(model):
    data, _ = regression(8)
    assert fits(model, data, [every_third(120)])[0][0].fitter == "sklearn"


def test_each_point_of_a_grid_finds_its_own_fitter():
    data, _ = regression(9)
    model = {"estimator": "Ridge", "steps": SCALER}
    model["grid"] = {"standardscaler": ["passthrough", SCALER[0]], "positive": [False, True]}
    assert share_made_fast(model, data, [every_third(120)]) == 0.5


@pytest.mark.parametrize(
    ("name", "target"), [("housing.csv", "median_house_value"), ("adult-test.csv", 12)]
)
def test_real_tables_with_gaps_categories_and_bad_scales(name, target):
    data = real(name, target)
    splits = [every_third(data.rows), resampled(data.rows, np.random.default_rng(0))]
    for model in MODELS:
        assert share_made_fast(model, data, splits) == 1
