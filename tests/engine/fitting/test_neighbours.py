"""The k-NN fitter gives scikit-learn's answers, on the same counts."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

from foldwise.engine.fitting import general
from foldwise.engine.fitting.neighbours import finder
from tests.support.fitting import every_third, fits, make_data, resampled, split_of
from tests.support.tricky import TABLES, real_data, targets, tricky_splits, tricky_table

SCALER = [{"estimator": "StandardScaler"}]


def model(data, scaled=False, grid=None, **params):
    name = "KNeighborsClassifier" if data.target.classes else "KNeighborsRegressor"
    return {"estimator": name, "params": params, "steps": SCALER * scaled, "grid": grid or {}}


def compare(model, data, splits):
    """Asserts that both fitters agree, and gives the names of those that made the quick fits."""
    quick, slow = ([*chain(*fits(model, data, splits, fast=fast))] for fast in (True, False))
    for one, other in zip(quick, slow, strict=True):
        assert one.error == other.error
        if other.prediction is not None:
            assert one.prediction.parts().keys() == other.prediction.parts().keys()
            for name, part in other.prediction.parts().items():
                np.testing.assert_allclose(getattr(one.prediction, name), part, 1e-8, 1e-8)
    return [fit.fitter for fit in quick]


@pytest.fixture
def asked(monkeypatch):
    """The number of rows in each call of the general fitter."""
    sizes, fit_predict = [], general.fit_predict

    def counted(data, candidate, split, outputs):
        sizes.append(len(split.predict))
        return fit_predict(data, candidate, split, outputs)

    monkeypatch.setattr(general, "fit_predict", counted)
    return sizes


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("shape", TABLES)
def test_awkward_tables_get_scikit_learns_answers(shape, scaled):
    random = np.random.default_rng([TABLES.index(shape), scaled])
    columns = tricky_table(shape, 330, random)
    data = make_data(columns, *targets(330, random, classes=random.choice([0, 2, 4])))
    grid = {"n_neighbors": [1, 6], "weights": ["uniform", "distance"]}
    fitters = compare(model(data, scaled, grid), data, tricky_splits(330, random))
    decided_by_rounding = shape in ("offset", "few_values") or (shape, scaled) == ("scales", False)
    assert "neighbours" in fitters or decided_by_rounding


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("shape", ["plain", "gaps", "text", "many_columns"])
def test_without_ties_scikit_learn_is_never_asked(shape, scaled, asked):
    random = np.random.default_rng(1)
    data = make_data(tricky_table(shape, 1500, random), *targets(1500, random))
    splits = [resampled(1500, random, index) for index in range(3)]
    fits(model(data, scaled), data, splits)
    assert asked == []
    compare(model(data, scaled), data, splits)


def test_ties_in_whole_numbers_are_broken_as_the_brute_force_search_breaks_them(asked):
    random = np.random.default_rng(2)
    data = make_data(random.integers(12, size=(600, 16)) * 1.0, *targets(600, random))
    splits = [resampled(600, random), every_third(600)]
    request = model(data, grid={"n_neighbors": [1, 2, 5, 9]})
    quick = fits(request, data, splits)
    assert asked == []
    compare(request, data, splits)
    by_tree = fits(request | {"params": {"algorithm": "kd_tree"}}, data, splits, fast=False)
    assert not np.allclose(quick[2][1].prediction.values, by_tree[2][1].prediction.values)


def test_only_the_rows_that_a_tie_decides_go_to_scikit_learn(asked):
    random = np.random.default_rng(3)
    columns = random.normal(size=(300, 3))
    columns[:3] = [[50, 0, 0], [51, 0, 0], [49, 0, 0]]
    data = make_data(columns, *targets(300, random))
    fits(model(data, n_neighbors=1), data, [every_third(300)])
    assert asked == [1]


@pytest.mark.parametrize("seed", range(4))
def test_ties_that_rounding_breaks_fall_as_in_one_call_for_all_rows(seed):
    random = np.random.default_rng(seed)
    columns = random.normal(size=(1500, 17))
    columns[-1:] = columns[-2:-1] + 0.1
    columns[-3:-2] = columns[-2:-1] - 0.1
    data = make_data(columns, *targets(1500, random))
    split = split_of(np.r_[np.arange(1497) % 2, 1, 0, 1])
    assert compare(model(data, scaled=True, n_neighbors=1), data, [split]) == ["neighbours"]


@pytest.mark.parametrize("scaled", [False, True])
def test_a_table_too_large_for_shared_lists_is_searched_split_by_split(scaled, monkeypatch):
    monkeypatch.setattr(finder, "SHARED_ENTRIES", 0)
    monkeypatch.setattr(finder, "ENTRIES_AT_ONCE", 1000)
    random = np.random.default_rng(4)
    data = make_data(tricky_table("text", 900, random), *targets(900, random, classes=3))
    bootstrap, half, tenth, all_but_one = compare(
        model(data, scaled), data, tricky_splits(900, random)
    )
    assert bootstrap == half == all_but_one == "neighbours"
    assert tenth == "sklearn"


def test_a_training_set_whose_scales_are_far_from_the_tables_is_still_exact():
    random = np.random.default_rng(5)
    columns = random.normal(size=(900, 4))
    columns[::3, 0] *= 300
    splits = [split_of(np.arange(900) % 3 != held, np.arange(900)) for held in range(3)]
    columns[::3, 1] += 1000
    columns[1::7, 1] = np.nan
    data = make_data(columns, *targets(900, random))
    assert set(compare(model(data, scaled=True), data, splits)) == {"neighbours"}


@pytest.mark.parametrize("scaled", [False, True])
def test_other_held_out_rows_do_not_reach_a_prediction(scaled):
    random = np.random.default_rng(6)
    columns, (labels, _) = tricky_table("gaps", 300, random), targets(300, random)
    split = replace(every_third(300), predict=np.arange(0, 150, 3))
    data = make_data(columns, labels)
    [[before]] = fits(model(data, scaled), data, [split])
    labels = np.where(split.counts, labels, 99)
    for column in columns.values():
        column[150::3] = 100 * random.normal(size=50)
    [[after]] = fits(model(data, scaled), make_data(columns, labels), [split])
    assert after.fitter == before.fitter == "neighbours"
    np.testing.assert_array_equal(after.prediction.values, before.prediction.values)


@pytest.mark.parametrize("params", [{"p": 1}, {"metric": "cosine"}, {"n_neighbors": 41}])
def test_what_cannot_be_honoured_goes_to_scikit_learn(params):
    random = np.random.default_rng(7)
    data = make_data(random.normal(size=(60, 3)), *targets(60, random))
    assert compare(model(data, **params), data, [every_third(60)]) == ["sklearn"]


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("name", ["housing.csv", "adult-test.csv"])
def test_real_tables_agree_and_seldom_need_scikit_learn(name, scaled, asked):
    data = real_data(name)
    split = resampled(data.rows, np.random.default_rng(8))
    split = replace(split, predict=np.flatnonzero(split.counts == 0)[:2000])
    fits(model(data, scaled), data, [split])
    assert sum(asked) <= 256
    compare(model(data, scaled), data, [split])
