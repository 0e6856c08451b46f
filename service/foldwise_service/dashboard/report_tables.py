"""The tables under a report's charts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from foldwise.client.layout import Sheet, number, sheet, sheets
from foldwise.contracts.details import Details
from foldwise.contracts.estimates import Comparison, Estimate
from foldwise.contracts.reports import Report
from foldwise_service.dashboard.charts.view import name

PARTS = ("estimates", "comparisons")
MOST_LINES, MOST_MATRICES, MOST_CLASSES, MOST_SPLITS = 2_000, 6, 30, 100


def tables_of(report: Report, metrics: Sequence[str]) -> list[Sheet]:
    """The overall tables hold every metric; the others, only these."""
    details = report.details
    tables = [
        *_figures(report, lambda item: not item.slice, ""),
        *_figures(report, lambda item: bool(item.slice) and item.metric in metrics, " by slice"),
        _gaps(details, metrics),
        _wins(details),
        _splits(details, metrics),
        *_confusion(details),
        _guarantees(details),
        _other_figures(details),
    ]
    return [table for table in tables if table.rows]


def _figures(
    report: Report, wanted: Callable[[Estimate | Comparison], bool], suffix: str
) -> Iterator[Sheet]:
    parts = {part: list(filter(wanted, getattr(report, part))) for part in PARTS}
    first = report.model_copy(update={part: items[:MOST_LINES] for part, items in parts.items()})
    for table in sheets(first):
        total = len(parts[table.title.lower()])
        cut = [f"These are the first {MOST_LINES:,} of {total:,}. The JSON report has all."]
        notes = [*table.notes, *(cut if total > MOST_LINES else [])]
        yield replace(table, title=table.title + suffix, notes=notes)


def _gaps(details: Details, metrics: Sequence[str]) -> Sheet:
    records = [
        {
            "model": name(gap),
            "metric": gap.metric,
            "quantity": "" if gap.quantity == "test" else gap.quantity,
            "train size": f"{gap.train_size:,}" if gap.train_size else "",
            "column": gap.column,
            "highest": gap.highest or "(missing)",
            "lowest": gap.lowest or "(missing)",
            "difference": number(gap.value),
            "interval": "" if gap.low is None else f"[{number(gap.low)}, {number(gap.high)}]",
        }
        for gap in details.gaps
        if gap.metric in metrics and gap.value is not None
    ]
    note = "Each interval allows for having picked the two slices that differ most."
    return sheet("Largest gaps between slices", records, [note])


def _wins(details: Details) -> Sheet:
    records = [
        {"model": name(each), "wins": f"{each.wins:,}", "share": f"{each.share:.0%}"}
        for each in sorted(details.wins, key=lambda each: -each.wins)
        if each.wins
    ]
    return sheet("How often each candidate won", records)


def _splits(details: Details, metrics: Sequence[str]) -> Sheet:
    """A column for each model, so only for a few."""
    columns = {
        f"{name(scores)}: {scores.metric}": scores.values
        for scores in details.scores
        if scores.metric in metrics and scores.quantity in ("test", "nested")
        if len(scores.values) == len(details.splits) <= MOST_SPLITS
    }
    sizes = {scores.train_size for scores in details.scores}
    records = [
        {"repeat": str(split.repeat), "fold": str(split.fold), "rows": f"{split.test_rows:,}"}
        | {title: number(values[position]) for title, values in columns.items()}
        for position, split in enumerate(details.splits if len(sizes) == 1 else ())
    ]
    return sheet("Scores by split", records if 0 < len(columns) <= 12 else [])


def _confusion(details: Details) -> Iterator[Sheet]:
    for matrix in details.confusion if len(details.confusion) <= MOST_MATRICES else ():
        if len(matrix.labels) <= MOST_CLASSES:
            rows = [
                [label, *(f"{count:,}" for count in counts)]
                for label, counts in zip(matrix.labels, matrix.counts, strict=True)
            ]
            columns = ["true class", *(f"predicted {label}" for label in matrix.labels)]
            note = "Counts are summed over any repeats."
            yield Sheet(f"Confusion matrix of {name(matrix)}", columns, rows, [note])


def _guarantees(details: Details) -> Sheet:
    records = [
        {
            "model": name(each),
            "bound": each.bound,
            "rows": f"{each.rows:,}",
            "error rate at most": "no bound" if each.vacuous else number(each.error_at_most),
            "rows needed": f"{each.rows_needed:,}" if each.rows_needed else "",
        }
        for each in details.guarantees
    ]
    return sheet("Bounds for any distribution", records)


def _other_figures(details: Details) -> Sheet:
    figures = {
        f"{each.metric} of a constant guess": number(each.value) for each in details.baseline
    }
    if details.omnibus:
        figures[f"p-value of {details.omnibus.test}, over all models"] = number(
            details.omnibus.p_value
        )
    for curve in details.curves:
        if curve.rows_needed:
            figures[f"Rows for {name(curve)} to reach the goal"] = f"{curve.rows_needed:,}"
    return sheet("Other figures", [{"figure": k, "value": v} for k, v in figures.items()])
