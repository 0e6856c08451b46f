"""Reading a dataset's columns from its Parquet blob."""

import threading
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.store.blobs import Blobs


class StoredTable:
    """Fetches nothing until a column is asked for, and keeps no column."""

    def __init__(self, blobs: Blobs, blob_id: str) -> None:
        self._blobs = blobs
        self._blob_id = blob_id
        self._lock = threading.Lock()

    def read(self, name: str) -> pa.ChunkedArray:
        with self._lock:
            # By position, since Parquet reads a dot in a name as a path into a nested column.
            return self._file.reader.read_column(self._positions[name])

    @cached_property
    def _file(self) -> pq.ParquetFile:
        source = self._blobs.local(self._blob_id)
        return pq.ParquetFile(
            pa.BufferReader(source) if isinstance(source, bytes) else source, pre_buffer=False
        )

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._file.schema_arrow.names)}
