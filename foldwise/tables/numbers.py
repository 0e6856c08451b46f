"""Numbers as people write them: with either decimal mark, grouped thousands or a unit."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

MARKS = (".", ",")
GROUPING = " '\u2019\u00a0\u2009\u202f"


def _pattern(mark: str) -> str:
    other = "," if mark == "." else "."
    grouped = f"[1-9][0-9]{{0,2}}(?:[{other}{GROUPING}][0-9]{{3}})+"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    digits = f"(?:(?:[0-9]+|{grouped}{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return f"[-+]?{digits}(?:[eE][-+]?[0-9]+)?"


NUMBER = {mark: _pattern(mark) for mark in MARKS}
EITHER = f"(?:{NUMBER['.']}|{NUMBER[',']})"
INFINITY = "(?i:[-+]?(?:inf|infinity|\u221e))"
_ONE_NUMBER = re.compile(rf"\s*{EITHER}\s*")

MINUSES = "\u2212\u2010\u2011\u2012\u2013\uff0d"
# Not NFKC, which would make 102 of 10².
_TO_ASCII: dict[int, str] = {
    **{at: str(unicodedata.decimal(chr(at))) for at in range(128, 2**16) if chr(at).isdecimal()},
    **{at: chr(at - 0xFEE0) for at in range(0xFF01, 0xFF5F)},  # full width
    **dict.fromkeys(map(ord, MINUSES), "-"),
    0x66B: ".",  # Arabic, as is the next
    0x66C: "'",
}
_OTHER_SCRIPT = f"[{''.join(map(chr, _TO_ASCII))}]"
_OTHER_EXPONENT = (
    r"([.,][0-9]*)[dD]([0-9]+)$"  # Fortran's, but 3D6 is a label
    r"|([0-9.])[dD]([-+][0-9]+)$"
    r"|([0-9]) ?[x*\x{d7}\x{b7}] ?10\^([-+]?[0-9]+)$"
)

_CURRENCY = "(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
SERIAL = "[A-Z]{3}0[0-9]+"
"""An id such as CAD007, which is no sum of money."""
_BEFORE = rf"{_CURRENCY}|\[|(?:tensor|array|Decimal|np\.\w+)\("
_AFTER = r"[\pL%°℃$€£¥₹][\pL/²³.]{0,7}|[\])]"
_SPACE = r"[ \x{a0}\x{202f}]?"
_WITH_UNIT = f"(?P<before>{_BEFORE}|){_SPACE}(?P<number>{EITHER}){_SPACE}(?P<after>{_AFTER}|)"
"""A wrapper, as in `tensor(0.5)` or `[0.5]`, counts as a unit."""
_ACCOUNTANTS_SIGNS = (
    (rf"^({_CURRENCY}?) ?\((.+)\)$", r"-\1\2"),
    (r"^(.*[0-9])-$", r"-\1"),
    (rf"^-({_CURRENCY}) ?", r"\1-"),
)


def is_number(cell: str) -> bool:
    return len(cell) < 100 and _ONE_NUMBER.fullmatch(cell.translate(_TO_ASCII)) is not None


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


def in_ascii(text: pa.Array) -> pa.Array:
    """With the digits and signs of other scripts, such as full-width ones, as ASCII has them."""
    if not pc.match_substring_regex(text, _OTHER_SCRIPT).true_count:
        return text
    return pa.array([cell and cell.translate(_TO_ASCII) for cell in text.to_pylist()], text.type)


def in_usual_notation(text: pa.Array) -> pa.Array:
    """In ASCII, and with 1.5D+03 and 1.5x10^3 as 1.5e+03 and 1.5e3."""
    if all_match(text, "[-+0-9.,]*"):
        return text
    return pc.replace_substring_regex(in_ascii(text), _OTHER_EXPONENT, r"\1\3\5e\2\4\6")


def without_marks(text: pa.Array, mark: str) -> pa.Array:
    """Numbers that match `NUMBER[mark]`, respelt as a program would."""
    spare = f"[{',' if mark == '.' else '.'}{GROUPING}+]"
    if pc.match_substring_regex(text, spare).true_count:
        text = pc.replace_substring_regex(text, spare, "")
    return text if mark == "." else pc.replace_substring(text, ",", ".")


def split_units(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The cells as bare numbers, with (12) and 12- as -12, and the unit of each.

    That is empty for a bare number, and null for a word and for 0, which needs none.
    """
    for pattern, usual in _ACCOUNTANTS_SIGNS:
        text = pc.replace_substring_regex(text, pattern, usual)
    before, number, after = pc.extract_regex(text, f"^{_WITH_UNIT}$").flatten()
    units = pc.binary_join_element_wise(before, after, "")
    return pc.coalesce(number, text), pc.if_else(matches(text, "0(?:[.,]0+)?"), None, units)
