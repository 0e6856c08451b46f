"""Scores along an axis: training rows, a grid's values, splits, and predicted probability."""

from collections.abc import Iterator

from foldwise.client.layout import goes_forward
from foldwise.contracts.assessments import Reliability
from foldwise.contracts.estimates import Estimate
from foldwise_service.dashboard.charts.grids import grids, scale_for
from foldwise_service.dashboard.charts.shapes import (
    GREY,
    Chart,
    Point,
    Rule,
    Series,
    colour,
    points,
)
from foldwise_service.dashboard.charts.view import View, grouped, label, name, only

MOST_LINES = 4


def by_size(estimates: list[Estimate], candidate: Estimate) -> tuple[Point, ...]:
    own = [(each.train_size or 0, each) for each in estimates if name(each) == name(candidate)]
    return points(*sorted(own, key=lambda placed: placed[0]))


def learning(view: View) -> Iterator[Chart]:
    ranked = view.ranked("test")
    series = []
    for leader, shade in _leaders(view):
        series += [
            Series(label(leader), shade, "line", by_size(view.overall("test"), leader)),
            Series("", shade, "dashed", by_size(view.overall("train"), leader)),
            Series("", shade, "marks", by_size(view.overall("forecast"), leader)),
        ]
    note = f"Solid on test rows, with {view.level} bands; dashed on training rows."
    if any(each.points for each in series[2::3]):
        note += " A lone point is a forecast, with its range."
    places = [point.at for each in series for point in each.points]
    yield Chart(
        "Learning curve",
        note + only(MOST_LINES, len(ranked), "best", "candidates"),
        tuple(series),
        view.value_label,
        scale_for(places or [0]),
        "training rows",
    )


def validation(view: View) -> Iterator[Chart]:
    scores = view.final(view.quantity)
    training = view.final("train") or view.final("apparent")
    for grid in grids(view):
        series = []
        for position, (others, line) in enumerate(list(grid.lines.items())[:MOST_LINES]):
            shade = colour(position) if others else view.colour_of(grid.model)
            series += [
                Series(others or "held-out rows", shade, "line", grid.trace(line, scores)),
                Series(
                    "" if others else "training rows", shade, "dashed", grid.trace(line, training)
                ),
            ]
        dashes = " Dashed lines are on training rows." if training and len(series) > 2 else ""
        yield Chart(
            f"Validation curve of {grid.model}",
            f"Bands are {view.level} intervals.{dashes}"
            + only(MOST_LINES, len(grid.lines), "best", "lines"),
            tuple(series),
            view.value_label,
            grid.layout,
            grid.parameter,
            grid.labels,
        )


def forward_folds(view: View) -> Iterator[Chart]:
    if not goes_forward(view.report):
        return
    series = [
        Series(label(leader), shade, "line", _scores(view, "test", leader))
        for leader, shade in _leaders(view)
    ]
    note = "Each fold is later than the one before, and is scored by a fit to the rows before it."
    yield Chart("Forward in time", note, tuple(series), view.value_label, "linear", "fold")


def permutations(view: View) -> Iterator[Chart]:
    for leader, shade in _leaders(view):
        if leader.value is not None:
            yield Chart(
                f"{label(leader)} against chance",
                "The further the real score lies from the shuffled ones, the clearer the signal.",
                (Series("shuffled labels", GREY, "histogram", _scores(view, "permuted", leader)),),
                "shuffles",
                "linear",
                view.value_label,
                rules=(Rule("real labels", leader.value, shade),),
            )


def calibration(view: View) -> Iterator[Chart]:
    curves = grouped(view.report.details.reliability, name)
    leaders = [(each, shade) for each, shade in _leaders(view) if name(each) in curves]
    if leaders and len(curves[name(leaders[0][0])]) == 1:
        lines = [_reliability(curves[name(each)][0], label(each), shade) for each, shade in leaders]
        cut = only(len(lines), len(curves), "best", "candidates")
        yield _calibration_chart(view, "Calibration", lines, cut)
        return
    for leader, _ in leaders:
        classes = curves[name(leader)]
        lines = [_reliability(c, c.label, colour(i)) for i, c in enumerate(classes[:MOST_LINES])]
        cut = only(len(lines), len(classes), "first", "classes")
        yield _calibration_chart(view, f"Calibration of {label(leader)}", lines, cut)


def _calibration_chart(view: View, title: str, lines: list[Series], cut: str) -> Chart:
    return Chart(
        title,
        f"How often the class occurs at each predicted probability, with {view.level} bands.{cut}",
        (*lines, Series("ideal", GREY, "dashed", (Point(0, 0), Point(1, 1)))),
        "observed share",
        "linear",
        "predicted probability",
    )


def _reliability(curve: Reliability, text: str, shade: str) -> Series:
    bins = tuple(Point(each.predicted, each.observed, each.low, each.high) for each in curve.bins)
    return Series(text, shade, "line", bins)


def _scores(view: View, quantity: str, candidate: Estimate) -> tuple[Point, ...]:
    return tuple(
        Point(split, value)
        for scores in view.report.details.scores
        if (scores.metric, scores.quantity, name(scores))
        == (view.metric, quantity, name(candidate))
        for split, value in enumerate(scores.values)
        if value is not None
    )


def _leaders(view: View) -> list[tuple[Estimate, str]]:
    leaders = view.ranked(view.headline)[:MOST_LINES]
    return list(zip(leaders, view.colours(leaders), strict=True))
