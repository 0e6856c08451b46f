"""The spellings of a missing value."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

USUAL_GAPS = (
    *("NA", "N/A", "n/a", "N/a", "N.A.", "n.a.", "#N/A", "#n/a", "#NA", "<NA>"),
    *("NaN", "nan", "Nan", "NAN", "-nan", "NaT"),
    *("null", "NULL", "Null", "\\N", "?"),
)
"""Not `None` or `-`, which are as often an answer or a zero."""
PADDING = "\0" + "".join(char for char in map(chr, range(0x3001)) if char.isspace())
"""Fixed-width exports fill cells with NULs."""


@dataclass(frozen=True)
class Gaps:
    spellings: pa.Array
    usual: bool
    """If so, none of them reads as a finite number, and plain numbers need no cleaning."""
    found: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, spellings: Iterable[str] | None) -> "Gaps":
        listed = USUAL_GAPS if spellings is None else [each.strip() for each in spellings]
        return cls(pa.array(["", *listed], pa.string()), set(listed) <= set(USUAL_GAPS))

    def clean(self, cells: pa.Array) -> pa.Array:
        """Text without the spaces around it, and with nulls for gaps."""
        text = pc.utf8_trim(cells.cast(pa.string()), PADDING)
        if pc.starts_with(text, '="').true_count:
            # Exports write ="007" so that Excel keeps the zeros.
            text = pc.replace_substring_regex(text, '^="([^"]*)"$', r"\1")
        absent = pc.is_in(text, self.spellings)
        if not absent.true_count:
            return text
        self.found.update(text.filter(absent).unique().to_pylist())
        return pc.if_else(absent, pa.scalar(None, pa.string()), text)
