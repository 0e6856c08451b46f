"""The tables under a report's charts."""

from collections.abc import Iterator, Sequence

from foldwise.client.layout import Sheet, figures, number, sheet, split_scores, wins
from foldwise.contracts.details import Details
from foldwise.contracts.estimates import Comparison, Estimate
from foldwise.contracts.reports import Report
from foldwise_service.dashboard.charts.view import name

MOST_LINES, MOST_MATRICES, MOST_CLASSES = 2_000, 6, 30


def tables_of(report: Report, metrics: Sequence[str]) -> list[Sheet]:
    """The tables of slices hold only these metrics."""
    details = report.details
    parts: dict[str, Sequence[Estimate | Comparison]] = {
        "Estimates": report.estimates,
        "Comparisons": report.comparisons,
    }
    overall = {title: [each for each in items if not each.slice] for title, items in parts.items()}
    sliced = {
        f"{title} by slice": [each for each in items if each.slice and each.metric in metrics]
        for title, items in parts.items()
    }
    tables = [
        *(figures(report, title, items, MOST_LINES) for title, items in (overall | sliced).items()),
        _gaps(details, metrics),
        wins(report),
        split_scores(report),
        *_confusion(details),
        _guarantees(details),
        _other_figures(details),
    ]
    return [table for table in tables if table.rows]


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
    values = {f"{each.metric} of a constant guess": number(each.value) for each in details.baseline}
    if omnibus := details.omnibus:
        values[f"p-value of {omnibus.test}, over all models"] = number(omnibus.p_value)
    for curve in details.curves:
        if curve.rows_needed:
            values[f"Rows for {name(curve)} to reach the goal"] = f"{curve.rows_needed:,}"
    return sheet("Other figures", [{"figure": k, "value": v} for k, v in values.items()])
