"""A model's grid, laid along one axis."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from foldwise.contracts.estimates import Estimate
from foldwise_service.dashboard.charts.shapes import Point, points
from foldwise_service.dashboard.charts.view import View, grouped, name, setting

MOST_GRIDS = 6


@dataclass(frozen=True)
class Grid:
    model: str
    parameter: str
    """The one with the most values."""
    values: list[Any]
    lines: dict[str, list[Estimate]]
    """By the other parameters' settings. The line with the best point is first."""

    @property
    def is_numeric(self) -> bool:
        """Values that an axis could not span are evenly spaced, as words are."""
        return all(
            type(value) in (int, float) and (value == 0 or 1e-30 < abs(value) < 1e30)
            for value in self.values
        )

    @property
    def layout(self) -> Literal["linear", "log"]:
        return scale_for(self.values) if self.is_numeric else "linear"

    @property
    def labels(self) -> tuple[str, ...]:
        return () if self.is_numeric else tuple(map(setting, self.values))

    def place(self, estimate: Estimate) -> float:
        value = (estimate.params or {})[self.parameter]
        return float(value if self.is_numeric else self.values.index(value))

    def trace(self, line: list[Estimate], by_candidate: dict[str, Estimate]) -> tuple[Point, ...]:
        """Along this line, the points of any quantity."""
        ordered = sorted(line, key=self.place)
        return points(*((self.place(each), by_candidate.get(name(each))) for each in ordered))


def grids(view: View) -> Iterator[Grid]:
    """Those of the best models."""
    scored = [each for each in view.ranked(view.quantity) if each.params and each.value is not None]
    by_model = grouped(scored, lambda each: each.model)
    listed = grouped(view.final(view.quantity).values(), lambda each: each.model)
    for model, estimates in list(by_model.items())[:MOST_GRIDS]:
        parameter, values = max(_values(listed[model]).items(), key=lambda item: len(item[1]))
        if len(values) > 1:
            yield Grid(model, parameter, values, _lines(estimates, parameter))


def scale_for(places: list[Any]) -> Literal["linear", "log"]:
    """Logarithmic if the places are spread more evenly so."""
    low, middle, high = min(places), sorted(places)[len(places) // 2], max(places)
    return "log" if low > 0 and high > 10 * low and middle - low < (high - low) / 3 else "linear"


def _values(estimates: list[Estimate]) -> dict[str, list[Any]]:
    """By parameter, in the order of the request."""
    settings = [each.params or {} for each in estimates]
    return {key: list({repr(s[key]): s[key] for s in settings}.values()) for key in settings[0]}


def _lines(estimates: list[Estimate], parameter: str) -> dict[str, list[Estimate]]:
    def others(estimate: Estimate) -> str:
        params = (estimate.params or {}).items()
        return ", ".join(f"{key}={value}" for key, value in params if key != parameter)

    return grouped(estimates, others)
