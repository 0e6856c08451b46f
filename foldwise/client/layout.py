"""A report as tables of strings, from which its text and HTML forms are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from foldwise.contracts.estimates import Comparison, Estimate, candidate_name
from foldwise.contracts.reports import Report

NUMBER_COLUMNS = {
    "train size", "value", "difference", "p (Holm)", "mean rank",
    "rows", "columns", "missing", "distinct", "wins", "share",
}  # fmt: skip
KEY_COLUMNS = ("model", "baseline", "slice", "train size", "metric")
MOST_SPLITS = 1_000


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
    parts = [
        figures(report, "Estimates", report.estimates, most_rows),
        figures(report, "Comparisons", report.comparisons, most_rows),
        wins(report),
        *([split_scores(report)] if goes_forward(report) else []),
    ]
    return [part for part in parts if part.rows]


def figures(
    report: Report, title: str, items: Sequence[Estimate | Comparison], most_rows: int | None
) -> Sheet:
    """Some of a report's figures. Each distinct `reason` becomes a numbered note."""
    level = report.provenance.request.interval.level
    # One training size for the whole report is no reason for a column.
    sized = len({estimate.train_size for estimate in report.estimates}) > 1
    shown = _grouped(items)[:most_rows]
    reasons = list(dict.fromkeys(item.reason for item in shown if item.reason))
    marks = {reason: f"({position})" for position, reason in enumerate(reasons, 1)}
    records = [
        _record(item, f"{level * 100:g}% interval", sized)
        | {"note": marks.get(item.reason or "", "")}
        for item in shown
    ]
    notes = [f"{mark} {reason}" for reason, mark in marks.items()]
    if any(isinstance(item, Comparison) and may_be_chance(report, item) for item in shown):
        notes.append(
            f"A verdict goes by its own interval. Where p (Holm) is {1 - level:g} or more, "
            "it may be chance among several comparisons."
        )
    if len(items) > len(shown):
        notes.append(f"{len(items) - len(shown):,} more rows are in the whole report.")
    if any(item.slice for item in shown):
        records = [record | {"slice": record["slice"] or "all"} for record in records]
    return sheet(title, records, notes)


def wins(report: Report) -> Sheet:
    records = [
        {
            "model": candidate_name(each.model, each.params),
            "wins": f"{each.wins:,}",
            "share": f"{each.share:.0%}",
        }
        for each in sorted(report.details.wins, key=lambda each: -each.wins)
        if each.wins
    ]
    return sheet("How often each candidate won", records)


def split_scores(report: Report) -> Sheet:
    """A row for each candidate and split, and a column for each metric. Empty if too many."""
    splits, scores = report.details.splits, report.details.scores
    one_size = len({each.train_size for each in scores}) == 1
    candidates: dict[str, dict[str, list[float | None]]] = {}
    for each in scores:
        if one_size and each.quantity in ("test", "nested") and len(each.values) == len(splits):
            name = candidate_name(each.model, each.params)
            candidates.setdefault(name, {})[each.metric] = each.values
    metrics = dict.fromkeys(metric for own in candidates.values() for metric in own)
    repeated = any(split.repeat for split in splits)
    records = [
        {
            "model": name,
            "repeat": str(split.repeat) if repeated else "",
            "fold": str(split.fold),
            "train size": f"{split.train_rows:,}",
            "rows": f"{split.test_rows:,}",
        }
        | {metric: number(own[metric][position] if metric in own else None) for metric in metrics}
        for name, own in (
            candidates.items() if len(candidates) * len(splits) <= MOST_SPLITS else ()
        )
        for position, split in enumerate(splits)
    ]
    return sheet("Scores by split", records)


def goes_forward(report: Report) -> bool:
    """Only then do its folds have an order."""
    resampling = getattr(report.provenance.request, "resampling", None)
    return resampling is not None and resampling.scheme == "forward"


def may_be_chance(report: Report, comparison: Comparison) -> bool:
    """Whether a difference is clear by itself, but not among all those that were looked at."""
    alpha = 1 - report.provenance.request.interval.level
    return comparison.verdict in ("better", "worse") and (comparison.p_adjusted or 0) >= alpha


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
    """Four significant digits, or all of a large value's whole digits."""
    if value is None:
        return "n/a"
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e12 else f"{value:#.4g}" if value else "0"


def slice_name(key: Mapping[str, str | None] | None) -> str:
    return ", ".join(
        f"{column}={'(missing)' if value is None else value}"
        for column, value in (key or {}).items()
    )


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
        return keys | {
            "value": number(item.value),
            interval: bounds,
            "rows": f"{item.rows:,}" if item.slice and item.rows else "",
            "method": item.method or "",
        }
    adjusted = item.p_adjusted if item.p_adjusted is not None else item.p_value
    return keys | {
        "baseline": candidate_name(item.baseline, item.baseline_params),
        "difference": number(item.difference),
        interval: bounds,
        "p (Holm)": "" if adjusted is None else f"{adjusted:.2g}",
        "verdict": item.verdict,
    }
