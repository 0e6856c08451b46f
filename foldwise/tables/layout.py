"""Find where a table starts among the first rows of a text file or a sheet, and its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.contracts.datasets import ReadOptions
from foldwise.contracts.findings import Finding, info
from foldwise.contracts.problems import Invalid
from foldwise.tables.gaps import USUAL_GAPS
from foldwise.tables.headers import VALUE, Body, Cells
from foldwise.tables.source import Row, shown

SAMPLE_ROWS = 120
MOST_NOTES = 50


@dataclass(frozen=True)
class Layout:
    line: int
    """Of the header or, if there is none, of the first row."""
    header: list[str] | None
    width: int
    findings: list[Finding]


def find_layout(sample: Sequence[Row], options: ReadOptions, unit: str) -> Layout:
    dropped = set(options.drop_lines or ())
    trimmed = {line: [(cell or "").strip() for cell in cells] for line, cells in sample}
    lines = [line for line, cells in trimmed.items() if any(cells) and line not in dropped]
    if not lines:
        raise Invalid("/file", "The file has no rows, or `skip_rows` passes over all of them.")
    rows = [trimmed[line] for line in lines]
    body = Body.of(rows, {"", *USUAL_GAPS, *(options.missing or ())})
    top = 0
    if options.skip_rows is None:
        top = _below_an_empty_line(rows, lines, body) or _top(rows, body, options.header)
    header = options.header if options.header is not None else body.is_header(rows[top])
    unexplained = [row for row in rows[:top] if not re.match(r"#|%|sep=", _first(row))]
    if options.header is None and (header is None or (unexplained and not header)):
        raise Invalid(
            "/header",
            f"It is unclear whether {unit} {lines[top]}, {shown(', '.join(rows[top]))}, names the "
            "columns or is data. Set `header` to true or false, and `skip_rows` to the number of "
            f"{unit}s above the table.",
        )
    findings = []
    if unexplained:
        message = (
            f"The table was taken to start at {unit} {lines[top]}; what stands above it, from "
            f"{shown(_first(unexplained[0]))}, was passed over. `skip_rows` sets another start."
        )
        findings.append(info("lines_skipped", message))
    if options.header is None and not header:
        message = (
            f"{unit.capitalize()} {lines[top]} looks like data, so the columns are named column1, "
            "column2 and so on. Set `header` to true if it names them."
        )
        findings.append(info("no_header", message))
    return Layout(lines[top], rows[top] if header else None, len(rows[top]), findings)


def _below_an_empty_line(rows: list[Cells], lines: list[int], body: Body) -> int:
    """A header that is set off from notes which have as many cells as the table; else 0."""
    for at in range(1, min(len(rows) - 1, MOST_NOTES)):
        values, words = body.over_values(rows[at - 1])
        if values and not words:
            break
        set_off = lines[at] > lines[at - 1] + 1 and lines[at + 1] == lines[at] + 1
        named = len(rows[at]) == _filled(rows[at]) == body.width
        if set_off and named and body.valued and body.over_values(rows[at])[1] == len(body.valued):
            return 0 if rows[at] in rows[:at] or not body.over_values(rows[at + 1])[0] else at
    return 0


def _top(rows: list[Cells], body: Body, header: bool | None) -> int:
    """The first row that is no title or note. A row that may be data is never passed over."""
    used = max(map(_filled, body.rows), default=0)
    for at, row in enumerate(rows[:MOST_NOTES]):
        if not _is_note(row, body, used):
            return _reclaimed(rows, at, body, header)
    return 0


def _is_note(row: Cells, body: Body, used: int) -> bool:
    filled = _filled(row)
    if re.match(r"sep=.?$", row[0], re.IGNORECASE):
        return True
    if row[0].startswith(("#", "%")) and (len(row) != body.width or filled == 1):
        return True
    values, _ = body.over_values(row)
    if filled > 2 and 2 * len(values) >= max(len(body.valued), 1):
        return False
    sparse = filled < used and filled <= max(2, (used + 1) // 2)
    # A header may lack, or have, a delimiter at the end that the rows have or lack.
    misfit = len(row) != body.width and (filled != used or filled == 1)
    return sparse or (misfit and not values)


def _reclaimed(rows: list[Cells], at: int, body: Body, header: bool | None) -> int:
    """Step back over rows that only looked like notes."""
    above = [
        index
        for index, row in enumerate(rows[:at])
        if not row[0].startswith(("#", "%", "sep="))
        and (_filled(row) > 1 or body.over_values(row)[0] or (row[-1] and len(row) > 1))
    ]
    if not above:
        return at
    if header is not False and body.is_header(rows[at]):
        # Data or an earlier, narrower header: the file gained columns along the way.
        if any(len(rows[index]) > 1 and all(map(VALUE.match, rows[index])) for index in above):
            return above[0]
        narrower = (index for index in above if rows[index] == rows[at][: len(rows[index])])
        return next(narrower, at if body.valued or len(rows[above[0]]) != body.width else above[0])
    headers = [index for index in above if body.is_header(rows[index])]
    return max(headers, key=lambda index: _filled(rows[index]), default=above[0])


def _filled(row: Cells) -> int:
    return len(row) - row.count("")


def _first(row: Cells) -> str:
    return next(filter(None, row))
