"""Reports and rows as CSV and Parquet, produced a piece at a time."""

import io
import json
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

Export = Callable[[pa.Schema, Iterable[pa.RecordBatch]], Iterator[bytes]]

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA = r"^([\t\r\n]|\s*[=+\-@])"
# Labels such as -1 and +1 start like formulas, but are read as the numbers they are.
NUMBER = r"^[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
ROW_GROUP_BYTES = 16 * 2**20

ESTIMATE_COLUMNS = pa.schema(
    dict.fromkeys(
        ["model", "params", "metric", "quantity", "slice_column", "slice_value"], pa.string()
    )
    | dict.fromkeys(["train_size", "rows"], pa.int64())
    | dict.fromkeys(["value", "low", "high", "level"], pa.float64())
    | dict.fromkeys(["method", "reason"], pa.string())
)


def report_csv(report_json: str) -> bytes:
    """The report's estimates, one on each line."""
    estimates = json.loads(report_json)["estimates"]
    for estimate in estimates:
        for column, value in (estimate["slice"] or {}).items():
            estimate.update(slice_column=column, slice_value=value)
        if estimate["params"] is not None:
            estimate["params"] = json.dumps(estimate["params"], ensure_ascii=False)
    batch = pa.RecordBatch.from_pylist(estimates, ESTIMATE_COLUMNS)
    return b"".join(as_csv(batch.schema, [batch]))


def as_csv(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    names = _as_plain_text(pa.array(schema.names, pa.string())).to_pylist()
    yield _csv_lines(pa.table([[] for _ in names], names), header=True)
    for batch in batches:
        columns = [_as_plain_text(column) for column in batch.columns]
        yield _csv_lines(pa.table(columns, names), header=False)


def _csv_lines(table: pa.Table, header: bool) -> bytes:
    sink = io.BytesIO()
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=header))
    return sink.getvalue()


def _as_plain_text(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return column
    text = column.cast(pa.string())
    risky = pc.and_not(
        pc.match_substring_regex(text, FORMULA), pc.match_substring_regex(text, NUMBER)
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)


def as_parquet(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    sink = io.BytesIO()
    with pyarrow.parquet.ParquetWriter(sink, schema) as writer:
        for row_group in _row_groups(batches):
            writer.write_table(row_group)
            yield _drained(sink)
    yield _drained(sink)


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    gathered, size = [], 0
    for batch in batches:
        gathered.append(batch)
        if (size := size + batch.nbytes) >= ROW_GROUP_BYTES:
            yield pa.Table.from_batches(gathered)
            gathered, size = [], 0
    if gathered:
        yield pa.Table.from_batches(gathered)


def _drained(sink: io.BytesIO) -> bytes:
    written = sink.getvalue()
    sink.seek(0)
    sink.truncate()
    return written
