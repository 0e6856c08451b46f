"""An uploaded file, or a request's inline data, becomes a typed Parquet table and its profile."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineWorkbook

from foldwise.contracts.base import Scalar
from foldwise.contracts.datasets import Column, ColumnType, Profile, ReadAs, ReadOptions
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid

MISSING = pa.array(["", "NA", "N/A", "NaN", "null", "?", "#N/A"])


def read_file(
    source: Path, name: str, options: ReadOptions, destination: Path, limits: Limits
) -> Profile:
    try:
        if name.endswith(".parquet"):
            return _store(pq.read_table(source), "parquet", destination)
        if name.endswith(".xlsx"):
            with source.open("rb") as file:
                names, *rows = (
                    CalamineWorkbook.from_filelike(file).get_sheet_by_index(0).to_python()
                )
            columns = {str(name): [row[at] for row in rows] for at, name in enumerate(names)}
            return _store(pa.table(columns), "xlsx", destination)
        query = "from read_csv(?, sample_size=-1, auto_type_candidates=['DOUBLE', 'VARCHAR'])"
        table = duckdb.connect().execute(query, [str(source)]).to_arrow_table()
    except (duckdb.Error, pa.ArrowException) as error:
        raise Invalid("/file", f"{name!r} could not be read as a table.") from error
    if table.column_names[0].rstrip("0") == "column":
        table = table.rename_columns([f"column{at + 1}" for at in range(table.num_columns)])
    return _store(table, "csv", destination)


def read_columns(
    data: Mapping[str, Sequence[Scalar | None]], destination: Path, limits: Limits
) -> Profile:
    if len({len(values) for values in data.values()}) != 1:
        raise Invalid("/data", "The columns differ in length. Give each one value for every row.")
    table = pa.table(
        {name: pa.array(map(_spell, values), pa.string()) for name, values in data.items()}
    )
    return _store(table, "inline", destination)


def _spell(value: Scalar | None) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


def _typed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    text = pc.if_else(pc.is_in(text, MISSING), None, text)
    for wanted in (pa.int64(), pa.float64(), pa.timestamp("us")):
        try:
            return text.cast(wanted)
        except pa.ArrowInvalid:
            continue
    return text


def _describe(name: str, values: pa.ChunkedArray) -> Column:
    kind: ColumnType = "number"
    if pa.types.is_string(values.type):
        kind = "text"
    elif pa.types.is_timestamp(values.type):
        kind = "datetime"
    distinct = pc.count_distinct(values).as_py()
    return Column(name=name, type=kind, missing=values.null_count, distinct=distinct)


def _store(table: pa.Table, format: str, destination: Path) -> Profile:
    typed = {name: _typed(table[name]) for name in table.column_names}
    pq.write_table(pa.table(typed), destination)
    columns = [_describe(name, values) for name, values in typed.items()]
    return Profile(rows=table.num_rows, columns=columns, read_as=ReadAs(format=format))
