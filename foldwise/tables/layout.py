"""Find where a table starts among the first rows of a text file or a sheet, and its header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from foldwise.contracts.datasets import ReadOptions
from foldwise.contracts.findings import Finding, info
from foldwise.contracts.problems import Invalid
from foldwise.tables.dialects import usual_width
from foldwise.tables.gaps import USUAL_GAPS
from foldwise.tables.source import Row, shown

SAMPLE_ROWS = 120
MOST_NOTES = 50
VALUE = re.compile(r"[-+\u2212($€£]*[.,]?\d|[A-Za-z]{3,9}\.? \d\d?, \d{4}|[-+]?inf$", re.IGNORECASE)
"""How a number or a date starts, and a name seldom does."""

Cells = list[str]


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
    body = _Body.of(rows, {"", *USUAL_GAPS, *(options.missing or ())})
    top = 0 if options.skip_rows is not None else _top(rows, body, options.header)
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


@dataclass(frozen=True)
class _Body:
    """The lower rows of the sample, which are surely data, to compare the upper ones with."""

    rows: list[Cells]
    width: int
    gaps: set[str]
    columns: dict[int, Cells]
    """The cells that hold something, of the first and last columns."""
    valued: list[int]
    """Which of those columns hold numbers or dates."""

    @classmethod
    def of(cls, rows: list[Cells], gaps: set[str]) -> "_Body":
        width = usual_width(rows)
        lower = [row for row in rows[max(1, len(rows) // 2) :][-30:] if len(row) == width]
        ends = sorted({*range(width)[:40], *range(width)[-40:]})
        columns = {at: [row[at] for row in lower if row[at] not in gaps] for at in ends}
        valued = [
            at
            for at, cells in columns.items()
            if 2 * sum(bool(VALUE.match(cell)) for cell in cells) > len(cells)
        ]
        return cls(lower, width, gaps, columns, valued)

    def over_values(self, row: Cells) -> tuple[dict[int, str], int]:
        """The values of this row that stand in columns of values, and how many words do."""
        cells = {at: row[at] for at in self.valued if at < len(row) and row[at] not in self.gaps}
        values = {at: cell for at, cell in cells.items() if VALUE.match(cell)}
        return values, len(cells) - len(values)

    def is_header(self, row: Cells) -> bool | None:
        """None if it could be either."""
        values, words = self.over_values(row)
        if not values:
            return bool(words) or not self._recurs(row)
        if words >= len(values) or self._counts_columns(values, bool(words)):
            return True
        if not words and not any(re.search("[a-z]{2}", cell) for cell in values.values()):
            return False
        # Names such as `1st` start like values, but unlike the values below them.
        unlike = [_shape(cell) not in map(_shape, self.columns[at]) for at, cell in values.items()]
        return True if all(unlike) else (None if words else False)

    def _recurs(self, row: Cells) -> bool:
        others = [other for other in self.rows if other != row]
        shared = [at for at in self.columns if at < len(row) and row[at]]
        again = sum(any(other[at] == row[at] for other in others) for at in shared)
        return bool(self.rows) and 2 * again >= len(shared) + 1

    def _counts_columns(self, values: dict[int, str], beside_words: bool) -> bool:
        """Whether these are names such as 0, 1, 2 or 2021, 2022, 2023."""
        if len(values) < 2 or not all(re.fullmatch(r"\d{1,9}", cell) for cell in values.values()):
            return False
        counted = [(at, int(cell)) for at, cell in values.items()]
        steps = {
            (late - early) / (end - start) for (start, early), (end, late) in pairwise(counted)
        }
        if len(steps) > 1 or min(steps) <= 0:
            return False
        unlike = all(
            _shape(cell, digits=True)
            not in {_shape(each, digits=True) for each in self.columns[at]}
            for at, cell in values.items()
        )
        telling = len(self.rows) > 1 and (counted[0][1] == 0 or counted[0][1] > 1900)
        return beside_words or (unlike and telling) or (counted[0][1] == 0 and len(values) > 3)


def _shape(cell: str, digits: bool = False) -> str:
    return re.sub(r"\d" if digits else r"\d+", "0", re.sub(r"[^\W\d]+", "a", cell.lstrip("-")))


def _top(rows: list[Cells], body: _Body, header: bool | None) -> int:
    """The first row that is no title or note. A row that may be data is never passed over."""
    used = max(map(_filled, body.rows), default=0)
    for at, row in enumerate(rows[:MOST_NOTES]):
        if not _is_note(row, body, used):
            return _reclaimed(rows, at, body, header)
    return 0


def _is_note(row: Cells, body: _Body, used: int) -> bool:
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


def _reclaimed(rows: list[Cells], at: int, body: _Body, header: bool | None) -> int:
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
        # An earlier, narrower header: the file gained columns along the way.
        narrower = (index for index in above if rows[index] == rows[at][: len(rows[index])])
        return next(narrower, at if body.valued or len(rows[above[0]]) != body.width else above[0])
    headers = [index for index in above if body.is_header(rows[index])]
    return max(headers, key=lambda index: _filled(rows[index]), default=above[0])


def _filled(row: Cells) -> int:
    return len(row) - row.count("")


def _first(row: Cells) -> str:
    return next(filter(None, row))
