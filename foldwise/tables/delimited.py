"""CSV and its relatives: decide from the first lines how the rest is to be read."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from foldwise.contracts.datasets import ReadAs, ReadOptions
from foldwise.contracts.findings import info
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid
from foldwise.tables.dialects import WHITESPACE, Dialect, usual_width
from foldwise.tables.layout import SAMPLE_ROWS, Layout, find_layout
from foldwise.tables.parsing import RULE, Rows, check_quotes
from foldwise.tables.sniffing import find_dialect
from foldwise.tables.source import Batch, Row, Source, check_shape
from foldwise.tables.text import encoding_of, lines_of, open_text, undecodable

COMMENT = re.compile(r"[#%][#%\s]|[\s,;|]*$")


def delimited_source(path: Path, options: ReadOptions, limits: Limits) -> Source:
    skipped = _long_preamble(path, options) if options.skip_rows is None else options.skip_rows
    most_lines = limits.max_rows + 10_000

    def all_lines() -> Iterator[str]:
        with open_text(path, options) as text:
            for line in islice(lines_of(text), skipped, skipped + most_lines):
                yield "\n" if RULE.fullmatch(line) else line

    sample = _sample(all_lines(), options)
    dialect = find_dialect(sample, options, all_lines)
    records = {record.line: record for record in dialect.records(sample, skipped + 1)}
    rows = [Row(line, record.cells) for line, record in records.items()]
    check_shape(0, max(len(row.cells) for row in rows), limits)
    prose = {line for line, record in records.items() if dialect.is_prose(record)}
    layout = find_layout(rows, options, "line", prose)
    top = records[layout.line]
    check_quotes(top, dialect)
    later = [each for each in records.values() if each.line > top.line and any(each.cells)]
    below = [each.cells for each in later]
    header = _padded_header(layout, below, dialect)
    named = max((at for at, name in enumerate(header, 1) if name), default=layout.width)
    body = Rows(
        dialect,
        named,
        width=len(header),
        last_is_filled=all("".join(cells[named - 1 : named]).strip() for cells in below),
        dropped=frozenset(options.drop_lines or ()),
        line=(later[0].line if later else top.next_line) if layout.header else top.line,
        spare_lines=most_lines,
    )

    def batches() -> Iterator[Batch]:
        with open_text(path, options) as text:
            yield from replace(body).batches(text)

    read_as = ReadAs(
        format={"\t": "tsv", WHITESPACE: WHITESPACE}.get(dialect.delimiter, "csv"),
        header=layout.header is not None,
        delimiter=dialect.delimiter,
        encoding=encoding_of(options),
        skip_rows=top.line - 1,
    )
    quotes = info("single_quotes", "Single quotes were taken to enclose cells. See `quote`.")
    findings = [*layout.findings, *[quotes] * (dialect.quote == "'" and not options.quote)]
    return Source(header, batches, read_as, typed_by_hand=True, findings=findings)


def _long_preamble(path: Path, options: ReadOptions) -> int:
    """How many comments and empty lines to keep out of the sample, so that it reaches the table."""
    with open_text(path, options) as text:
        lines = enumerate(islice(lines_of(text), 10_000))
        count = next((at for at, line in lines if not COMMENT.match(line)), 0)
    return max(count - 2, 0) if count > 10 else 0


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
