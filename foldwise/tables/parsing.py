"""Read the rows of a text table, and refuse those that do not fit it.

Arrow parses each block of lines that is regular, at speed. Any other block goes through Python's
parser, which copes with spaces around quotes and knows the line of each fault. DuckDB's parser
could stand in for Arrow's only: it counts a cell of two lines as one line, keeps the quotes of
`1,  "a"`, and refuses a line of spaces.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldwise.contracts.problems import Invalid, TooLarge
from foldwise.tables.dialects import Dialect, Record
from foldwise.tables.source import Batch, Row, batch_bytes, batched, shown
from foldwise.tables.text import lines_of

RULE = re.compile(r"[+|: ]*[-=]{3}[-=+|:\s]*|```\w*\s*")
"""A line drawn across the table, or the fence of a Markdown block."""


def check_quotes(record: Record, dialect: Dialect) -> None:
    if dialect.misquoted(record):
        raise Invalid(
            "/file",
            f"Line {record.line} has a quote that is never closed, or is not doubled inside a "
            f"cell: {shown(record.written)}. The file may be cut off. Correct the line, or set "
            "`quote` to none if quotes are ordinary text here.",
        )


@dataclass
class Rows:
    """One pass over the rows below the header."""

    dialect: Dialect
    named: int
    """The cells that every row must have. Up to `width`, more may follow under no name."""
    width: int
    last_is_filled: bool
    """If so, empty cells past `width` are no sign that a delimiter has pushed the others along."""
    dropped: frozenset[int]
    line: int
    """The next to be read."""
    spare_lines: int
    overlong: Record | None = None
    """The first row with empty cells past `width`."""
    overlong_rows: int = 0

    def batches(self, text: TextIO) -> Iterator[Batch]:
        for _ in islice(lines_of(text), self.line - 1):
            pass
        while block := self._block(text):
            count = block.count("\n") + (not block.endswith("\n"))
            if block.isspace():
                self.line += count
            elif batch := self._regular(block, count):
                self.line += count
                yield batch
            else:
                lines = chain(io.StringIO(block), lines_of(text))
                yield from batched(self._rows(lines, self.line + count), self.width)
        # Spreadsheets pad whole stretches of rows. A few such rows are faults.
        few = self.overlong_rows <= max(2, self.line // 50)
        if self.overlong and few and self.width == self.named:
            raise self._ragged(self.overlong)

    def _block(self, text: TextIO) -> str:
        """Whole lines, ending outside quotes if that is within reach."""
        pieces = [text.read(batch_bytes(self.width))]
        quote = self.dialect.quote or "\0"
        quotes = pieces[0].count(quote)
        for line in islice(lines_of(text), 20):
            pieces.append(line)
            quotes += line.count(quote)
            if quotes % 2 == 0:
                break
        return "".join(pieces)

    def _regular(self, block: str, count: int) -> Batch | None:
        delimiter, quote = self.dialect.delimiter, self.dialect.quote
        # Arrow would make a full row of each empty line.
        if self.dialect.split or not delimiter.isascii() or count * self.width > 2 * len(block):
            return None
        content = block.encode() if block.endswith("\n") else block.encode() + b"\n"
        if quote and quote in block and not _strictly_quoted(content, delimiter, quote):
            return None
        try:
            table = _parse(content, self.width, delimiter, quote)
        except pa.ArrowInvalid:
            return None
        columns = [column.chunk(0) for column in table.combine_chunks().columns]
        lines = np.arange(self.line, self.line + table.num_rows)
        if table.num_rows != count:
            breaks = sum(pc.count_substring(each, "\n").fill_null(0).to_numpy() for each in columns)
            lines += np.cumsum(breaks) - breaks
        return Batch(columns, lines)

    def _rows(self, lines: Iterator[str], end: int) -> Iterator[Row]:
        """The rows that start before line `end`. The last may run past it."""
        for record in self.dialect.records(lines, self.line):
            empty = not "".join(record.cells).strip() or RULE.fullmatch(record.written)
            if record.line not in self.dropped and not empty:
                yield self._checked(record)
            else:
                if record.next_line > record.line + 1:
                    # An open quote would take the rows below with it.
                    check_quotes(record, self.dialect)
                self._count_empty_line()
            self.line = record.next_line
            if self.line >= end:
                return

    def _count_empty_line(self) -> None:
        self.spare_lines -= 1
        if self.spare_lines < 0:
            raise TooLarge("/file", "The file has more empty lines than max_rows. Remove them.")

    def _checked(self, record: Record) -> Row:
        check_quotes(record, self.dialect)
        count = len(record.cells)
        if count > self.width and self.last_is_filled and not any(record.cells[self.named :]):
            self.overlong = self.overlong or record
            self.overlong_rows += 1
        elif not self.named <= count <= self.width:
            raise self._ragged(record)
        return Row(record.line, record.cells[: self.width] + [""] * (self.width - count))

    def _ragged(self, record: Record) -> Invalid:
        count = len(record.cells)
        cause = "be cut off or be a note" if count < self.named else "hold an unquoted delimiter"
        return Invalid(
            "/file",
            f"Line {record.line} has {count} cell{'s' * (count != 1)} where the table has "
            f"{self.named} column{'s' * (self.named != 1)}: {shown(record.written.strip())}. "
            f"It may {cause}. Correct it or list it in `drop_lines`; if the table itself was "
            "misread, set `delimiter` or `skip_rows`.",
        )


def _strictly_quoted(content: bytes, delimiter: str, quote: str) -> bool:
    ends = rf"\x{ord(delimiter):02x}\n"
    cell = f"(?:{quote}(?:[^{quote}]|{quote}{quote})*{quote}|[^{quote}{ends}]*)"
    whole = pa.array([content], pa.binary())
    return bool(pc.match_substring_regex(whole, rf"\A(?:{cell}[{ends}])*\z").true_count)


def _parse(content: bytes, width: int, delimiter: str, quote: str | None) -> pa.Table:
    names = [str(at) for at in range(width)]
    return pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(content) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            quote_char=quote or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
