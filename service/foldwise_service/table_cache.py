"""The tables that requests are checked against. Datasets never change, so nothing goes stale."""

import threading
from collections import OrderedDict
from functools import lru_cache, partial

import pyarrow as pa

from foldwise.contracts.datasets import Dataset
from foldwise.engine.table import Table
from foldwise.store.blobs import Blobs
from foldwise.store.datasets import StoredDataset
from foldwise.store.tables import StoredTable

MOST_BYTES = 256 * 2**20
MOST_COLUMNS = 4_096


@lru_cache(maxsize=16)
def _parsed(document: str) -> Dataset:
    return Dataset.model_validate_json(document)


class TableCache:
    """Keeps the columns that were used last, and no open file."""

    def __init__(self, blobs: Blobs, most_bytes: int = MOST_BYTES) -> None:
        self._blobs, self._most_bytes = blobs, most_bytes
        self._columns: OrderedDict[tuple[str, str], pa.ChunkedArray] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def table(self, stored: StoredDataset) -> Table:
        dataset, source = _parsed(stored.document), StoredTable(self._blobs, stored.blob_id)
        return Table(dataset, dataset.sha256, partial(self._column, source, stored.blob_id))

    def _column(self, source: StoredTable, blob_id: str, name: str) -> pa.ChunkedArray:
        with self._lock:
            if (blob_id, name) in self._columns:
                self._columns.move_to_end((blob_id, name))
                return self._columns[blob_id, name]
        column = source.read(name)
        if column.nbytes <= self._most_bytes:
            self._keep((blob_id, name), column)
        return column

    def _keep(self, place: tuple[str, str], column: pa.ChunkedArray) -> None:
        with self._lock:
            if self._columns.setdefault(place, column) is column:
                self._bytes += column.nbytes
            while self._bytes > self._most_bytes or len(self._columns) > MOST_COLUMNS:
                self._bytes -= self._columns.popitem(last=False)[1].nbytes
