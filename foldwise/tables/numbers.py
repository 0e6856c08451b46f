"""Numbers as people write them: with either decimal mark, grouped thousands or a unit."""

import re

import pyarrow as pa
import pyarrow.compute as pc

MARKS = (".", ",")
GROUPING = " '\u2019\u00a0\u202f"
MINUS = "\u2212"


def _pattern(mark: str) -> str:
    other = "," if mark == "." else "."
    grouped = f"[1-9][0-9]{{0,2}}(?:[{other}{GROUPING}][0-9]{{3}})+"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    digits = f"(?:(?:[0-9]+|{grouped}{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return f"[-+{MINUS}]?{digits}(?:[eE][-+]?[0-9]+)?"


NUMBER = {mark: _pattern(mark) for mark in MARKS}
EITHER = f"(?:{NUMBER['.']}|{NUMBER[',']})"
WHOLE = f"[-+{MINUS}]?[0-9]+"
INFINITY = "(?i:[-+]?(?:inf|infinity|\u221e))"
_CURRENCY = "[$€£¥₹]"
_UNIT = r"(?:[\pL%°℃$€£¥₹][\pL/²³.]{0,7})"
WITH_UNIT = rf"(?P<before>{_CURRENCY}?) ?(?P<number>{EITHER})[ \x{{a0}}]?(?P<after>{_UNIT}?)"
ADORNED = rf"(?:-?{_CURRENCY}? ?{EITHER}[ \x{{a0}}]?{_UNIT}?|\({_CURRENCY}?{EITHER}\)|{EITHER}-)"
"""A number, perhaps with a unit or an accountant's sign."""
_ONE_NUMBER = re.compile(rf"\s*{EITHER}\s*")


def is_number(cell: str) -> bool:
    return len(cell) < 100 and _ONE_NUMBER.fullmatch(cell) is not None


def shortest(value: float) -> str:
    return repr(value).removesuffix(".0")


def matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def all_match(text: pa.Array, pattern: str) -> bool:
    return not matches(text, pattern).false_count


def is_finite(numbers: pa.Array) -> bool:
    return not pc.is_finite(numbers).false_count


def plainly(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cells as numbers if all are written as a program would; the fast and usual case."""
    try:
        # A cast that fails is slow for each cell that does, so a few cells go first.
        if len(cells) > 1000:
            cells[:20].cast(kind)
        numbers = cells.cast(kind)
    except pa.ArrowInvalid:
        return None
    if kind == pa.int64():
        # Arrow would take 007 for 7 and 0x1F for 31.
        return None if pc.match_substring_regex(cells, "^-?0.").true_count else numbers
    return numbers if is_finite(numbers) else None


def without_marks(text: pa.Array, mark: str) -> pa.Array:
    """Numbers that match `NUMBER[mark]`, respelt as a program would."""
    other = "," if mark == "." else "."
    if pc.match_substring_regex(text, f"[{other}{GROUPING}{MINUS}+]").true_count:
        text = pc.replace_substring_regex(text, f"[{other}{GROUPING}+]", "")
        text = pc.replace_substring(text, MINUS, "-")
    return text if mark == "." else pc.replace_substring(text, ",", ".")


def split_units(text: pa.Array) -> tuple[pa.Array, list[str]]:
    """The cells without their units, and the units. Cells that are no numbers stay whole."""
    parts = pc.extract_regex(text, f"^{WITH_UNIT}$")
    before, number, after = parts.flatten()
    units = pc.binary_join_element_wise(before, after, "").unique().drop_null().to_pylist()
    return pc.coalesce(number, text), [unit for unit in units if unit]
