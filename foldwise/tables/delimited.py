"""CSV and its relatives.

Arrow parses each block of lines that is regular, at speed. Any other block goes through Python's
parser, which copes with spaces around quotes and knows the line of each fault.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldwise.contracts.datasets import ReadAs, ReadOptions
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid, TooLarge
from foldwise.tables.dialects import WHITESPACE, Dialect, Record, usual_width
from foldwise.tables.layout import SAMPLE_ROWS, Layout, find_layout
from foldwise.tables.sniffing import find_dialect
from foldwise.tables.source import Batch, Row, Source, batch_bytes, batched, check_shape, shown
from foldwise.tables.text import encoding_of, lines_of, open_text, undecodable


def delimited_source(path: Path, options: ReadOptions, limits: Limits) -> Source:
    skipped = options.skip_rows or 0
    most_lines = limits.max_rows + 10_000

    def all_lines() -> Iterator[str]:
        with open_text(path, options) as text:
            yield from islice(lines_of(text), skipped, skipped + most_lines)

    sample = _sample(all_lines(), options)
    dialect = find_dialect(sample, options, all_lines)
    records = {record.line: record for record in dialect.records(sample, skipped + 1)}
    rows = [Row(line, record.cells) for line, record in records.items()]
    check_shape(0, max(len(row.cells) for row in rows), limits)
    layout = find_layout(rows, options, "line")
    top = records[layout.line]
    _check_quotes(top, dialect)
    below = [each.cells for each in records.values() if each.line > top.line and any(each.cells)]
    header = _padded_header(layout, below, dialect)
    start = top.next_line if layout.header else top.line
    named = max((at for at, name in enumerate(header, 1) if name), default=layout.width)
    dropped = frozenset(options.drop_lines or ())

    def batches() -> Iterator[Batch]:
        with open_text(path, options) as text:
            body = _Body(dialect, named, len(header), dropped, start, most_lines)
            yield from body.batches(text)

    read_as = ReadAs(
        format={"\t": "tsv", WHITESPACE: WHITESPACE}.get(dialect.delimiter, "csv"),
        header=layout.header is not None,
        delimiter=dialect.delimiter,
        encoding=encoding_of(options),
        skip_rows=top.line - 1,
    )
    return Source(header, batches, read_as, typed_by_hand=True, findings=layout.findings)


def _sample(lines: Iterator[str], options: ReadOptions) -> list[str]:
    sample: list[str] = []
    length = long_lines = 0
    for line in islice(lines, SAMPLE_ROWS):
        sample.append(line)
        length += len(line)
        long_lines += len(line) > 2**12
        if length > 2**18 and long_lines >= 6:
            break
    if not sample:
        raise Invalid("/file", "The file has no rows, or `skip_rows` passes over all of them.")
    if 10 * sum(line.count("\0") for line in sample) > length:
        raise undecodable(options)
    return sample


def _padded_header(layout: Layout, below: list[list[str]], dialect: Dialect) -> list[str]:
    header = layout.header or [""] * layout.width
    extra = usual_width(below) - len(header)
    if extra > 0 and not any("".join(cells[len(header) :]).strip() for cells in below):
        return header + [""] * extra
    # R and pandas print each row's own name first, under no heading.
    row_names = len({cells[0] for cells in below}) == len(below)
    if extra == 1 and layout.header and dialect.delimiter == WHITESPACE and row_names:
        return ["", *header]
    return header


def _check_quotes(record: Record, dialect: Dialect) -> None:
    if dialect.misquoted(record):
        raise Invalid(
            "/file",
            f"Line {record.line} has a quote that is never closed, or is not doubled inside a "
            f"cell: {shown(record.written)}. The file may be cut off. Correct the line, or set "
            "`quote` to none if quotes are ordinary text here.",
        )


@dataclass
class _Body:
    """One pass over the rows below the header."""

    dialect: Dialect
    named: int
    """The cells that every row must have. Up to `width`, more may follow under no name."""
    width: int
    dropped: frozenset[int]
    line: int
    """The next to be read."""
    spare_lines: int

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
            if record.line not in self.dropped and "".join(record.cells).strip():
                yield self._checked(record)
            else:
                self._count_empty_line()
            self.line = record.next_line
            if self.line >= end:
                return

    def _count_empty_line(self) -> None:
        self.spare_lines -= 1
        if self.spare_lines < 0:
            raise TooLarge("/file", "The file has more empty lines than max_rows. Remove them.")

    def _checked(self, record: Record) -> Row:
        _check_quotes(record, self.dialect)
        count = len(record.cells)
        if self.named <= count <= self.width:
            return Row(record.line, record.cells + [""] * (self.width - count))
        cause = "be cut off or be a note" if count < self.named else "hold an unquoted delimiter"
        raise Invalid(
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
