"""Find where a table starts among the first rows of a text file or a sheet, and its header.

DuckDB's sniffer takes a padded title, `Homes,,,`, for the header, and `land,2022,2023` for data.
"""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass

from foldwise.contracts.datasets import ReadOptions
from foldwise.contracts.findings import Finding, info
from foldwise.contracts.problems import Invalid
from foldwise.tables.gaps import USUAL_GAPS
from foldwise.tables.headers import VALUE, Body, Cells
from foldwise.tables.source import Row, shown

SAMPLE_ROWS = 300
MOST_NOTES = 150


@dataclass(frozen=True)
class Layout:
    line: int
    """Of the header or, if there is none, of the first row."""
    header: list[str] | None
    width: int
    findings: list[Finding]


def find_layout(
    sample: Sequence[Row], options: ReadOptions, unit: str, prose: Container[int] = ()
) -> Layout:
    """`prose` holds the lines that are punctuated like a sentence."""
    dropped = set(options.drop_lines or ())
    trimmed = {line: [(cell or "").strip() for cell in cells] for line, cells in sample}
    lines = [line for line, cells in trimmed.items() if any(cells) and line not in dropped]
    if not lines:
        raise Invalid("/file", "The file has no rows, or `skip_rows` passes over all of them.")
    rows = [trimmed[line] for line in lines]
    body = Body.of(rows, {"", *USUAL_GAPS, *(options.missing or ())})
    top = 0
    if options.skip_rows is None:
        top = _below_wide_notes(rows, lines, body, prose) or _top(rows, body, options.header)
        top = _above_earlier_data(rows, top, body)
    header = options.header if options.header is not None else body.is_header(rows[top])
    if unit == "line" and options.header is not False:
        # NumPy writes its header as a comment.
        above = top > 0 and not body.is_header(rows[top])
        if (above or header) and (names := _names_in_comment(rows[top - above], body)):
            top, header = top - above, True
            rows[top] = names
    unexplained = [row for row in rows[:top] if not re.match(r"#|%|sep=", _first(row))]
    doubtful = unexplained and not header and not _is_set_off(top, lines)
    if options.header is None and (header is None or doubtful):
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


def _names_in_comment(row: Cells, body: Body) -> Cells | None:
    """Not for names that begin with a number sign: `# of rooms`, or `#rooms,#baths`."""
    mark = re.match("(?i)#++ *+(?!of )", row[0])
    if not mark or any("#" in c[:1] for c in row[1:]):
        return None
    cells = [row[0][mark.end() :].strip('"'), *row[1:]]
    # The names may have commas between them although the rows have spaces.
    pieces = [piece.strip() for cell in cells for piece in re.split("[,;]", cell) if piece.strip()]
    whole = cells if cells[0] else cells[1:]
    # With a cell for each column, as in `#,"weight, kg",age`, a comma is part of a name.
    aligned = len(row) == body.width and (len(row) > 2 or " " in row[-1])
    for names in [whole] if aligned else [pieces, whole]:
        named = [name for name in names if name]
        if len(names) == body.width and len(set(named)) == len(named) and body.is_header(names):
            return names if 2 * len(named) > len(names) else None
    return None


def _below_wide_notes(
    rows: list[Cells], lines: list[int], body: Body, prose: Container[int]
) -> int:
    """A header under notes that have as many cells as the table; else 0.

    An empty line, their punctuation or a figure in them must set the notes off, or they could be
    the header itself, above a row of units.
    """
    for at in range(1, min(len(rows) - 1, MOST_NOTES)):
        sentence = lines[at - 1] in prose and lines[at + 1] not in prose
        values, words = body.over_values(rows[at - 1])
        if values and not words and not sentence:
            break
        stamped = any(map(VALUE.match, rows[at - 1])) and len(set(rows[at])) == len(rows[at])
        set_off = _is_set_off(at, lines) or (sentence and lines[at] not in prose) or stamped
        if set_off and body.is_all_names(rows[at]):
            return 0 if rows[at] in rows[:at] or body.is_all_names(rows[at + 1]) else at
        # Below a comment, names may be years too. Under NumPy's header, 0, 1, 2... are data.
        commented = sentence and lines[at] not in prose and rows[at - 1][0].startswith("# ")
        fits = len(rows[at]) == body.width and not re.match("#|0$", rows[at][0])
        if commented and fits and body.valued and body.is_header(rows[at]):
            return at
        if not body.valued and body.is_header(rows[at - 1]) is False:
            break
    return 0


def _is_set_off(at: int, lines: list[int]) -> bool:
    """By an empty line above it and none below."""
    return 0 < at < len(lines) - 1 and lines[at - 1] + 1 < lines[at] == lines[at + 1] - 1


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


def _above_earlier_data(rows: list[Cells], top: int, body: Body) -> int:
    """A log that gains a column midway must not lose its first part as notes."""
    wide = [
        at
        for at, row in enumerate(rows[:top])
        if 2 * _filled(row) > max(body.width, 2) and not row[0].startswith(("#", "%"))
    ]
    below = {cell for row in rows[top + 1 :] for cell in row if cell} if wide else set()

    def is_data(row: Cells) -> bool:
        values = sum(bool(VALUE.match(cell)) for cell in row)
        return values > 3 or 2 * sum(cell in below for cell in row) >= _filled(row)

    widths = Counter(len(rows[at]) for at in wide)
    data = [at for at in wide if widths[len(rows[at])] > 10 or is_data(rows[at])]
    return next((at for at in wide if data and len(rows[at]) == len(rows[data[0]])), top)


def _filled(row: Cells) -> int:
    return len(row) - row.count("")


def _first(row: Cells) -> str:
    return next(filter(None, row))
