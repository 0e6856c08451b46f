"""Convert a source to Parquet a batch at a time.

Readings are decided from the first batch and tested on every cell. If a later batch overturns
one, the rest is only checked, and then the file is written again, so a late surprise costs a
second pass and never a wrong value.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.contracts.datasets import ColumnType, Profile, ReadOptions
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid, suggest
from foldwise.tables.evidence import Evidence
from foldwise.tables.gaps import Gaps
from foldwise.tables.inference import infer
from foldwise.tables.profiling import Tally
from foldwise.tables.readings import TEXT, WHOLE, Reading, convert
from foldwise.tables.source import Batch, Source, check_shape, column_names, shown
from foldwise.tables.strays import refuse_repeated_header, without_empty_rows

MOST_PASSES = 6


def store(source: Source, options: ReadOptions, destination: Path, limits: Limits) -> Profile:
    try:
        return _store(source, options, destination, limits)
    except BaseException as error:
        destination.unlink(missing_ok=True)
        if isinstance(error, UnicodeEncodeError):
            raise Invalid(
                source.pointer,
                f"The text {shown(error.object)} has half of a surrogate pair. Remove it.",
            ) from error
        raise


def _store(source: Source, options: ReadOptions, destination: Path, limits: Limits) -> Profile:
    names = column_names(source)
    batches = _data(source, options, limits)
    first = next(batches, None)
    if first is None or not names:
        hint = " If its one line is data, set `header` to false." * bool(source.read_as.header)
        raise Invalid(source.pointer, f"The table has no rows of data.{hint}")
    evidence = _evidence(names, first, source, options)
    columns = _Columns(evidence, infer(evidence, options), options)
    batches = chain([first], batches)
    for _ in range(MOST_PASSES):
        if tally := _write(batches, columns, source, destination):
            return tally.profile(destination, options)
        batches = _data(source, options, limits)
    raise Invalid(source.pointer, "The columns keep changing type down the file. Set `types`.")


def _data(source: Source, options: ReadOptions, limits: Limits) -> Iterator[Batch]:
    rows = 0
    for batch in source.batches():
        if options.drop_lines:
            batch = batch.keep(~np.isin(batch.lines, options.drop_lines))
        if source.typed_by_hand:
            batch = without_empty_rows(batch)
            refuse_repeated_header(batch, source)
        rows += len(batch.lines)
        check_shape(rows, len(batch.columns), limits, source.pointer)
        if len(batch.lines):
            yield batch


def _evidence(
    names: list[str], batch: Batch, source: Source, options: ReadOptions
) -> list[Evidence]:
    types = source.types | _requested_types(names, options)
    gaps = Gaps.of(options.missing)
    as_written = gaps if options.missing is not None else Gaps.of([])
    return [
        Evidence(
            name,
            cells,
            batch.lines,
            as_written if types.get(name) == "text" else gaps,
            types.get(name),
            source,
        )
        for name, cells in zip(names, batch.columns, strict=True)
    ]


def _requested_types(names: list[str], options: ReadOptions) -> dict[str, ColumnType]:
    spellings: dict[str, list[str]] = {}
    for name in names if options.types else ():
        spellings.setdefault(name.casefold(), []).append(name)
    types = {}
    for name, kind in (options.types or {}).items():
        matches = spellings.get(name.strip().casefold(), [])
        if name not in matches and len(matches) != 1:
            raise Invalid("/types", f"The table has no column {name!r}. {suggest(name, names)}")
        types[name if name in matches else matches[0]] = kind
    return types


@dataclass
class _Columns:
    evidence: list[Evidence]
    readings: list[Reading]
    options: ReadOptions

    def convert(self, batch: Batch) -> list[pa.Array] | None:
        """The batch's values or, if it overturned a reading, None."""
        values = [
            convert(cells, reading, column.gaps)
            for cells, reading, column in zip(
                batch.columns, self.readings, self.evidence, strict=True
            )
        ]
        misfits = [at for at, each in enumerate(values) if each is None]
        if not misfits:
            return values
        for at in misfits:
            self.evidence[at] = self.evidence[at].extended(batch.columns[at], batch.lines)
        self.readings = infer(self.evidence, self.options)
        return None


def _write(
    batches: Iterator[Batch], columns: _Columns, source: Source, destination: Path
) -> Tally | None:
    """One pass over the source. None if the readings changed on the way."""
    kept = [
        at
        for at, reading in enumerate(columns.readings)
        if source.header[at].strip() or not (reading.empty and _is_margin(at, source, columns))
    ]
    if not kept:
        raise Invalid(source.pointer, "The table has no values. Export it again.")
    tally = Tally(source, kept, columns.evidence, columns.readings)
    with _writer(destination, tally.schema) as writer:
        for batch in batches:
            values = columns.convert(batch)
            if values is None:
                for later in batches:
                    columns.convert(later)
                return None
            table = pa.record_batch([values[at] for at in kept], schema=tally.schema)
            writer.write_batch(table, row_group_size=len(table))
            tally.add(batch, table)
    return tally


def _is_margin(at: int, source: Source, columns: _Columns) -> bool:
    """Without a header, an empty column between others still counts, as its number does."""
    return bool(source.read_as.header) or all(each.empty for each in columns.readings[at:])


def _writer(destination: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Each job reads the columns again, and LZ4 and dictionaries are the quickest to undo."""
    return pq.ParquetWriter(
        destination,
        schema,
        compression="lz4",
        use_dictionary=[field.name for field in schema if field.type in (TEXT, WHOLE)],
        write_statistics=False,
        store_schema=False,
    )
