import numpy as np
import pytest

from foldwise.contracts.problems import Invalid
from foldwise.engine.kinds.learning_curve import power_law
from tests.support.engine import evaluate, find, prepare
from tests.support.samples import classification, job, kfold, regression


def curve(*estimators, **fields):
    return job("learning_curve", *estimators, **fields)


@pytest.mark.parametrize("law", [(0.1, 1, 0.5), (0, 3, 0.25), (2, 40, 1.3)])
def test_noiseless_points_give_back_their_law(law):
    sizes = 50.0 * 2 ** np.arange(6)
    found = power_law.fit(sizes, (law[0] + law[1] * sizes ** -law[2])[None], np.ones(6))
    assert (found.floor[0], found.scale[0], found.exponent[0]) == pytest.approx(law, abs=1e-6)


def test_least_squares_follows_its_theoretical_curves():
    request = curve("LinearRegression", metrics=["mse"], train_sizes=[20, 40, 80, 160, 320])
    report = evaluate(request | {"resampling": kfold(10, 20)}, regression(4000, width=5))

    def risk(rows):
        return 1 + 1 / rows + (rows + 1) * 5 / (rows * (rows - 7))

    for rows in request["train_sizes"]:
        test, train = (find(report, quantity=side, train_size=rows) for side in ("test", "train"))
        assert test.value == pytest.approx(risk(rows), rel=0.06)
        assert train.value == pytest.approx(1 - 6 / rows, rel=0.08)
    forecast = find(report, quantity="forecast")
    assert (forecast.train_size, forecast.level) == (640, None)
    assert forecast.low < risk(640) < forecast.high


def test_subsets_are_nested_stratified_and_apart_from_the_test_rows():
    data = classification(400)
    data["y"] = np.array(["yes"] * 40 + ["no"] * 360)
    prepared = prepare(curve("GaussianNB", train_sizes=[20, 100, 300]), data)
    for index in range(5):
        small, middle, large = (split.counts for split in prepared.plan.splits(index))
        assert [counts.sum() for counts in (small, middle, large)] == [20, 100, 300]
        assert (small <= middle).all() and (middle <= large).all()
        assert abs(int(small[:40].sum()) - 2) <= 1 and abs(int(middle[:40].sum()) - 10) <= 1


def test_the_summary_tells_a_curve_that_falls_from_one_that_is_flat():
    data = regression(3000, width=6, noise=0.3)
    assert (
        "should help" in evaluate(curve("KNeighborsRegressor", resampling=kfold(10)), data).summary
    )
    assert "unlikely to help" in evaluate(curve("LinearRegression"), data).summary


def test_a_goal_gives_the_rows_that_may_reach_it():
    data = regression(1500, width=6, noise=0.3)
    request = curve("KNeighborsRegressor", resampling=kfold(10), metrics=["mse"])
    reachable = find(evaluate(request, data), quantity="forecast")
    [law] = evaluate(request | {"goal": reachable.value}, data).details.curves
    assert law.rows_needed == pytest.approx(reachable.train_size, abs=1)
    assert evaluate(request | {"goal": 0}, data).details.curves[0].rows_needed is None


def test_too_few_sizes_give_no_forecast_and_say_why():
    forecast = find(
        evaluate(curve("Ridge", train_sizes=[20, 80], metrics=["mse"]), regression()),
        quantity="forecast",
    )
    assert forecast.value is None
    assert "4 sizes" in forecast.reason


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"train_sizes": [10, 119]}, "/train_sizes/1"),
        ({"forecast_sizes": [5000]}, "/forecast_sizes"),
    ],
)
def test_sizes_out_of_reach_are_refused(fields, pointer):
    with pytest.raises(Invalid) as error:
        prepare(curve("Ridge", **fields), regression())
    assert error.value.pointer == pointer


def test_a_law_passes_through_the_last_point_so_more_rows_never_forecast_harm():
    sizes = 50.0 * 2 ** np.arange(5)
    law = power_law.fit(sizes, np.array([[6, 4.5, 4.4, 4.4, 4.1]]), np.ones(5))
    assert law.at(800)[0] == pytest.approx(4.1)
    assert law.at(1600)[0] < 4.1


def test_one_split_can_show_a_gain_and_the_summary_has_the_constant_guess():
    request = curve("KNeighborsRegressor", train_sizes=[50, 400])
    report = evaluate(request, regression(400, noise=0.1), regression(1000, noise=0.1, seed=1))
    assert "should help" in report.summary
    assert "for a constant guess" in report.summary


@pytest.mark.parametrize(
    ("fields", "largest", "splits"), [({}, 100, 5), ({"train_sizes": [20, 150]}, 150, 2)]
)
def test_a_curve_in_time_is_not_held_to_the_first_period(fields, largest, splits):
    prepared = prepare(curve("Ridge", time="day", **fields), regression(200) | {"day": range(200)})
    assert (prepared.request.train_sizes[-1], prepared.plan.rounds) == (largest, splits)
    for index in range(splits):
        split, start = prepared.plan.splits(index)[-1], 200 - 20 * (splits - index)
        assert np.flatnonzero(split.counts).tolist() == list(range(start - largest, start))
        assert split.predict[:20].tolist() == list(range(start, start + 20))


def test_splits_that_agree_on_few_rows_do_not_rule_out_a_gain():
    data = classification(60) | {"y": ["no"] * 54 + ["yes"] * 6}
    report = evaluate(curve("DummyClassifier", resampling=kfold(3)), data)
    assert "not shown to help" in report.summary
