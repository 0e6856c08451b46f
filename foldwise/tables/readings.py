"""The ways to read a column's cells, and the conversion that each one stands for."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.contracts.findings import Finding
from foldwise.tables import numbers
from foldwise.tables.dates import TIMESTAMP, to_timestamps
from foldwise.tables.gaps import Gaps
from foldwise.tables.source import composed

WHOLE, REAL, TEXT = pa.int64(), pa.float64(), pa.string()


@dataclass(frozen=True)
class Reading:
    type: pa.DataType
    mark: str | None = None
    """The decimal mark, where numbers are not written as a program would."""
    unit: str | None = None
    """Where numbers were asked for: what to drop from each, if only the empty string."""
    day_first: bool | None = None
    empty: bool = False
    """Nothing has been seen in the column, so the first value overturns this reading."""
    either_order: bool = False
    """Dates that could be day-first or month-first. A later one may settle it."""
    unordered: str | None = None
    finding: Finding | None = None


def convert(cells: pa.Array, reading: Reading, gaps: Gaps) -> pa.Array | None:
    """The cells as values, or None if any of them does not fit the reading."""
    if reading.empty:
        return pa.nulls(len(cells), reading.type) if is_empty(gaps.clean(cells)) else None
    if reading.type in (WHOLE, REAL):
        return _numbers(cells, reading, gaps)
    if cells.type == TIMESTAMP == reading.type:
        return cells
    text = gaps.clean(cells)
    if reading.type == TIMESTAMP:
        return dates_in(text, reading.day_first)
    if reading.either_order and any(dates_in(text, order) is None for order in (True, False)):
        return None
    return _composed(text)


def is_empty(cells: pa.Array) -> bool:
    return bool(cells.null_count == len(cells))


def dates_in(text: pa.Array, day_first: bool | None) -> pa.Array | None:
    moments = to_timestamps(text, day_first)
    return moments if moments.null_count == text.null_count else None


def plain_numbers(cells: pa.Array, kind: pa.DataType, gaps: Gaps) -> pa.Array | None:
    """Without cleaning the cells first, which most columns of numbers do not need."""
    if not gaps.usual:
        return None
    if cells.type == TEXT:
        return numbers.plainly(cells, kind)
    return cells if cells.type == kind and numbers.is_finite(cells) else None


def _numbers(cells: pa.Array, reading: Reading, gaps: Gaps) -> pa.Array | None:
    plain = not reading.mark and not reading.unit
    if plain and (values := plain_numbers(cells, reading.type, gaps)) is not None:
        return values
    text = gaps.clean(cells)
    if plain and (values := numbers.plainly(text, reading.type)) is not None:
        return values
    text = numbers.in_usual_notation(text)
    if reading.unit is not None:
        text, units = numbers.split_units(text)
        if pc.not_equal(units, reading.unit).true_count:
            return None
    if reading.mark:
        if not numbers.all_match(text, numbers.NUMBER[reading.mark]):
            return None
        text = numbers.without_marks(text, reading.mark)
    return numbers.plainly(text, reading.type)


def _composed(text: pa.Array) -> pa.Array:
    if not pc.string_is_ascii(text).false_count:
        return text
    encoded = text.dictionary_encode()
    return pa.array(map(composed, encoded.dictionary.to_pylist()), TEXT).take(encoded.indices)
