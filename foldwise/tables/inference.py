"""Decide how to read each column from its cells, or say why that cannot be decided."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.contracts.datasets import ReadOptions
from foldwise.contracts.findings import warning
from foldwise.contracts.problems import Invalid
from foldwise.tables.dates import DATE_LIKE, TIMESTAMP, may_be_year_first, to_timestamps
from foldwise.tables.evidence import Evidence
from foldwise.tables.numbers import all_match, in_ascii, matches
from foldwise.tables.numeric_columns import (
    as_codes,
    as_declared_numbers,
    as_mixture,
    as_numbers,
    with_one_mark,
)
from foldwise.tables.readings import (
    REAL,
    TEXT,
    WHOLE,
    Reading,
    dates_in,
    is_empty,
    plain_numbers,
)
from foldwise.tables.source import shown


def infer(columns: Sequence[Evidence], options: ReadOptions) -> list[Reading]:
    readings = [_reading(column, options) for column in columns]
    continental = columns[0].source.read_as.delimiter == ";"
    if options.decimal or not (continental or any(reading.mark for reading in readings)):
        return readings
    return with_one_mark(columns, readings)


def _reading(column: Evidence, options: ReadOptions) -> Reading:
    if column.declared == "text":
        return Reading(TEXT)
    if column.cells.type == TIMESTAMP and column.declared != "number":
        return Reading(TIMESTAMP)
    if column.declared != "datetime" and (kind := _plain_type(column, options)):
        return Reading(kind)
    if is_empty(column.text):
        return Reading(TIMESTAMP if column.declared == "datetime" else REAL, empty=True)
    if column.declared == "datetime":
        return _declared_dates(column, options)
    if column.declared == "number":
        return as_declared_numbers(column, options)
    if not pc.match_substring_regex(column.text, r"\p{Nd}").true_count:
        return _words(column, options)
    return (
        as_codes(column)
        or as_numbers(column, column.numerals, options)
        or _dates(column, options)
        or as_mixture(column, options)
        or _words(column, options)
    )


def _plain_type(column: Evidence, options: ReadOptions) -> pa.DataType | None:
    cells = column.cells
    if is_empty(cells):
        return None
    if cells.type != TEXT:
        return cells.type if plain_numbers(cells, cells.type, column.gaps) is not None else None
    fractional = any("." in (cell or "") for cell in cells[:5].to_pylist())
    if fractional and options.decimal == ",":
        return None
    kind = REAL if fractional else WHOLE
    return None if plain_numbers(cells, kind, column.gaps) is None else kind


def _words(column: Evidence, options: ReadOptions) -> Reading:
    text = column.text
    if (
        options.missing is None
        and text.null_count > column.cells.null_count
        and all_match(text, "[A-Z]{2}")
        and pc.equal(pc.utf8_trim_whitespace(column.cells), "NA").true_count
    ):
        message = (
            f"NA is read as missing in column {shown(column.name)}, whose other values are "
            f"two-letter codes. If it is one too, {column.as_type('text')}."
        )
        return Reading(TEXT, finding=warning("na_may_be_a_code", message))
    return Reading(TEXT)


def _dates(column: Evidence, options: ReadOptions) -> Reading | None:
    text = column.text
    start = in_ascii(text.drop_null()[:100])
    if not column.declared and 2 * matches(start, DATE_LIKE).true_count <= len(start):
        return None
    if dates_in(text, None) is not None:
        return Reading(TIMESTAMP)
    orders = [True, False] if options.day_first is None else [options.day_first]
    read = {order: to_timestamps(text, order) for order in orders}
    fitting = [order for order in orders if read[order].null_count == text.null_count]
    if fitting == [True] and options.day_first is None and may_be_year_first(text, read[True]):
        why = (
            f"has dates such as {column.first(text.is_valid())[1]} that could start with the day "
            "or the year: write the year in full, or upload it with `day_first` set to true."
        )
    elif len(fitting) == 1:
        return Reading(TIMESTAMP, day_first=fitting[0])
    elif fitting:
        differing = pc.not_equal(read[True], read[False])
        example = column.first(differing if differing.true_count else text.is_valid())[1]
        fix = "write the year first" if column.source.inline else "upload it with `day_first` set"
        why = f"has dates such as {example} that could be day-first or month-first: {fix}."
    else:
        best = min(read.values(), key=lambda moments: moments.null_count)
        cell, example = column.first(pc.and_(best.is_null(), text.is_valid()))
        why = (
            f"looks like dates or times, but {example} is no date, or is not written like the "
            f"others. Write it as 2024-01-31 14:30, or {column.as_gap(cell)}."
        )
    message = f"Column {shown(column.name)} {why}"
    reading = Reading(TEXT, either_order=len(fitting) == 2, unordered=message)
    if all(map(is_empty, read.values())):
        return reading
    return replace(reading, finding=warning("unclear_dates", f"{message} For now it is text."))


def _declared_dates(column: Evidence, options: ReadOptions) -> Reading:
    reading = _dates(column, options)
    assert reading is not None
    if reading.unordered:
        raise Invalid("/types", reading.unordered)
    return reading
