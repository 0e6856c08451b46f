"""Rows that are no data: empty ones, and the headers that joining files leaves behind."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.contracts.findings import Finding, warning
from foldwise.contracts.problems import Invalid
from foldwise.tables.evidence import Evidence
from foldwise.tables.readings import TEXT, is_empty
from foldwise.tables.source import Batch, Lines, Source, shown

FEWEST_ROWS = 6
MOST_HEADERS = 3
LONGEST_USUAL_NAME = 60

Mask = NDArray[np.bool_]


def without_empty_rows(batch: Batch) -> Batch:
    wanted = np.ones(len(batch.lines), dtype=bool)
    wanted[_rows_equal_to([""] * len(batch.columns), batch)] = False
    return batch.keep(wanted)


def refuse_repeated_header(batch: Batch, source: Source) -> None:
    if not source.read_as.header or len(source.header) < 2:
        return
    if lines := batch.lines[_rows_equal_to(source.header, batch)].tolist():
        raise Invalid(
            "/file",
            f"{source.unit.capitalize()} {lines[0]} repeats the header, as when files are joined. "
            f"Remove it, or set `drop_lines` to {lines[:20]}.",
        )


def _rows_equal_to(cells: Sequence[str], batch: Batch) -> NDArray[np.intp]:
    """Each column narrows the search, so the first is usually the only one looked at."""
    rows = np.arange(len(batch.lines))
    for cell, column in zip(cells, batch.columns, strict=True):
        left = column if len(rows) == len(column) else column.take(rows)
        equal = pc.equal(
            pc.ascii_lower(pc.utf8_trim(left, " \t\ufeff")), pc.ascii_lower(cell)
        ).fill_null(not cell)
        rows = rows[np.asarray(equal)]
        if not len(rows):
            break
    return rows


def check_other_headers(
    values: Sequence[pa.Array], lines: Lines, columns: Sequence[Evidence]
) -> list[Finding]:
    """Look for a row of other names, where no column of numbers gives it away.

    A rare label stands out from its column as a name does. So a row that is rare throughout gives
    a finding, and it takes a sign in two columns to refuse the table.
    """
    signs = _signs_of_names(values, columns, at_top=lines[0] == columns[0].lines[0])
    rows = [row for row, count in signs.items() if count > 1] or list(signs)
    if not rows:
        return []
    column = next(each for each, cells in zip(columns, values, strict=True) if cells.type == TEXT)
    if column.declared:
        return []
    line, unit = lines[rows[0]], column.source.unit
    written = ", ".join(cells[rows[0]].as_py() or "" for cells in values)
    fix = f"set `drop_lines` to {lines[rows].tolist()}"
    if line == column.lines[0]:
        fix += f", or `skip_rows` to {line - 1} to take its names"
    message = (
        f"{unit.capitalize()} {line}, {shown(written)}, looks like a second header: its values are "
        f"unlike the rest. If so, {fix}. If it is data, {column.as_type('text')}."
    )
    if signs[rows[0]] > 1:
        raise Invalid("/file", message)
    return [warning("possible_header", message)]


def _signs_of_names(
    values: Sequence[pa.Array], columns: Sequence[Evidence], at_top: bool
) -> dict[int, int]:
    """For each row that shows any, how many."""
    rows = len(values[0])
    most = min(1 + rows // 20, MOST_HEADERS)
    suspects = _could_be_names(values, most)
    if not suspects.any():
        return {}
    names = pa.array([column.name.lower() for column in columns])
    counts = np.sum([_stand_out(cells, names, suspects, most) for cells in values], axis=0)
    # Right below the first header is where a second one usually stands.
    counts[0] += bool(counts[0] and at_top)
    if rows >= FEWEST_ROWS and suspects.sum() <= most:
        counts = np.maximum(counts, suspects)
    # Names differ from each other, unlike a rare class and its prediction.
    return {
        row: counts[row]
        for row in np.flatnonzero(counts).tolist()
        if len({cells[row].as_py() for cells in values} - {None}) > 1
    }


def _could_be_names(values: Sequence[pa.Array], most: int) -> Mask:
    """The rows of short and rare texts. Most tables have a column that rules all out."""
    possible = np.ones(len(values[0]), dtype=bool)
    filled = [cells for cells in values if not is_empty(cells)]
    for cells in sorted(filled, key=lambda cells: cells.type == TEXT):
        gaps = np.asarray(cells.is_null())
        if cells.type != TEXT:
            possible &= gaps & (cells.null_count <= most)
        else:
            short = _mask(pc.less_equal(pc.utf8_length(cells), LONGEST_USUAL_NAME))
            numbered = _mask(pc.match_substring_regex(cells, r"\d"))
            like_the_rest = numbered & (2 * numbered.sum() > len(cells))
            possible &= gaps | (short & ~like_the_rest & _are_rare(cells, most))
        if not possible.any():
            break
    return possible


def _stand_out(cells: pa.Array, names: pa.Array, suspects: Mask, most: int) -> Mask:
    """The suspects that are a column's name, or alone in being rare or lacking digits or spaces."""
    if cells.type != TEXT:
        return np.zeros(len(cells), dtype=bool)
    odd = _mask(pc.is_in(pc.utf8_lower(cells), names))
    lacking = (_mask(pc.invert(pc.match_substring_regex(cells, each))) for each in (r"\d", " "))
    for kind in (_are_rare(cells, 1), _are_rare(cells, most), *lacking):
        if len(cells) >= FEWEST_ROWS and kind.sum() <= most and suspects[kind].all():
            odd = odd | kind
    return odd & suspects


def _are_rare(cells: pa.Array, most: int) -> Mask:
    codes = np.asarray(cells.dictionary_encode(null_encoding="encode").indices)
    return np.asarray((np.bincount(codes)[codes] <= most) & np.asarray(cells.is_valid()))


def _mask(truths: pa.Array) -> Mask:
    return np.asarray(truths.fill_null(False))
