"""What a chart shows, apart from how it is drawn."""

from dataclasses import dataclass
from typing import Literal

from foldwise.contracts.estimates import Estimate

BLUE, ORANGE, GREEN, RED = "#2f62d9", "#e08a1e", "#178a63", "#cf3f3f"
GREY, INK = "#8891a0", "#1b2333"
PALETTE = (BLUE, ORANGE, GREEN, "#b04fc0", "#2aa5c4", "#c2504a", "#7a6a2f", "#5d6b85")

Style = Literal["line", "dashed", "marks", "cloud", "stack", "histogram"]


@dataclass(frozen=True)
class Point:
    at: float
    """A place on the axis, or an index into the chart's `labels`."""
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Series:
    name: str
    """For the legend, which leaves out the nameless."""
    colour: str
    style: Style
    points: tuple[Point, ...]


@dataclass(frozen=True)
class Rule:
    """A value to judge the others by."""

    name: str
    value: float
    colour: str = GREY


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    series: tuple[Series, ...]
    value_label: str
    layout: Literal["rows", "linear", "log", "time"] = "rows"
    """With `rows`, values run across. Otherwise they run up, over an axis of this scale."""
    axis_label: str = ""
    labels: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    dodged: bool = False
    """Whether several series share each row, and so must stand apart."""

    @property
    def is_empty(self) -> bool:
        return not any(series.points for series in self.series)

    @property
    def legend(self) -> list[tuple[str, str, str]]:
        """The name, colour and style of each entry."""
        drawn = [(one.name, one.colour, one.style) for one in self.series if one.points]
        entries = [*drawn, *((rule.name, rule.colour, "dashed") for rule in self.rules)]
        return [entry for entry in dict.fromkeys(entries) if entry[0]]


def colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def points(*placed: tuple[float, Estimate | None]) -> tuple[Point, ...]:
    """An undefined estimate is left out. The tables give its reason."""
    return tuple(
        Point(at, estimate.value, estimate.low, estimate.high)
        for at, estimate in placed
        if estimate and estimate.value is not None
    )
