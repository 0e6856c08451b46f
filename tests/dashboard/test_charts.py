"""What the charts show, held to the reports that they are drawn from."""

from xml.etree import ElementTree

import numpy as np
import pytest

from foldwise_service.dashboard.charts import charts_of
from foldwise_service.dashboard.charts.drawing import svg
from foldwise_service.dashboard.charts.shapes import BLUE, Chart, Point, Series
from foldwise_service.dashboard.charts.view import View
from foldwise_service.dashboard.reports import arranged, metrics_of
from tests.support.engine import evaluate, find
from tests.support.samples import classification, job, kfold, regression


def drawn(report, metric):
    charts = charts_of(View(report, metric))
    for chart in charts:
        ElementTree.fromstring(svg(chart))
    return {chart.title: chart for chart in charts}


def values(series):
    return np.array([point.value for point in series.points])


@pytest.mark.parametrize(
    ("fields", "names"),
    [({}, ["bias plus noise", "variance"]), ({"truth": "x3"}, ["noise", "bias", "variance"])],
)
def test_terms_stack_to_the_loss_along_an_ordered_axis(fields, names):
    tree = {"estimator": "DecisionTreeRegressor", "grid": {"max_depth": [8, 1, 3]}}
    columns = regression()
    columns["x3"] = columns["x0"] + columns["x1"] + columns["x2"]
    report = evaluate(job("decomposition", tree, **fields), columns)
    chart = drawn(report, "mse")["Bias and variance against max_depth"]
    *terms, loss = chart.series
    assert [term.name for term in terms] == names
    assert ("remainder" in chart.note) == bool(fields)
    rest = fields and find(report, quantity="remainder", params={"max_depth": 8}).value
    assert sum(map(values, terms))[-1] + (rest or 0) == pytest.approx(values(loss)[-1])
    deepest = find(report, quantity="loss", params={"max_depth": 8})
    assert [point.at for point in loss.points] == [1, 3, 8]
    assert loss.points[-1] == Point(8, deepest.value, deepest.low, deepest.high)


def test_fifty_grid_points_are_one_curve_and_a_short_ranking():
    ridge = {"estimator": "Ridge", "grid": {"alpha": np.logspace(-3, 3, 50).tolist()}}
    report = evaluate(job("cross_validation", ridge, resampling=kfold()), regression())
    for metric, best in (("rmse", min), ("r2", max)):
        charts = drawn(report, metric)
        curve, ranking = charts["Validation curve of Ridge"], charts["Score of each candidate"]
        assert (curve.layout, len(curve.series[0].points)) == ("log", 50)
        assert "best 8 of 50" in ranking.note
        leader = next(series for series in ranking.series if series.style == "marks")
        assert leader.points[0].value == best(values(curve.series[0]))


def test_among_200_slices_the_harmed_one_is_shown_with_the_margin_on_the_losing_side():
    rng = np.random.default_rng(0)
    shop, truth = np.arange(8_000) % 200, rng.normal(size=8_000)
    old, new = truth + rng.normal(size=(2, 8_000))
    request = job(
        "predictions",
        {"prediction": "old"},
        {"prediction": "new"},
        slices=["shop"],
        metrics=["mae", "r2"],
        compare={"margins": {"mae": 0.1, "r2": 0.2}},
    )
    report = evaluate(
        request, {"y": truth, "old": old, "new": new + 5 * (shop == 137), "shop": shop}
    )
    for metric, margin in (("mae", 0.1), ("r2", -0.2)):
        chart = drawn(report, metric)["new against old, by shop"]
        assert (chart.labels[0], len(chart.labels)) == ("137", 16)
        assert "worst 16 of 200 slices" in chart.note
        assert [rule.value for rule in chart.rules] == [0, margin]


@pytest.mark.parametrize(
    ("request_", "columns"),
    [
        (job("predictions", {"prediction": "p"}, slices=["p"]), {"y": [1, 1], "p": [1, 1]}),
        (
            job("predictions", {"prediction": "p"}, task="regression", slices=["s"]),
            {"y": [2.5] * 4, "p": [2.5] * 4, "s": ["a", None, "a", "b"]},
        ),
        (
            job("permutation_test", "DummyClassifier", permutations=19, resampling=kfold(2)),
            classification(40),
        ),
        (
            job(
                "cross_validation",
                {"estimator": "KNeighborsClassifier", "grid": {"n_neighbors": [1, 3, 25]}},
                {"estimator": "LogisticRegression", "grid": {"C": [1e-300, 1, 1e300]}},
                resampling=kfold(2),
                metrics=["accuracy", "calibration_slope"],
            ),
            classification(40),
        ),
        (
            job("decomposition", "Ridge", "DummyRegressor", train_sizes=[10, 20]),
            regression(60) | {"y": regression(60)["y"] * 1e30},
        ),
        (job("learning_curve", "Ridge", train_sizes=[9], resampling=kfold(2)), regression(30)),
    ],
    ids=["one class", "constant", "no spread", "failed and extreme", "huge", "one size"],
)
def test_degenerate_reports_are_drawn(request_, columns):
    report = evaluate(request_, columns)
    assert arranged(report, metrics_of(report))["tables"][0].title == "Estimates"
    assert sum(len(drawn(report, metric)) for metric in metrics_of(report))


@pytest.mark.filterwarnings("ignore:Glyph")
def test_labels_are_drawn_as_written():
    labels = ("$x^2$", "$\\frac$", "<b>&", "_名", "bell\x07")
    marks = Series("", BLUE, "marks", tuple(Point(row, row) for row in range(5)))
    image = ElementTree.fromstring(svg(Chart("", "", (marks,), "mse", labels=labels)))
    texts = {element.text for element in image.iter("{http://www.w3.org/2000/svg}text")}
    assert {*labels[:4], "bell\\x07"} <= texts


def test_one_vast_interval_does_not_set_the_scale():
    narrow = [Point(row, 0, -0.1, 0.1) for row in range(4)]
    marks = Series("", BLUE, "marks", (*narrow, Point(4, 0.2, -50, 50)))
    image = ElementTree.fromstring(svg(Chart("", "", (marks,), "mse", labels=tuple("abcde"))))
    texts = [element.text for element in image.iter("{http://www.w3.org/2000/svg}text")]
    ticks = [float(text) for text in texts if not text.isalpha()]
    assert (min(ticks), max(ticks)) == (-0.1, 0.2)
