"""A report as tables of strings, from which its text and HTML forms are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from foldwise.contracts.estimates import Comparison, Estimate, candidate_name
from foldwise.contracts.reports import Report

NUMBER_COLUMNS = {
    "train size", "value", "difference", "p (Holm)", "mean rank",
    "rows", "columns", "missing", "distinct",
}  # fmt: skip
KEY_COLUMNS = ("model", "baseline", "slice", "train size", "metric")


@dataclass(frozen=True)
class Sheet:
    title: str
    columns: list[str]
    rows: list[list[str]]
    notes: Sequence[str] = ()

    def thinned(self) -> list[list[str]]:
        """The rows, without the leading keys that each shares with the row above it."""
        keys = len(list(takewhile(KEY_COLUMNS.__contains__, self.columns)))
        thinned = self.rows[:1]
        for above, row in pairwise(self.rows):
            shared = next((index for index in range(keys) if row[index] != above[index]), keys)
            thinned.append([""] * shared + row[shared:])
        return thinned


def sheet(title: str, records: Sequence[Mapping[str, str]], notes: Sequence[str] = ()) -> Sheet:
    """A table of these records, without the columns that are empty in all of them."""
    names = records[0] if records else ()
    columns = [name for name in names if any(record[name] for record in records)]
    return Sheet(title, columns, [[record[name] for name in columns] for record in records], notes)


def sheets(report: Report, most_rows: int | None = None) -> list[Sheet]:
    level = report.provenance.request.interval.level
    interval = f"{level * 100:g}% interval"
    # One training size for the whole report is no reason for a column.
    sized = len({estimate.train_size for estimate in report.estimates}) > 1
    parts = [
        _annotated("Estimates", report.estimates, interval, sized, most_rows),
        _annotated("Comparisons", report.comparisons, interval, sized, most_rows),
    ]
    return [part for part in parts if part.rows]


def footer(report: Report) -> str:
    source = report.provenance
    parts = [
        f"{source.rows_used:,} rows",
        f"{source.rows_dropped:,} dropped" if source.rows_dropped else "",
        f"{source.fits:,} fits" if source.fits else "",
        f"{source.failed_fits:,} failed" if source.failed_fits else "",
        f"seed {source.request.seed}",
    ]
    return ", ".join(filter(None, parts))


def number(value: float | None) -> str:
    """Four significant digits, with no exponent for large values."""
    if value is None:
        return "n/a"
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e12 else f"{value:#.4g}" if value else "0"


def slice_name(key: Mapping[str, str | None] | None) -> str:
    return ", ".join(
        f"{column}={'(missing)' if value is None else value}"
        for column, value in (key or {}).items()
    )


def _annotated(
    title: str,
    items: Sequence[Estimate | Comparison],
    interval: str,
    sized: bool,
    most_rows: int | None,
) -> Sheet:
    """A table in which each distinct `reason` becomes a numbered note."""
    shown = _grouped(items)[:most_rows]
    reasons = list(dict.fromkeys(item.reason for item in shown if item.reason))
    marks = {reason: f"({position})" for position, reason in enumerate(reasons, 1)}
    records = [
        _record(item, interval, sized) | {"note": marks.get(item.reason or "", "")}
        for item in shown
    ]
    notes = [f"{mark} {reason}" for reason, mark in marks.items()]
    if len(items) > len(shown):
        notes.append(f"{len(items) - len(shown):,} more rows are in to_pandas().")
    if any(item.slice for item in shown):
        records = [record | {"slice": record["slice"] or "all"} for record in records]
    return sheet(title, records, notes)


def _grouped(items: Sequence[Estimate | Comparison]) -> list[Estimate | Comparison]:
    """Overall figures first, then by candidate, slice, size and metric, each as first seen."""
    ranks: dict[tuple[int, object], int] = {}

    def position(item: Estimate | Comparison) -> list[int]:
        name = candidate_name(item.model, item.params)
        keys = name, slice_name(item.slice), item.train_size, item.metric
        return [bool(item.slice), *(ranks.setdefault(key, len(ranks)) for key in enumerate(keys))]

    return sorted(items, key=position)


def _record(item: Estimate | Comparison, interval: str, sized: bool) -> dict[str, str]:
    paired = isinstance(item, Comparison)
    keys = {
        "model": candidate_name(item.model, item.params),
        "baseline": "",
        "slice": slice_name(item.slice),
        "train size": f"{item.train_size:,}" if sized and item.train_size else "",
        "metric": item.metric,
        "quantity": "" if paired and item.quantity == "test" else item.quantity,
    }
    unbounded = item.low is None and item.high is None
    bounds = "" if unbounded else f"[{number(item.low)}, {number(item.high)}]"
    if isinstance(item, Estimate):
        if bounds and item.level is None:
            bounds += " (range)"
        return keys | {"value": number(item.value), interval: bounds, "method": item.method or ""}
    adjusted = item.p_adjusted if item.p_adjusted is not None else item.p_value
    return keys | {
        "baseline": candidate_name(item.baseline, item.baseline_params),
        "difference": number(item.difference),
        interval: bounds,
        "p (Holm)": "" if adjusted is None else f"{adjusted:.2g}",
        "verdict": item.verdict,
    }
