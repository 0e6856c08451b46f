"""A caller's table, as a file to upload."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Protocol

from foldwise.client.errors import ClientError


class Frame(Protocol):
    """A pandas, polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Table = str | os.PathLike[str] | Frame | Mapping[str, Any]


@contextmanager
def opened(table: Table) -> Iterator[tuple[str, IO[bytes]]]:
    """A file name and the content. A table in memory goes as Parquet, which keeps its types."""
    if isinstance(table, str | os.PathLike):
        with Path(table).open("rb") as file:
            yield Path(table).name, file
    else:
        with tempfile.TemporaryFile() as file:
            _write_parquet(table, file)
            file.flush()
            yield "table.parquet", file


def _write_parquet(table: Any, file: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if not isinstance(table, Mapping) and not hasattr(table, "__arrow_c_stream__"):
        raise ClientError(
            "A table is a path, a dict of columns, or a pandas, polars or Arrow table, "
            f"not {type(table).__name__}. Its columns need names, the target's included."
        )
    try:
        if isinstance(table, Mapping):
            arrow = pa.table({name: pa.array(table[name], from_pandas=True) for name in table})
        elif hasattr(table, "iloc"):
            # Kept, the index of a filtered frame would become a feature.
            arrow = pa.Table.from_pandas(table, preserve_index=False)
        else:
            # Through the stream interface, polars gives categories in a type that Parquet lacks.
            arrow = table.to_arrow() if hasattr(table, "to_arrow") else pa.table(table)
        pq.write_table(arrow, file)
    except (pa.ArrowException, ValueError, TypeError) as error:
        reason = "; ".join(map(str, error.args))
        raise ClientError(f"The table cannot be sent: {reason}") from error
