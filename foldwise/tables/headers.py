"""Tell a row of names from a row of data, by the rows that follow it."""

import re
from dataclasses import dataclass
from itertools import pairwise

from foldwise.tables.dialects import usual_width
from foldwise.tables.numbers import MINUSES

VALUE = re.compile(
    rf"[-+{MINUSES}\uff0b($€£]*[.,]?\d|[a-z]{{3,9}}\.? \d\d?, \d{{4}}|[-+]?inf$", re.IGNORECASE
)
"""How a number or a date starts, and a name seldom does."""
EARLIEST_YEAR = 1900

Cells = list[str]


@dataclass(frozen=True)
class Body:
    """The lower rows of the sample, which are surely data, to compare the upper ones with."""

    sample: list[Cells]
    rows: list[Cells]
    width: int
    gaps: set[str]
    columns: dict[int, Cells]
    """The cells that hold something, of the first and last columns."""
    valued: list[int]
    """Which of those columns hold numbers or dates."""

    @classmethod
    def of(cls, rows: list[Cells], gaps: set[str]) -> "Body":
        width = usual_width(rows)
        lower = [row for row in rows[max(1, len(rows) // 2) :][-30:] if len(row) == width]
        ends = sorted({*range(width)[:40], *range(width)[-40:]})
        columns = {at: [row[at] for row in lower if row[at] not in gaps] for at in ends}
        valued = [
            at
            for at, cells in columns.items()
            if 2 * sum(bool(VALUE.match(cell)) for cell in cells) > len(cells)
        ]
        return cls(rows, lower, width, gaps, columns, valued)

    def over_values(self, row: Cells) -> tuple[dict[int, str], int]:
        """The values of this row that stand in columns of values, and how many words do."""
        cells = {at: row[at] for at in self.valued if at < len(row) and row[at] not in self.gaps}
        values = {at: cell for at, cell in cells.items() if VALUE.match(cell)}
        return values, len(cells) - len(values)

    def is_all_names(self, row: Cells) -> bool:
        """Whether it has a word in every column, even those of values or of a few levels."""
        if len(row) != self.width or "" in row:
            return False
        if self.valued:
            return self.over_values(row)[1] == len(self.valued)
        new = self._new_levels(row)
        return len(new) > 1 and all(new)

    def is_header(self, row: Cells) -> bool | None:
        """None if it could be either."""
        values, words = self.over_values(row)
        if words > len(values):
            return True
        if not values:
            return self._is_header_over_text(row)
        unlike = all(self._is_unlike(at, cell) for at, cell in values.items())
        if len(row) > 1 and row == [str(at) for at in range(len(row))]:
            return self._is_numbering(row)
        if words:
            measured = len(values) < 3 and any("." in cell for cell in values.values())
            return True if (unlike and not measured) or _are_evenly_spaced(values) else None
        return unlike and self._are_names(values, row)

    def _is_header_over_text(self, row: Cells) -> bool | None:
        others = [other for other in self.rows if other != row]
        shared = [at for at in self.columns if at < len(row) and row[at]]
        again = sum(any(other[at] == row[at] for other in others) for at in shared)
        if not again:
            return True
        return False if 2 * again > len(shared) else None

    def _is_numbering(self, row: Cells) -> bool | None:
        """Whether 0, 1, 2... are the names that pandas gives to columns without any."""
        if len(row) > 3 or any(
            self._is_unlike(at, row[at]) for at in self.columns if at < len(row)
        ):
            return True
        return None if len(row) == 3 else False

    def _are_names(self, values: dict[int, str], row: Cells) -> bool | None:
        """For values that are unlike all below them: years, wavelengths, dates or `1st`."""
        cells = list(values.values())
        if len(self.rows) < 2 or any(re.search("[a-z]{2}", cell) for cell in cells):
            return len(self.rows) > 0 and all(re.search("[a-z]{2}", cell) for cell in cells)
        if _are_evenly_spaced(values) and int(cells[0]) > EARLIEST_YEAR:
            return True
        rising = cells == sorted(cells, key=lambda cell: (len(cell.partition(".")[0]), cell))
        if len(cells) < 3 or len(self.rows) < 5 or not rising:
            return False
        return True if any(self._new_levels(row)) else None

    def _new_levels(self, row: Cells) -> list[bool]:
        """For each text column whose cells repeat: whether no other row has this one's."""
        texts = [at for at in self.columns if at not in self.valued and at < len(row)]
        repeating = [at for at in texts if 2 * len(set(self.columns[at])) <= len(self.columns[at])]
        others = [other for other in self.sample if other is not row and len(other) == len(row)]
        return [all(other[at] != row[at] for other in others) for at in repeating]

    def _is_unlike(self, at: int, cell: str) -> bool:
        return _shape(cell) not in map(_shape, self.columns[at])


def _are_evenly_spaced(values: dict[int, str]) -> bool:
    if not all(re.fullmatch("[0-9]{1,9}", cell) for cell in values.values()):
        return False
    counted = pairwise((at, int(cell)) for at, cell in values.items())
    steps = {(late - early) / (end - start) for (start, early), (end, late) in counted}
    return len(steps) == 1 and min(steps) > 0


def _shape(cell: str) -> str:
    """What is left of a cell but for which letters and digits it has, and how many decimals."""
    return re.sub(r"\d", "0", re.sub(r"[^\W\d]+", "a", re.sub(r"^-|(?<=[.,]\d)\d+", "", cell[:50])))
