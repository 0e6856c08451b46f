"""Whole jobs on populations whose bias and variance are known."""

import numpy as np
import pytest

from tests.support.engine import codes, evaluate, find
from tests.support.retraining import LINE, NEAREST, bootstrap, disjoint, numbers, request, values

MEAN = {"estimator": "DummyRegressor"}
THROUGH_ORIGIN = LINE | {"params": {"fit_intercept": False}}


def assert_holds(report, quantity, truth, rel):
    estimate = find(report, quantity=quantity)
    assert estimate.low <= truth <= estimate.high
    assert estimate.value == pytest.approx(truth, rel=rel, abs=0.01)


@pytest.mark.parametrize(
    ("model", "bias", "variance"),
    [(MEAN, 0.5, 0.25), (LINE, 0.2067, 1.6763), (THROUGH_ORIGIN, 0.2706, 0.2366)],
)
def test_two_points_of_a_sine(model, bias, variance):
    table = numbers(4000, lambda x: np.sin(np.pi * x), noise=0)
    report = evaluate(request(model, resampling=disjoint(train_size=2)), table)
    assert_holds(report, "bias_plus_noise", bias, rel=0.1)
    assert_holds(report, "variance", variance, rel=0.1)
    assert {each.train_size for each in report.estimates} == {2}


def test_the_mean_of_noise_has_variance_one_over_each_training_size():
    table = numbers(3000, np.zeros_like) | {"f": np.zeros(3000)}
    job = request(MEAN, truth="f", train_sizes=[20, 4], resampling=disjoint(repeats=4))
    report = evaluate(job, table)
    for size in (4, 20):
        terms = values(report, train_size=size)
        assert terms["variance"] == pytest.approx(1 / size, rel=0.15)
        assert terms["bias"] == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize(
    ("model", "variance"), [(THROUGH_ORIGIN, 3 / 16), (LINE, 1 / 20 + 21 * 3 / (20 * 15))]
)
def test_least_squares_on_gaussian_features(model, variance):
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 4000))
    table = {"a": a, "b": b, "c": c, "f": a - b, "y": a - b + noise}
    report = evaluate(request(model, truth="f", resampling=disjoint(train_size=20)), table)
    assert_holds(report, "variance", variance, rel=0.1)
    assert_holds(report, "bias", 0, rel=0)
    assert_holds(report, "noise", 1, rel=0.1)


def test_neighbours_on_noise_have_variance_one_over_k():
    model = {"estimator": "KNeighborsRegressor", "grid": {"n_neighbors": [1, 4, 10]}}
    job = request(model, resampling=disjoint(train_size=100, repeats=2))
    report = evaluate(job, numbers(3000, np.zeros_like))
    for k in (1, 4, 10):
        assert values(report, params={"n_neighbors": k})["variance"] == pytest.approx(
            1 / k, rel=0.1
        )


@pytest.fixture(scope="module")
def noisy_line():
    table = numbers(2000, noise=0.5)
    return table | {"f": table["x"]}


def test_paired_halves_see_that_one_neighbour_is_all_variance(noisy_line):
    report = evaluate(request(NEAREST, truth="f"), noisy_line)
    assert_holds(report, "variance", 0.25, rel=0.08)
    assert_holds(report, "bias", 0, rel=0)
    estimate = find(report, quantity="loss")
    assert (estimate.train_size, estimate.rows, report.provenance.fits) == (800, 2000, 100)


def test_the_bootstrap_shows_that_variance_as_bias_and_says_so(noisy_line):
    report = evaluate(request(NEAREST, truth="f", resampling=bootstrap(101)), noisy_line)
    terms = values(report)
    assert terms["variance"] == pytest.approx(0.25 * (1 - (np.e - 1) / (np.e + 1)), rel=0.15)
    assert terms["bias"] > 0.08
    assert "variance_understated" in codes(report)
    assert "no term is shown to dominate" in report.summary or "Noise dominates" in report.summary
    estimate = find(report, quantity="loss")
    assert (estimate.train_size, estimate.rows, report.provenance.fits) == (1600, 400, 101)


def test_a_test_dataset_lets_the_halves_use_the_whole_table(noisy_line):
    test = numbers(500, noise=0.5, seed=1)
    report = evaluate(request(NEAREST, truth="f"), noisy_line, test | {"f": test["x"]})
    assert_holds(report, "variance", 0.25, rel=0.1)
    estimate = find(report, quantity="loss")
    assert (estimate.train_size, estimate.rows) == (1000, 500)


@pytest.mark.parametrize("metric", ["error_rate", "brier"])
def test_one_neighbour_on_coin_flips_has_as_much_variance_as_noise(metric):
    x, flips = np.random.default_rng(0).uniform(size=(2, 1500))
    table = {"x": x, "p": np.full(1500, 0.2), "y": (flips < 0.2).astype(int)}
    model = {"estimator": "KNeighborsClassifier", "params": {"n_neighbors": 1}}
    report = evaluate(request(model, truth="p", metrics=[metric]), table)
    assert_holds(report, "variance", 0.16, rel=0.1)
    assert_holds(report, "bias", 0, rel=0)
    assert values(report)["noise"] == pytest.approx(0.16)


def test_the_class_shares_of_a_training_set_are_part_of_the_variance():
    x, flips = np.random.default_rng(0).uniform(size=(2, 2000))
    job = request({"estimator": "DummyClassifier"}, metrics=["brier"])
    job["resampling"] = disjoint(train_size=40, repeats=4)
    report = evaluate(job, {"x": x, "y": (flips < 0.5).astype(int)})
    assert values(report)["variance"] == pytest.approx(0.25 / 40, rel=0.15)


def test_groups_vary_as_wholes():
    random = np.random.default_rng(0)
    table = {"x": random.normal(size=3000), "g": np.arange(3000) // 5}
    table["y"] = random.normal(size=600)[table["g"]]
    job = request(MEAN, group="g", resampling=disjoint(train_size=50, repeats=4))
    assert_holds(evaluate(job, table), "variance", 1 / 10, rel=0.15)


def test_bagging_turns_the_variance_of_a_tree_into_diversity():
    forest = {"estimator": "RandomForestRegressor", "params": {"n_estimators": 10}}
    job = request({"estimator": "DecisionTreeRegressor"}, forest, resampling=disjoint(repeats=2))
    report = evaluate(job, numbers(600))
    tree, terms = (values(report, model=each["estimator"]) for each in job["models"])
    assert "diversity" not in tree
    assert terms["average_variance"] == pytest.approx(tree["variance"], rel=0.1)
    assert terms["loss"] == pytest.approx(
        terms["average_bias"] + terms["average_variance"] - terms["diversity"], rel=1e-10
    )
    verdicts = {each.quantity: each.verdict for each in report.comparisons}
    assert verdicts == {"loss": "better", "variance": "better", "bias_plus_noise": "inconclusive"}


def test_replicates_give_the_noise_and_so_the_bias():
    random = np.random.default_rng(0)
    x = np.repeat(np.linspace(-1, 1, 400), 3)
    report = evaluate(
        request(LINE, noise="replicates"), {"x": x, "y": 3 * x**2 + random.normal(0, 0.5, 1200)}
    )
    assert_holds(report, "noise", 0.25, rel=0.1)
    assert_holds(report, "bias", 0.8, rel=0.1)
    assert "Bias dominates" in report.summary


@pytest.mark.parametrize(("copies", "reason"), [(1, "0 degrees of freedom"), (2, "mere copies")])
def test_replicates_that_cannot_show_the_noise(copies, reason):
    table = {name: np.tile(column, copies) for name, column in numbers(60).items()}
    report = evaluate(request(LINE, noise="replicates"), table)
    assert values(report)["noise"] is None
    assert reason in find(report, quantity="noise").reason
    assert "bias" not in values(report)


def test_neighbours_give_a_rough_noise_that_is_not_subtracted():
    table = numbers(2000, lambda x: np.sin(3 * x))
    table["x"][:5] = np.nan
    table |= {"side": np.where(table["x"] > 0, "up", "down"), "same": np.ones(2000)}
    report = evaluate(request(LINE, noise="neighbours", resampling=disjoint(repeats=1)), table)
    assert values(report)["noise"] == pytest.approx(1, rel=0.1)
    assert "rough upper estimate" in find(report, quantity="noise").reason
    assert "bias" not in values(report)


def test_the_noise_of_three_equally_likely_labels():
    y = np.random.default_rng(0).choice(["a", "b", "c"], 900)
    job = request({"estimator": "DummyClassifier"}, noise="replicates")
    job |= {"metrics": ["error_rate", "brier", "log_loss"], "resampling": disjoint(repeats=1)}
    report = evaluate(job, {"x": np.arange(900) % 30, "y": y})
    noise = [values(report, metric=metric)["noise"] for metric in job["metrics"]]
    assert noise == [pytest.approx(1 / 3, rel=0.03), pytest.approx(2 / 3, rel=0.03), None]
