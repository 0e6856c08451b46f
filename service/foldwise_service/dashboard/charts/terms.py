"""Bias and variance, stacked to the loss: by candidate, against complexity and against rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from foldwise.contracts.estimates import Estimate
from foldwise_service.dashboard.charts.curves import MOST_LINES, by_size
from foldwise_service.dashboard.charts.grids import Grid, grids, scale_for
from foldwise_service.dashboard.charts.shapes import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Chart,
    Point,
    Series,
    points,
)
from foldwise_service.dashboard.charts.view import MOST_ROWS, View, label, name, only

Term = tuple[str, str, str]
"""Its quantity, its name in a legend, and its colour."""

VARIANCE: Term = ("variance", "variance", ORANGE)
WITH_NOISE = [("bias_plus_noise", "bias plus noise", BLUE), VARIANCE]
APART = [("noise", "noise", GREY), ("bias", "bias", BLUE), VARIANCE]


def against_complexity(view: View) -> Iterator[Chart]:
    for grid in grids(view):
        others, line = next(iter(grid.lines.items()))
        yield Chart(
            f"Bias and variance against {grid.parameter.split('__')[-1]}",
            f"For {grid.model}{f' with {others}' if others else ''}. {_note(view)}",
            _stacked(view, partial(_along_grid, view, grid, line)),
            view.value_label,
            grid.layout,
            grid.parameter,
            grid.labels,
        )


def against_rows(view: View) -> Iterator[Chart]:
    for leader in view.ranked("loss")[:MOST_LINES] if len(view.sizes) > 1 else ():
        yield Chart(
            "Bias and variance against training rows",
            f"For {label(leader)}. {_note(view)}",
            _stacked(view, partial(_along_sizes, view, leader)),
            view.value_label,
            scale_for(view.sizes),
            "training rows",
        )


def by_candidate(view: View) -> Iterator[Chart]:
    ranked = view.ranked("loss")
    shown = ranked[: MOST_ROWS // 3] if any(grids(view)) else ranked[:MOST_ROWS]

    def trace(quantity: str) -> tuple[Point, ...]:
        found = view.final(quantity)
        return points(*enumerate(found.get(name(each)) for each in shown))

    yield Chart(
        "Bias and variance of each candidate" if len(ranked) > 1 else "Bias and variance",
        _note(view) + only(len(shown), len(ranked), "best", "candidates"),
        _stacked(view, trace),
        view.value_label,
        labels=tuple(map(label, shown)),
    )


def each_term(view: View) -> Iterator[Chart]:
    """The best candidate's terms side by side, where their own intervals can be seen."""
    for leader in view.ranked("loss")[:1]:
        terms = _terms(view)
        series = [
            Series("", shade, "marks", points((row, view.final(quantity).get(name(leader)))))
            for row, (quantity, _, shade) in enumerate(terms)
        ]
        yield Chart(
            "Which term is larger",
            f"For {label(leader)}. Bars are {view.level} intervals.",
            tuple(series),
            view.metric,
            labels=tuple(text for _, text, _ in terms),
        )


def _along_grid(view: View, grid: Grid, line: list[Estimate], quantity: str) -> tuple[Point, ...]:
    return grid.trace(line, view.final(quantity))


def _along_sizes(view: View, candidate: Estimate, quantity: str) -> tuple[Point, ...]:
    return by_size(view.overall(quantity), candidate)


def _terms(view: View) -> list[Term]:
    return APART if any(each.value is not None for each in view.overall("bias")) else WITH_NOISE


def _stacked(view: View, trace: Callable[[str], tuple[Point, ...]]) -> tuple[Series, ...]:
    """A place where any term is undefined shows the loss alone."""
    layers = [Series(text, shade, "stack", trace(term)) for term, text, shade in _terms(view)]
    whole = set.intersection(*({point.at for point in layer.points} for layer in layers))
    kept = [replace(one, points=tuple(p for p in one.points if p.at in whole)) for one in layers]
    return (*kept, Series("loss", INK, "marks", trace("loss")))


def _note(view: View) -> str:
    rest = " (but for a remainder with mean zero)" if view.overall("remainder") else ""
    return f"The terms add up to the loss{rest}, shown with its {view.level} interval."
