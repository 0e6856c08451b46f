"""Parquet, with its many types brought down to ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from foldwise.contracts.datasets import ReadAs, ReadOptions
from foldwise.contracts.findings import info
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid
from foldwise.tables.dates import TIMESTAMP
from foldwise.tables.source import Batch, Source, batch_bytes, check_shape, check_unpacked, shown

PANDAS_INDEX = "__index_level_"
TICKS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def parquet_source(path: Path, options: ReadOptions, limits: Limits) -> Source:
    with _refusing_damage():
        metadata = pq.read_metadata(path)
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        check_shape(sum(group.num_rows for group in groups), metadata.num_columns, limits)
        size = sum(group.total_byte_size for group in groups)
        check_unpacked(size, limits.max_unpacked_bytes)
        schema = metadata.schema.to_arrow_schema()
    for field in schema:
        if pa.types.is_nested(getattr(field.type, "storage_type", field.type)):
            raise Invalid(
                "/file",
                f"Column {shown(field.name)} holds nested values ({shown(str(field.type))}). "
                "Give each part a column of its own, or leave it out.",
            )
    kept = [at for at, name in enumerate(schema.names) if not name.startswith(PANDAS_INDEX)]
    row_bytes = max(8 * len(schema), size // max(metadata.num_rows, 1), 1)
    rows = max(2 * batch_bytes(len(schema)) // row_bytes, 1)

    def batches() -> Iterator[Batch]:
        first = 1
        for piece in _pieces(path, schema, rows, limits):
            columns = [_plain(schema.names[at], piece.column(at)) for at in kept]
            yield Batch(columns, np.arange(first, first + len(piece)))
            first += len(piece)

    index = info("index_dropped", "The unnamed pandas index was left out. Name it to keep it.")
    return Source(
        [schema.field(at).name for at in kept],
        batches,
        ReadAs(format="parquet"),
        unit="row",
        findings=[index] if len(kept) < len(schema) else [],
    )


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise Invalid(
            "/file", "The file is not Parquet, or is cut off or damaged. Write it again."
        ) from error


def _pieces(path: Path, schema: pa.Schema, rows: int, limits: Limits) -> Iterator[pa.RecordBatch]:
    """Text is read as a dictionary and measured first: one stored value can fill every row."""
    size = 0
    with (
        _refusing_damage(),
        pq.ParquetFile(
            path, read_dictionary=range(len(schema)), buffer_size=2**16, pre_buffer=False
        ) as file,
    ):
        for piece in file.iter_batches(rows, use_threads=False):
            sizes = sum(map(_text_lengths, piece.columns), np.zeros(len(piece), np.int64))
            size += int(sizes.sum())
            check_unpacked(size, limits.max_unpacked_bytes)
            parts = np.cumsum(sizes) // (2 * batch_bytes(len(schema)))
            starts = np.flatnonzero(np.diff(parts, prepend=-1)).tolist()
            for start, end in zip(starts, [*starts[1:], len(piece)], strict=False):
                yield piece[start:end]


def _text_lengths(column: pa.Array) -> NDArray[np.int64]:
    if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
        return np.zeros(len(column), np.int64)
    lengths = pc.binary_length(column.dictionary).take(column.indices)
    return np.asarray(lengths.fill_null(0))


def _plain(name: str, column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if kind == pa.uuid():
        return pa.array([each and str(each) for each in column.to_pylist()], pa.string())
    if pa.types.is_floating(kind):
        numbers = column.cast(pa.float64())
        return pc.if_else(pc.is_nan(numbers), None, numbers)
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return column.cast(pa.int64())
    if pa.types.is_duration(kind):
        return pc.divide(column.cast(pa.int64()), float(TICKS_A_SECOND[kind.unit]))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.cast(TIMESTAMP, safe=False)
    try:
        text = column.cast(pa.string())
        text.validate(full=True)
    except pa.ArrowException as error:
        raise Invalid(
            "/file",
            f"Column {shown(name)} holds {kind} values that are no numbers, dates or text. "
            "Convert it, or leave it out.",
        ) from error
    return text
