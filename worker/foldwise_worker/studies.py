"""Rebuilding a job from the store, and remembering it between its shards."""

import gc
import time
from functools import cache

import psutil
from sqlalchemy import bindparam, select

from foldwise.contracts.datasets import Dataset
from foldwise.contracts.problems import Conflict
from foldwise.contracts.requests import REQUEST
from foldwise.engine import pipeline
from foldwise.engine.table import Table
from foldwise.store.handle import Store
from foldwise.store.leases import LeaseLost
from foldwise.store.schema import datasets, jobs
from foldwise.store.tables import StoredTable

_JOBS_KEPT, _TABLES_KEPT = 4, 8
_IDLE_SECONDS = 30
# Other jobs are forgotten if, with the next one's table, the process would grow past this.
_ROOMY_BYTES = 350 * 2**20
# The engine copies what it reads, so only a table this small keeps its columns as well.
_SMALL_TABLE_BYTES = 2**20

_JOB = select(jobs.c.request, jobs.c.dataset_id, jobs.c.test_dataset_id).where(
    jobs.c.id == bindparam("job")
)
_DATASET = select(datasets.c.document, datasets.c.blob_id).where(
    datasets.c.id == bindparam("dataset")
)


class Studies:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._limits = store.settings.limits
        self._process = psutil.Process()
        self._prepared: dict[str, pipeline.Prepared] = {}
        self._tables: dict[str, Table] = {}
        self._used_at = 0.0

    def prepared(self, job_id: str) -> pipeline.Prepared:
        self._used_at = time.monotonic()
        prepared = self._prepared.pop(job_id, None) or self._prepare(job_id)
        self._prepared[job_id] = prepared
        _keep_newest(self._prepared, _JOBS_KEPT)
        return prepared

    def forget(self, job_id: str) -> None:
        self._prepared.pop(job_id, None)

    def clear(self) -> None:
        self._prepared.clear()
        self._tables.clear()
        gc.collect()

    def clear_if_unused(self) -> None:
        if self._tables and time.monotonic() - self._used_at > _IDLE_SECONDS:
            self.clear()

    def _prepare(self, job_id: str) -> pipeline.Prepared:
        with self._store.database.read() as connection:
            job = connection.execute(_JOB, {"job": job_id}).first()
        if job is None:
            raise LeaseLost
        table = self._table(job.dataset_id)
        test = self._table(job.test_dataset_id) if job.test_dataset_id else None
        needed = _matrix_bytes(table) + (_matrix_bytes(test) if test else 0)
        if self._process.memory_info().rss + needed > _ROOMY_BYTES:
            self._prepared.clear()
            gc.collect()
        return pipeline.prepare(REQUEST.validate_json(job.request), table, test, self._limits)

    def _table(self, dataset_id: str) -> Table:
        table = self._tables.pop(dataset_id, None) or self._load_table(dataset_id)
        self._tables[dataset_id] = table
        _keep_newest(self._tables, _TABLES_KEPT)
        return table

    def _load_table(self, dataset_id: str) -> Table:
        with self._store.database.read() as connection:
            row = connection.execute(_DATASET, {"dataset": dataset_id}).first()
        if row is None:
            raise Conflict(f"The dataset {dataset_id} no longer exists.")
        dataset = Dataset.model_validate_json(row.document)
        table = Table(dataset, dataset.sha256, StoredTable(self._store.blobs, row.blob_id).read)
        if _matrix_bytes(table) > _SMALL_TABLE_BYTES:
            return table
        return Table(dataset, dataset.sha256, cache(table.read))


def _matrix_bytes(table: Table) -> int:
    return 8 * table.profile.rows * len(table.profile.columns)


def _keep_newest(entries: dict[str, pipeline.Prepared] | dict[str, Table], count: int) -> None:
    for key in list(entries)[:-count]:
        del entries[key]
