"""A chart as SVG. Not safe across threads, since matplotlib's settings are global."""

import io
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foldwise.client.text import printable
from foldwise_service.dashboard.charts.shapes import INK, Chart, Point, Series

# In points. Narrow enough to read on a phone; a desktop shows two abreast.
WIDTH, HEIGHT, AXIS_ROOM, LETTER = 420, 240, 42, 6.4
LONGEST_SIDE_LABEL, LONGEST_LABEL = 20, 62
MOST_MARKERS = 25
WIDEST_INTERVAL = 5
"""As a multiple of the chart's median interval."""
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # Names are users' text, in which $ is a dollar.
    "text.usetex": False,
    "svg.fonttype": "none",  # The browser sets the text, so every script has a font.
    "svg.hashsalt": "foldwise",
    "font.size": 11,
    "font.sans-serif": ["Segoe UI", "Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.edgecolor": "#cfd5df",
    "axes.labelcolor": "#596377",
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": "#e9ecf2",
    "xtick.color": "#596377",
    "ytick.color": "#596377",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
}

warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")


@lru_cache(maxsize=128)
def svg(chart: Chart) -> bytes:
    with matplotlib.rc_context(STYLE):
        axes = _draw_rows(chart) if chart.layout == "rows" else _draw_upright(chart)
        file = io.BytesIO()
        axes.figure.savefig(  # type: ignore[union-attr]
            file, format="svg", transparent=True, metadata={"Date": None, "Creator": None}
        )
    return file.getvalue()


def _axes(height: float, left: float) -> Axes:
    """Margins are set, not measured, which halves the time to draw."""
    figure = Figure(figsize=(WIDTH / 72, height / 72))
    figure.subplots_adjust(left / WIDTH, AXIS_ROOM / height, 1 - 16 / WIDTH, 1 - 7 / height)
    return figure.add_subplot()


def _draw_rows(chart: Chart) -> Axes:
    labels = [_fitted(label, LONGEST_LABEL) for label in chart.labels]
    longest, lanes = max(map(len, labels)), len(chart.series) if chart.dodged else 1
    above = longest > LONGEST_SIDE_LABEL
    pitch = max(11 + 8 * lanes + 17 * above, min(72, (HEIGHT - AXIS_ROOM) / len(labels)))
    axes = _axes(pitch * len(labels) + AXIS_ROOM + 7, 16 if above else 14 + LETTER * longest)
    base = np.zeros(len(labels))
    _look_past_wide_intervals(axes, chart)
    for lane, series in enumerate(chart.series):
        shift = (8 * (lane % lanes - (lanes - 1) / 2) + 6 * above) / pitch
        _draw_across(axes, series, shift, (15 if above else min(24, pitch / 2)) / pitch, base)
    for row in range(0, len(labels), 2) if above or lanes > 1 else ():
        axes.axhspan(row - 0.5, row + 0.5, color="#f5f7fa", linewidth=0, zorder=0)
    for rule in chart.rules:
        axes.axvline(rule.value, color=rule.colour, linestyle=(0, (4, 3)), linewidth=1.1, zorder=1)
    _label_rows(axes, labels, -(4 * lanes + 3) / pitch if above else None)
    axes.set(ylim=(len(labels) - 0.5, -0.5), yticks=[], xlabel=chart.value_label)
    axes.xaxis.set(major_locator=_round_ticks(), major_formatter=_tick)
    axes.grid(axis="x")
    return axes


def _look_past_wide_intervals(axes: Axes, chart: Chart) -> None:
    """A tiny slice's interval runs off the chart, or it would squeeze the others to dots."""
    _, value, low, high = _columns([point for series in chart.series for point in series.points])
    widths = high - low
    if any(series.style == "stack" for series in chart.series) or not (widths > 0).any():
        return
    wide = widths > WIDEST_INTERVAL * np.median(widths[widths > 0])
    if wide.any():
        shown = np.concatenate([value, low[~wide], high[~wide], [r.value for r in chart.rules]])
        first, last = np.nanmin(shown), np.nanmax(shown)
        axes.set_xlim(first - (last - first) / 10, last + (last - first) / 10)


def _label_rows(axes: Axes, labels: list[str], rise: float | None) -> None:
    """Beside each row or, with `rise`, above it."""
    place: dict[str, Any] = {"ha": "right", "va": "center"} if rise is None else {"zorder": 4}
    across = axes.get_yaxis_transform()
    for row, label in enumerate(labels):
        x, y = (-0.025, row) if rise is None else (0.012, row + rise)
        axes.text(x, y, label, transform=across, color=INK, **place)


def _draw_across(axes: Axes, series: Series, shift: float, thickness: float, base: Any) -> None:
    at, value, low, high = _columns(series.points)
    if series.style == "stack":
        rows = at.astype(int)
        axes.barh(at + shift, value, thickness, base[rows], color=series.colour, alpha=0.8)
        base[rows] += value
    elif series.style == "cloud":
        jitter = np.random.default_rng(0).uniform(-0.55, 0.55, len(at)) * thickness
        axes.plot(value, at + shift + jitter, "o", color=series.colour, ms=4.5, mew=0, alpha=0.3)
    else:
        width = 1.2 if series.colour == INK else 2.2
        axes.hlines(at + shift, low, high, series.colour, linewidth=width, capstyle="round")
        axes.plot(value, at + shift, "o", color=series.colour, ms=4 + 1.6 * width, mec="white")
        if not axes.get_autoscalex_on():
            first, last = axes.get_xlim()
            for edge, cut, arrow in ((first, low < first, "<"), (last, high > last, ">")):
                ends = np.full(cut.sum(), edge)
                axes.plot(ends, at[cut] + shift, arrow, color=series.colour, clip_on=False)


def _draw_upright(chart: Chart) -> Axes:
    axes = _axes(HEIGHT, 56)
    base: Any = 0.0
    for series in chart.series:
        if series.points:
            base = _draw_along(axes, series, base)
    for rule in chart.rules:
        draw = axes.axvline if chart.series[0].style == "histogram" else axes.axhline
        draw(rule.value, color=rule.colour, linestyle=(0, (4, 3)), linewidth=1.3)
    if any(series.style == "stack" for series in chart.series):
        axes.set_ylim(bottom=min(0, axes.dataLim.y0))
    axes.set(xlabel=_fitted(chart.axis_label, LONGEST_LABEL), ylabel=chart.value_label)
    axes.yaxis.set(major_locator=_round_ticks(), major_formatter=_tick)
    _scale_axis(axes, chart)
    axes.grid(axis="y")
    return axes


def _draw_along(axes: Axes, series: Series, base: Any) -> Any:
    """Returns the top of the stack so far."""
    at, value, low, high = _columns(series.points)
    colour, marker = series.colour, "o" if len(at) <= MOST_MARKERS else ""
    if series.style == "stack":
        axes.fill_between(at, base, base + value, color=colour, alpha=0.8, linewidth=0)
        return base + value
    if series.style == "histogram":
        axes.hist(value, 24 if np.ptp(value) > 1e-9 * abs(value[0]) else 1, color=colour, alpha=0.7)
    elif series.style == "dashed":
        axes.plot(at, value, color=colour, linewidth=1.2, linestyle=(0, (4, 3)))
    elif series.style == "marks" or np.ptp(at) == 0:
        axes.vlines(at, low, high, colour, linewidth=1.3, alpha=0.6)
        axes.plot(at, value, "o", color=colour, ms=5.5, mec="white")
    else:
        axes.fill_between(at, low, high, color=colour, alpha=0.14, linewidth=0)
        axes.plot(at, value, color=colour, linewidth=1.9, marker=marker, ms=5.5, mec="white")
    return base


def _scale_axis(axes: Axes, chart: Chart) -> None:
    if chart.labels:
        labels = [_fitted(label, 18) for label in chart.labels]
        room = (WIDTH - 72) // (LETTER * max(map(len, labels)) + 10)
        every = int(np.ceil(len(labels) / room))
        axes.set_xticks(range(0, len(labels), every), labels[::every])
    elif chart.layout == "time":
        _mark_times(axes)
    elif chart.layout == "log":
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        marks = ticker.LogLocator(subs=(1, 2, 5) if high / low < 500 else (1,), numticks=7)
        axes.xaxis.set(major_locator=marks, major_formatter=_tick)
        axes.minorticks_off()
    else:
        whole = all(float(p.at).is_integer() for one in chart.series for p in one.points)
        counted = whole and chart.series[0].style != "histogram"
        axes.xaxis.set(major_locator=_round_ticks(counted), major_formatter=_tick)


def _mark_times(axes: Axes) -> None:
    """Places are seconds since 1970. matplotlib's own dates fail near the years 1 and 9999."""
    first, last = axes.dataLim.intervalx
    seconds = np.unique(np.linspace(first, last, 4).astype("datetime64[s]"))
    part = slice(0, 10) if last - first > 3 * 86_400 or first == last else slice(5, 16)
    axes.set_xticks(seconds.astype(float), [str(each)[part].replace("T", " ") for each in seconds])
    axes.margins(x=0.08)


def _columns(points: Sequence[Point]) -> Any:
    """(4, points): place, value, low and high, with NaN for a missing bound."""
    rows = [(point.at, point.value, point.low, point.high) for point in points]
    return np.array(rows, dtype=float).reshape(-1, 4).T


def _round_ticks(whole: bool = False) -> ticker.Locator:
    return ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole)


def _tick(value: float, _position: int | None = None) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1e12:
            return f"{value / size:g}{letter}"
    return f"{value + 0.0:g}"


def _fitted(text: str, most: int) -> str:
    """Cut in the middle, since names often differ only at the end. XML bars control characters."""
    text = printable(text).translate({0xFFFE: "?", 0xFFFF: "?"})
    return text if len(text) <= most else f"{text[: most // 3]}…{text[most // 3 + 1 - most :]}"
