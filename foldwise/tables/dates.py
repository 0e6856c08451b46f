"""Dates and times in their usual spellings, as timestamps. Those with a zone become UTC."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.tables.numbers import in_ascii

TIMESTAMP = pa.timestamp("us")
MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02}")
}

_YEAR = r"(?P<year>[12]\d{3})"
_ANY_YEAR = r"(?P<year>[12]\d{3}|\d\d)"
_MONTH = r"(?P<month>\d\d?)"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)"
_NTH = _DAY + r"(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = (
    r"(?:(?:t|,? +| at )(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?[ \x{202f}]?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours_east>\d\d):?(?P<minutes_east>\d\d)?)?)?"
)
UNAMBIGUOUS = (
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_NTH}[- /]?{_NAME}[-, /]*{_ANY_YEAR}",
    rf"{_NAME}[- ]{_NTH}[-, ]+{_ANY_YEAR}",
    rf"{_YEAR}[- /]{_NAME}[- /]{_DAY}",
    rf"{_YEAR}年{_MONTH}月{_DAY}日",
    rf"{_YEAR}[-/](?P<month>\d\d)",
    rf"{_NAME}[- ]{_YEAR}",
    rf"{_MONTH}/{_YEAR}",
)
RESPELLINGS = (
    (r"  +| of ", " "),
    (r"([ap])\.m\.$", r"\1m"),
    (r"( \d\d?) ?([ap]m)$", r"\1:00\2"),
    (r"([-+]\d{4}) [a-z]{3,5}$", r"\1"),
    (r"^(\d{4})\. (\d\d?)\. (\d\d?)\.?", r"\1-\2-\3"),
    (r"^(\d{8}t\d\d)(\d\d)(\d\d)", r"\1:\2:\3"),  # ISO 8601's basic form
    (r"(/\d{4}):", r"\1 "),  # web server logs
    (r"^(.*) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$", r"\1 \3 \2"),  # C's ctime
)
"""Rarer spellings, turned into those above."""
COMPACT = rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)"
# With points, a short year needs a full day and month: 1.2.10 is a version.
BY_ORDER = {
    True: (
        rf"{_DAY}[-/]{_MONTH}[-/]{_ANY_YEAR}",
        rf"{_DAY}\. ?{_MONTH}\. ?{_YEAR}",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    ),
    False: (rf"{_MONTH}[-/]{_DAY}[-/]{_ANY_YEAR}", rf"{_MONTH}\.{_DAY}\.{_YEAR}"),
    None: (),
}
DATE_LIKE = (
    r"(?i:\d{1,4}[-/.年] ?\d\d?[-/.月] ?\d{1,4}(?:[^\d,].*)?"
    r"|\d{4}[-/]\d\d?|\d\d?/\d{4}|\d\d?:\d\d.*|\d{8}t\d{6}.*"
    r"|.*(?:\b|\d)(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-., /]*\d.*)"
)


def to_timestamps(text: pa.Array, day_first: bool | None) -> pa.Array:
    """Null for each cell that is no date. With `day_first` None, 01/02/2024 is none."""
    for kind in (TIMESTAMP, pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            text[:20].cast(kind)
            return text.cast(kind).cast(TIMESTAMP)
    encoded = text.dictionary_encode()
    spellings = pc.ascii_lower(in_ascii(encoded.dictionary))
    for pattern, usual in RESPELLINGS:
        spellings = pc.replace_substring_regex(spellings, pattern, usual)
    moments = np.full(len(spellings), np.datetime64("NaT", "us"))
    for pattern in (*BY_ORDER[day_first], *UNAMBIGUOUS, COMPACT):
        unread = np.flatnonzero(np.isnat(moments))
        if not len(unread):
            break
        parts = pc.extract_regex(spellings.take(unread), f"^{_WEEKDAY}{pattern}{_CLOCK}$")
        if parts.null_count < len(parts):
            moments[unread[np.asarray(parts.is_valid())]] = _moments(parts.drop_null())
    return pa.array(moments, TIMESTAMP, from_pandas=True).take(encoded.indices)


def may_be_year_first(text: pa.Array, day_first: pa.Array) -> bool:
    """Whether cells such as 24/01/31 are all dates, and lie closer, with the year in front."""
    full = pc.replace_substring_regex(text, r"^(\d\d[-/.]\d\d?[-/.]\d\d)\b", r"20\1")
    year_first = to_timestamps(full, None)
    if year_first.null_count > text.null_count:
        return False
    spans = [np.ptp(np.asarray(each.drop_null())) for each in (year_first, day_first)]
    return bool(spans[0] < spans[1])


def _moments(parts: pa.StructArray) -> NDArray[np.datetime64]:
    def whole(name: str, absent: int = 0) -> NDArray[np.int64]:
        if parts.type.get_field_index(name) < 0:
            return np.full(len(parts), absent)
        return np.asarray(pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.int64()))

    def equals(name: str, value: str) -> NDArray[np.bool_]:
        return np.asarray(pc.equal(parts.field(name), value))

    known = pc.index_in(parts.field("month"), pa.array(MONTH_NUMBERS.keys()))
    month = np.asarray(pa.array(MONTH_NUMBERS.values()).take(known).fill_null(0))
    year, day, hour = whole("year"), whole("day", 1), whole("hour")
    minute, second = whole("minute"), whole("second")
    year = year + np.select([year < 69, year < 100], [2000, 1900])  # as POSIX has it
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    twelve_hours = ~equals("half", "")
    valid = (month > 0) & (days.astype("datetime64[M]") == months) & (minute < 60) & (second < 61)
    valid &= hour <= np.where(twelve_hours, 12, 24)
    hour = np.where(twelve_hours, hour % 12 + 12 * equals("half", "pm"), hour)
    east = (60 * whole("hours_east") + whole("minutes_east")) * np.where(equals("sign", "-"), -1, 1)
    fraction = pc.utf8_slice_codeunits(pc.utf8_rpad(parts.field("fraction"), 6, "0"), 0, 6)
    micros = ((60 * hour + minute - east) * 60 + second) * 10**6
    micros += np.asarray(fraction.cast(pa.int64()))
    return np.where(valid, days + micros.astype("timedelta64[us]"), np.datetime64("NaT", "us"))
