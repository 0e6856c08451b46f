"""Rows that sum up other rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.contracts.problems import Invalid

TOTAL_LABEL = (
    r"(?i:(?:grand |sub-? ?)?totals?(?:[ :(].*)?|sum|average|mean|all|overall"
    r"|summe|gesamt|totale?|totaal|合计|合計|итого):?"
)
MOST_SUSPECTS = 100


@dataclass
class Totals:
    """Watches for rows whose numbers are the sums of other rows.

    The suspects are the last row and those labelled as totals. A label alone proves nothing, since
    `total` can be a level like any other.
    """

    labelled: dict[int, int] = field(default_factory=dict)
    """The line of each labelled row, by its index."""
    rows: int = 0
    last_line: int = 0
    sums: dict[int, list[bool]] = field(default_factory=dict)
    """For each suspect and each number that it has: whether that is a sum."""

    def note_rows(self, columns: Sequence[pa.Array], lines: NDArray[np.int64]) -> None:
        for column in [column for column in columns if column.type == pa.string()][:2]:
            labels = pc.match_substring_regex(column, f"^{TOTAL_LABEL}$")
            for at in pc.indices_nonzero(labels)[: MOST_SUSPECTS - len(self.labelled)].to_pylist():
                self.labelled[self.rows + at] = int(lines[at])
        self.rows += len(lines)
        self.last_line = int(lines[-1])

    def note_numbers(self, values: NDArray[np.float64]) -> None:
        """`values` is a whole column, with NaN for gaps."""
        if 0 in self.labelled and np.count_nonzero(values[1:] > 0) > 2:
            self.sums.setdefault(0, []).append(_is_close(values[0], float(np.nansum(values[1:]))))
        start, before = 0, 0.0
        for row in sorted({*self.labelled, self.rows - 1}):
            section = values[start:row]
            subtotal = float(np.nansum(section))
            before += subtotal
            # One or two addends can equal a row by chance.
            if values[row] and not np.isnan(values[row]) and row > 2:
                whole = _is_close(values[row], before) and np.count_nonzero(values[:row]) > 2
                part = _is_close(values[row], subtotal) and np.count_nonzero(section) > 1
                self.sums.setdefault(row, []).append(bool(whole or part))
            start = row + 1

    def refuse(self, unit: str) -> None:
        lines = [
            self.labelled.get(row, self.last_line)
            for row in sorted({*self.labelled, self.rows - 1})
            if self._is_total(row)
        ]
        if lines:
            raise Invalid(
                "/file",
                f"{unit.capitalize()} {lines[0]} is a totals row: it sums up other rows. "
                f"Remove it, or set `drop_lines` to {lines}. If it is data, set `keep_totals`.",
            )

    def _is_total(self, row: int) -> bool:
        sums = self.sums.get(row, [])
        if row not in self.labelled:
            return sum(sums) >= (2 if self.rows > 10 else 4) and 2 * sum(sums) > len(sums)
        found = [any(each) for at, each in self.sums.items() if at in self.labelled]
        if min(self.labelled) == self.rows - len(self.labelled) > 2:  # all at the foot
            return len(self.labelled) == 1 or (any(found) and len(self.labelled) <= 3)
        return any(sums) and 2 * sum(found) > len(found)


def _is_close(written: float, total: float) -> bool:
    return abs(written - total) <= 1e-4 * abs(total)
