"""Describe a stored table: its columns, its first rows and how it was read."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from foldwise.contracts.base import Scalar
from foldwise.contracts.datasets import Column, ColumnType, Profile, ReadAs, ReadOptions
from foldwise.contracts.findings import Finding, info, warning
from foldwise.tables.dates import TIMESTAMP
from foldwise.tables.evidence import Evidence
from foldwise.tables.numbers import shortest
from foldwise.tables.readings import REAL, TEXT, WHOLE, Reading
from foldwise.tables.source import Batch, Source, shown
from foldwise.tables.strays import check_other_headers
from foldwise.tables.totals import Totals

TYPES: dict[pa.DataType, ColumnType] = {
    WHOLE: "number",
    REAL: "number",
    TEXT: "text",
    TIMESTAMP: "datetime",
}
FEW_VALUES = 50
PREVIEW_ROWS = 10
PREVIEW_CELLS = 10_000
PREVIEW_CHARACTERS = 200
FINDINGS_OF_A_KIND = 10
TOTALLED_COLUMNS = 50


class Tally:
    """What is noted while the batches are written."""

    def __init__(
        self, source: Source, kept: list[int], evidence: list[Evidence], readings: list[Reading]
    ) -> None:
        self.source = source
        self.kept = kept
        self.evidence = [evidence[at] for at in kept]
        self.readings = [readings[at] for at in kept]
        self.schema = pa.schema([(evidence[at].name, readings[at].type) for at in kept])
        self.rows = 0
        self.first: pa.RecordBatch | None = None
        self.last_row: pa.RecordBatch | None = None
        self.totals = Totals()
        self.findings: list[Finding] = []
        self.levels: dict[int, set[str]] = {
            at: set()
            for at, reading in enumerate(self.readings)
            if self.evidence[at].cells.type == TEXT
            and reading.type != TIMESTAMP
            and reading.mark != ","
        }
        """Each column's texts, or its numbers as written, for as long as they are few."""

    def add(self, batch: Batch, table: pa.RecordBatch) -> None:
        self.rows += len(table)
        if self.first is None:
            self.first = table
        self.last_row = table.slice(len(table) - 1)
        if self.source.typed_by_hand:
            self.totals.note_rows(table.columns, batch.lines)
            self.findings += check_other_headers(table.columns, batch.lines, self.evidence)
        for at, seen in list(self.levels.items()):
            cells = table[at] if self.readings[at].type == TEXT else batch.columns[self.kept[at]]
            if len(cells[: 2 * FEW_VALUES].unique()) <= FEW_VALUES + 1:
                seen.update(cells.unique()[: FEW_VALUES + 2].drop_null().to_pylist())
                if len(seen) <= FEW_VALUES:
                    continue
            del self.levels[at]

    def profile(self, stored: Path, options: ReadOptions) -> Profile:
        watch_totals = self.source.typed_by_hand and not options.keep_totals
        columns = [
            self._column(at, pieces, watch_totals and at < TOTALLED_COLUMNS)
            for at, pieces in enumerate(self._stored_columns(stored))
        ]
        if watch_totals:
            self.totals.refuse(self.source.unit)
        return Profile(
            rows=self.rows,
            columns=columns,
            read_as=self._read_as(options),
            findings=[*self.source.findings, *_capped(self._findings(columns, options))],
            preview=_preview(self.first),
        )

    def _stored_columns(self, stored: Path) -> Iterator[Iterable[pa.Array]]:
        assert self.first is not None
        if len(self.first) == self.rows:
            yield from ([column] for column in self.first.columns)
            return
        with pq.ParquetFile(stored) as file:
            for at in range(len(self.kept)):
                yield (
                    file.reader.read_row_group(group, [at], use_threads=False)[0].combine_chunks()
                    for group in range(file.num_row_groups)
                )

    def _column(self, at: int, pieces: Iterable[pa.Array], watch_totals: bool) -> Column:
        reading = self.readings[at]
        missing, keys, numbers = 0, [], []
        for piece in pieces:
            missing += piece.null_count
            keys.append(_keys(piece))
            if watch_totals and reading.type in (WHOLE, REAL):
                numbers.append(piece.to_numpy(zero_copy_only=False))
        if numbers:
            self.totals.note_numbers(np.concatenate(numbers, dtype=np.float64))
        return Column(
            name=self.evidence[at].name,
            type=TYPES[reading.type],
            missing=missing,
            distinct=_count_distinct(np.concatenate(keys)),
            spellings={} if reading.type == TEXT else _spellings(self.levels.get(at, ())),
            unordered=reading.unordered,
        )

    def _read_as(self, options: ReadOptions) -> ReadAs:
        orders = {reading.day_first for reading in self.readings} - {None}
        comma = any(reading.mark == "," for reading in self.readings)
        found = set[str]().union(*(column.gaps.found for column in self.evidence))
        decisions = {
            "decimal": "," if comma else options.decimal or ".",
            "day_first": orders.pop() if len(orders) == 1 else None,
            "drop_lines": sorted(options.drop_lines or ()),
            "missing": sorted(found - {""}),
        }
        return self.source.read_as.model_copy(update=decisions)

    def _shape_findings(self, options: ReadOptions) -> Iterator[Finding]:
        assert self.last_row is not None
        first, *others = self.last_row.columns
        if not others and not options.delimiter:
            fix = "set `delimiter`" if self.source.read_as.delimiter else "split the sheet's cells"
            yield warning("one_column", f"One column was found. If there are more, {fix}.")
        if len(others) > 1 and first.type == TEXT and all(each.null_count for each in others):
            unit, line = self.source.unit, self.totals.last_line
            yield warning(
                "possible_note",
                f"The last {unit} holds only {shown(str(first[0]))}. If that is a note and no row "
                f"of data, set `drop_lines` to [{line}].",
            )

    def _findings(self, columns: list[Column], options: ReadOptions) -> Iterator[Finding]:
        yield from self.findings
        if self.source.typed_by_hand:
            yield from self._shape_findings(options)
        for at, (column, reading) in enumerate(zip(columns, self.readings, strict=True)):
            if reading.finding:
                yield reading.finding
            if reading.type == TEXT:
                yield from _similar_levels(column.name, self.levels.get(at, ()))
            if reading.empty:
                yield info("empty_column", f"Column {shown(column.name)} has no values.")
            if self.source.read_as.header and not self.source.header[self.kept[at]]:
                yield warning(
                    "unnamed_column",
                    f"A column has values but no name, and is called {column.name} after its "
                    "place. If it holds row numbers or notes, list it in a job's `exclude`.",
                )


def _keys(values: pa.Array) -> NDArray[Any]:
    """Numbers that are equal where the values are. Text is hashed, to take 8 bytes a value."""
    present = values.drop_null() if values.null_count else values
    if values.type == TEXT:
        return np.fromiter(map(hash, present.unique().to_pylist()), np.int64)
    return np.asarray(present.view(WHOLE) if values.type == TIMESTAMP else present)


def _count_distinct(keys: NDArray[Any]) -> int:
    keys.sort()
    return int(np.count_nonzero(keys[1:] != keys[:-1])) + bool(len(keys))


def _spellings(written: Iterable[str]) -> dict[str, float]:
    """One for each value that is never written the shortest way."""
    values = {}
    for cell in sorted({cell.strip() for cell in written}):
        with suppress(ValueError):
            values[cell] = float(cell)
    longer = {value: cell for cell, value in values.items() if shortest(value) not in values}
    return {cell: value for value, cell in longer.items() if abs(value) < 2**53}


def _similar_levels(name: str, levels: Iterable[str]) -> Iterator[Finding]:
    """They stay apart, since `aa` and `Aa` can be two genotypes."""
    seen: dict[str, str] = {}
    for level in sorted(levels):
        folded = " ".join(unicodedata.normalize("NFKC", level).casefold().rstrip(".").split())
        if (other := seen.setdefault(folded, level)) != level:
            yield warning(
                "similar_levels",
                f"Column {shown(name)} has both {shown(other)} and {shown(level)}, which count as "
                "different values. If they mean the same, spell them one way.",
            )
            return


def _capped(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A table of thousands of columns may have the same thing to say of each."""
    counts: Counter[str] = Counter()
    for finding in findings:
        counts[finding.code] += 1
        if counts[finding.code] <= FINDINGS_OF_A_KIND:
            yield finding
    for code, count in counts.items():
        if count > FINDINGS_OF_A_KIND:
            yield info(
                code, f"{count - FINDINGS_OF_A_KIND:,} more findings of this kind are left out."
            )


def _preview(table: pa.RecordBatch) -> list[list[Scalar | None]]:
    rows = min(PREVIEW_ROWS, max(2, PREVIEW_CELLS // table.num_columns))
    columns = [_previewed(column) for column in table.slice(0, rows).columns]
    return [list(row) for row in zip(*columns, strict=True)]


def _previewed(values: pa.Array) -> list[Scalar | None]:
    if values.type == TIMESTAMP:
        moments = values.cast(TEXT).to_pylist()
        return [each and each.removesuffix(".000000").removesuffix(" 00:00:00") for each in moments]
    if values.type == TEXT:
        return [each and each[:PREVIEW_CHARACTERS] for each in values.to_pylist()]
    return list(values.to_pylist())
