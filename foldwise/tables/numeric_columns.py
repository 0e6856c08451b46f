"""Decide whether a column holds numbers, and how they are written."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.contracts.datasets import ReadOptions
from foldwise.contracts.findings import info, warning
from foldwise.contracts.problems import Invalid
from foldwise.tables import numbers
from foldwise.tables.evidence import Evidence
from foldwise.tables.numbers import MARKS, NUMBER, all_match, matches
from foldwise.tables.readings import REAL, TEXT, WHOLE, Reading
from foldwise.tables.source import shown
from foldwise.tables.totals import TOTAL_LABEL

FEW_LEVELS = 10


def as_codes(column: Evidence) -> Reading | None:
    """Digits that a number would not keep: leading zeros, or more than 64 bits of them."""
    text = column.numerals
    if not all_match(text, "-?[0-9]+") or numbers.plainly(text, WHOLE) is not None:
        return None
    telling = matches(text, "0[0-9]+|-?[0-9]{19,}")
    if not telling.true_count:
        return None
    message = (
        f"Column {shown(column.name)} is kept as text, since {column.first(telling)[1]} looks like "
        f"a code. To read numbers, {column.as_type('number')}."
    )
    return Reading(TEXT, finding=info("kept_as_text", message))


def as_numbers(column: Evidence, text: pa.Array, options: ReadOptions) -> Reading | None:
    for mark in _marks(column, options):
        if all_match(text, NUMBER[mark]):
            respelt = numbers.without_marks(text, mark)
            finite = pc.is_finite(respelt.cast(REAL))
            if finite.false_count:
                raise _infinite(column, pc.invert(finite))
            kind = REAL if numbers.plainly(respelt, WHOLE) is None else WHOLE
            plain = mark == "." and numbers.plainly(text, kind) is not None
            return Reading(kind, None if plain else mark)
    return None


def _marks(column: Evidence, options: ReadOptions) -> Sequence[str]:
    if column.cells.type != TEXT:
        return ["."]
    return [options.decimal] if options.decimal else MARKS


def with_one_mark(columns: Sequence[Evidence], readings: list[Reading]) -> list[Reading]:
    """Settle columns such as 1,234 or 1.234 by the mark that the other columns use."""
    possible = {
        at: [mark for mark in MARKS if all_match(_bare(columns[at], reading), NUMBER[mark])]
        for at, reading in enumerate(readings)
        if reading.type in (WHOLE, REAL) and columns[at].cells.type == TEXT
    }
    used = {marks[0] for marks in possible.values() if len(marks) == 1}
    return [
        _settled(column, reading, possible[at], used) if at in possible else reading
        for at, (column, reading) in enumerate(zip(columns, readings, strict=True))
    ]


def _settled(column: Evidence, reading: Reading, possible: list[str], used: set[str]) -> Reading:
    if used == {"."} or possible == ["."] or (possible == [","] and used == {","}):
        return reading
    text = _bare(column, reading)
    marked = pc.match_substring_regex(text, "[.,]")
    if not marked.true_count:
        return reading
    if used == {","}:
        return replace(
            as_numbers(column, text, ReadOptions(decimal=",")) or reading, unit=reading.unit
        )
    example = column.first(marked)[1]
    if len(possible) == 2 and pc.match_substring(text, ",").true_count:
        raise column.refusal(
            f"has {example}, whose comma may start decimals or group thousands. "
            'Set `decimal` to "," or ".".'
        )
    message = (
        f"In column {shown(column.name)}, the mark in {example} was read as a decimal mark, which "
        f"the other columns do not confirm. If it is none, set `decimal`, or "
        f"{column.as_type('text')}."
    )
    return replace(reading, finding=warning("unclear_decimal_mark", message))


def _bare(column: Evidence, reading: Reading) -> pa.Array:
    return column.numerals if reading.unit is None else numbers.split_units(column.numerals)[0]


def as_declared_numbers(column: Evidence, options: ReadOptions) -> Reading:
    text, units = numbers.split_units(column.numerals)
    unit, *others = units.unique().drop_null().to_pylist() or [""]
    if others:
        one, other = (column.first(pc.equal(units, each))[1] for each in (unit, others[0]))
        raise column.refusal(f"has {one} and {other}, whose units differ. Use one unit for all.")
    if reading := as_numbers(column, text, options):
        return replace(reading, unit=unit)
    raise _stray(column, _are_numbers(column, text, options))


def _are_numbers(column: Evidence, text: pa.Array, options: ReadOptions) -> pa.Array:
    """By the mark that suits the most cells."""
    masks = (matches(text, NUMBER[mark]) for mark in _marks(column, options))
    return max(masks, key=lambda mask: mask.true_count)


def as_mixture(column: Evidence, options: ReadOptions) -> Reading | None:
    """Numbers among words: refused where each value would become a category of its own."""
    text = column.numerals
    present = len(text) - text.null_count
    numeric = _are_numbers(column, text, options)
    count, strays = numeric.true_count, numeric.false_count
    many_numbers = len(text.filter(numeric).unique()) > FEW_LEVELS
    few_words = len(text.filter(pc.invert(numeric)).unique()) <= 3
    if (
        (strays <= max(2, present // 100) and count >= 3 * strays)
        or (many_numbers and (few_words or count >= 9 * strays))
        or (count and matches(text, numbers.INFINITY).true_count == strays)
    ):
        raise _stray(column, numeric)
    bare, units = numbers.split_units(text)
    few_units = len(set(units.unique().to_pylist()) - {"", None}) <= 3
    measured = few_units and matches(bare, numbers.EITHER).true_count >= 0.9 * present
    measured = measured and not matches(text, numbers.SERIAL).true_count
    if not measured and 2 * count < present:
        return None
    example = column.first(pc.invert(numeric))[1]
    if measured and len(text.unique()) > FEW_LEVELS:
        raise column.refusal(
            f"holds numbers with a unit or a sign of their own, such as {example}. Write bare "
            f"numbers, or {column.as_type('number')}, which drops a unit that all share and reads "
            f"(12) and 12- as -12. If they are labels, {column.as_type('text')}."
        )
    message = (
        f"Column {shown(column.name)} looks like numbers, but is read as text because of cells "
        f"such as {example}. If they are numbers, {column.as_type('number')}."
    )
    return Reading(TEXT, finding=warning("mixed_column", message))


def _stray(column: Evidence, numeric: pa.Array) -> Invalid:
    infinite = matches(column.numerals, numbers.INFINITY)
    if infinite.true_count:
        return _infinite(column, infinite)
    cell, example = column.first(pc.invert(numeric))
    fixes = f"{column.as_gap(cell)}, or {column.as_type('text')} if these are labels"
    if numbers.is_number(cell):
        return column.refusal(
            f"has {example}, whose decimal mark is not that of the other cells or of `decimal`. "
            "Write all its numbers one way."
        )
    if column.source.typed_by_hand:
        row = "a totals row" if re.fullmatch(TOTAL_LABEL, cell) else "units, names or a note"
        fixes = f"list the {column.source.unit} in `drop_lines` if it is {row}, {fixes}"
        if column.source.read_as.header and numeric[0].as_py() is False:
            fixes += f". If it names the columns, set `skip_rows` to {column.lines[0] - 1}"
    others = f" (one of {numeric.false_count:,} such cells)" * (numeric.false_count > 1)
    return column.refusal(f"holds numbers, but also {example}{others}. Correct it, {fixes}.")


def _infinite(column: Evidence, infinite: pa.Array) -> Invalid:
    cell, example = column.first(infinite)
    return column.refusal(
        f"has an infinite number, {example}, which no model or metric can use. "
        f"Replace it, or {column.as_gap(cell)}."
    )
