"""A table as its format gives it: named columns of cells, a bounded batch at a time."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foldwise.contracts.datasets import ColumnType, ReadAs
from foldwise.contracts.findings import Finding
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid, TooLarge

Lines = NDArray[np.int64]
LONGEST_NAME = 500


class Row(NamedTuple):
    line: int
    cells: Sequence[str | None]


@dataclass(frozen=True)
class Batch:
    columns: list[pa.Array]
    """Text as written, or int64, float64 or timestamp where the format has types."""
    lines: Lines
    """Where each row stands in the file, from 1."""

    def keep(self, wanted: NDArray[np.bool_]) -> "Batch":
        if wanted.all():
            return self
        mask = pa.array(wanted)
        return Batch([column.filter(mask) for column in self.columns], self.lines[wanted])


@dataclass(frozen=True)
class Source:
    header: Sequence[str]
    """As written; empty for a column without a name."""
    batches: Callable[[], Iterator[Batch]]
    """Starts from the top each time it is called."""
    read_as: ReadAs
    unit: str = "line"
    """What the file's owner calls a row's place."""
    typed_by_hand: bool = False
    """Whether empty rows, repeated headers and totals are to be expected."""
    types: dict[str, ColumnType] = field(default_factory=dict)
    """What the file itself declares."""
    findings: Sequence[Finding] = ()

    @property
    def inline(self) -> bool:
        return self.read_as.format == "inline"

    @property
    def pointer(self) -> str:
        return "/data" if self.inline else "/file"


def column_names(source: Source) -> list[str]:
    positions: dict[str, int] = {}
    for position, written in enumerate(source.header, 1):
        # A request spells its inline columns its own way, and must find them again.
        name = (written if source.inline else composed(written)).strip() or f"column{position}"
        if len(name) > LONGEST_NAME or "\0" in name:
            raise Invalid(
                source.pointer,
                f"The name of column {position}, {shown(name)}, has over {LONGEST_NAME} "
                "characters or a NUL. Rename it.",
            )
        if name in positions:
            raise Invalid(
                source.pointer,
                f"Columns {positions[name]} and {position} are both named {shown(name)}. Give each "
                "its own name"
                + (
                    f", or set `header` to false if {source.unit} {source.read_as.skip_rows + 1} "
                    "is data, or `skip_rows` if the names stand lower."
                    if source.typed_by_hand
                    else "."
                ),
            )
        positions[name] = position
    return list(positions)


def composed(text: str) -> str:
    """No-break spaces, byte-order marks and accents stored apart must not make a new word."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\ufeff", "")


def batch_bytes(width: int) -> int:
    """Wide tables get larger batches, since each column of each batch has a fixed cost."""
    return min(max(8 * 2**20, width * 2**14), 64 * 2**20)


def batched(rows: Iterable[Row], width: int) -> Iterator[Batch]:
    """Turn rows of `width` cells into columns."""
    held: list[Row] = []
    size, most = 0, batch_bytes(width)
    for row in rows:
        held.append(row)
        size += 16 * width + sum(map(len, filter(None, row.cells)))
        if size >= most:
            yield _transposed(held)
            held, size = [], 0
    if held:
        yield _transposed(held)


def _transposed(rows: list[Row]) -> Batch:
    columns = zip(*(row.cells for row in rows), strict=True)
    lines = np.array([row.line for row in rows], dtype=np.int64)
    return Batch([pa.array(cells, pa.string()) for cells in columns], lines)


def check_shape(rows: int, columns: int, limits: Limits, pointer: str = "/file") -> None:
    if columns > limits.max_columns:
        raise TooLarge(
            pointer,
            f"The table has at least {columns:,} columns; the limit is {limits.max_columns:,} "
            "(max_columns). Leave some out.",
        )
    if rows > limits.max_rows:
        raise TooLarge(
            pointer,
            f"The table has at least {rows:,} rows; the limit is {limits.max_rows:,} "
            "(max_rows). Send a sample.",
        )
    check_unpacked(8 * rows * columns, limits.max_unpacked_bytes, pointer)


def check_unpacked(size: int, most: int, pointer: str = "/file") -> None:
    if size > most:
        raise TooLarge(
            pointer,
            f"Unpacked, the table takes at least {size:,} bytes; the limit is {most:,} "
            "(set by max_unpacked_bytes). Send fewer rows or columns.",
        )


def shown(text: str) -> str:
    """Someone's text, fit to stand in a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
