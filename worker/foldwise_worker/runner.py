"""One turn of a child: claim a shard, compute it, commit it."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, TypeVar

import pyarrow as pa
import structlog
from structlog.contextvars import bound_contextvars

from foldwise.contracts.problems import FoldwiseError, Unavailable
from foldwise.contracts.reports import Report
from foldwise.engine import pipeline
from foldwise.store import leases, results
from foldwise.store.blobs import Staged
from foldwise.store.handle import Store
from foldwise.store.leases import Claim, Lease, LeaseLost
from foldwise.store.outages import cause_of
from foldwise.store.storage import MissingBlob, StorageFailing
from foldwise_worker import failures
from foldwise_worker.events import tell
from foldwise_worker.failures import Failure
from foldwise_worker.studies import Studies

Result = TypeVar("Result")

_DATABASE_RETRY_SECONDS = 0.25
_STORAGE_RETRY_SECONDS = 2.0
_ROWS_BESIDE_REPORT_BYTES = 2**26

log = structlog.get_logger()


class Runner:
    def __init__(self, store: Store, supervisor: int, fresh_only: bool = False) -> None:
        self._store = store
        self._settings = store.settings
        self._supervisor = supervisor
        self._fresh_only = fresh_only
        self._studies = Studies(store)
        self._last_project = ""

    def run_next(self) -> bool:
        """False if no shard was ready."""
        with self._store.database.write(durable=False) as connection:
            claim = leases.claim(
                connection, self._settings.lease_seconds, self._fresh_only, self._last_project
            )
        if claim is None:
            self._studies.clear_if_unused()
            return False
        self._last_project = claim.project
        while claim:
            with self._holding(claim):
                claim = self._attempt(claim)
        return True

    @contextmanager
    def _holding(self, claim: Claim) -> Iterator[None]:
        lease, started = claim.lease, time.monotonic()
        tell(self._supervisor, "claimed", lease=vars(lease), job_seconds=claim.job_seconds)
        try:
            with bound_contextvars(job_id=lease.job_id, shard_id=lease.shard_id):
                log.debug("shard_started", bounds=claim.bounds, pid=os.getpid())
                yield
        finally:
            tell(self._supervisor, "finished", seconds=time.monotonic() - started)

    def _attempt(self, claim: Claim) -> Claim | None:
        """Returns the claim to summarise the job, if this was its last shard."""
        lease = claim.lease
        try:
            if claim.job_seconds > self._settings.max_job_seconds:
                self._fail(lease, failures.past_job_time(self._settings))
            elif claim.bounds:
                return self._run_shard(lease, pipeline.Shard(*claim.bounds))
            else:
                self._summarise(lease)
        except LeaseLost:
            log.info("lease_lost")
        except Unavailable as error:
            self._postpone(lease, error)
        except MissingBlob as error:
            self._fail(lease, failures.refused(error, self._settings.max_attempts))
        except FoldwiseError as error:
            self._fail(lease, failures.refused(error))
        except MemoryError:
            self._studies.clear()
            self._fail(lease, failures.out_of_memory())
        except Exception as error:
            log.exception("unexpected_error")
            self._fail(lease, failures.unexpected(error))
        self._studies.forget(lease.job_id)
        return None

    def _run_shard(self, lease: Lease, shard: pipeline.Shard) -> Claim | None:
        started = time.monotonic()
        result = pipeline.run_shard(self._studies.prepared(lease.job_id), shard)
        seconds = time.monotonic() - started
        outcome = results.Outcome(result.done, int(result.done.size), result.rest, seconds)
        summary = _once_database_is_up(lambda: self._commit_shard(lease, outcome, result.payload))
        self._store.wakeups.send(len(result.rest) - 1)
        log.info("shard_done", **vars(result.done), seconds=round(seconds, 4))
        return summary

    def _commit_shard(self, lease: Lease, outcome: results.Outcome, payload: bytes) -> Claim | None:
        with self._store.blobs.stage(payload) as blob, self._store.database.write() as connection:
            return results.commit_shard(
                connection, lease, outcome, blob, self._settings.lease_seconds
            )

    def _summarise(self, lease: Lease) -> None:
        prepared = self._studies.prepared(lease.job_id)
        evaluations = self._evaluations(lease.job_id, prepared.test_fingerprint)
        payloads = results.payloads(self._store, lease.job_id)
        summary = pipeline.summarise(prepared, payloads, evaluations)
        with ExitStack() as staged, ThreadPoolExecutor(1) as writer:
            writing = self._start_staging(list(summary.rows()), writer, staged)
            report, rows = summary.report, writing.result()
            _once_database_is_up(lambda: self._commit_report(lease, report, rows))
        log.info("job_succeeded", kind=report.kind)

    def _evaluations(self, job_id: str, fingerprint: str | None) -> int:
        if fingerprint is None:
            return 1
        with self._store.database.write(durable=False) as connection:
            return results.count_evaluations(connection, job_id, fingerprint)

    def _start_staging(
        self, batches: list[pa.RecordBatch], writer: Executor, staged: ExitStack
    ) -> Future[Staged | None]:
        """Writing needs no interpreter, so it goes on while the report is made, memory allowing."""
        writing = writer.submit(self._stage_rows, batches, staged)
        if sum(batch.get_total_buffer_size() for batch in batches) > _ROWS_BESIDE_REPORT_BYTES:
            writing.result()
        return writing

    def _stage_rows(self, batches: list[pa.RecordBatch], staged: ExitStack) -> Staged | None:
        if not batches:
            return None
        try:
            with tempfile.TemporaryFile() as file:
                _write_arrow(pa.Table.from_batches(batches), file)
                stage = self._store.blobs.stage
                return _once_database_is_up(lambda: staged.enter_context(stage(file)))
        except OSError as error:
            raise StorageFailing from error

    def _commit_report(self, lease: Lease, report: Report, rows: Staged | None) -> None:
        with self._store.database.write() as connection:
            results.commit_report(connection, lease, report, rows)

    def _postpone(self, lease: Lease, error: Unavailable) -> None:
        log.warning("shard_postponed", reason=str(error), cause=cause_of(error))

        def release() -> None:
            with self._store.database.write() as connection:
                if isinstance(error, StorageFailing):
                    reason = f"{error} The job goes on when it is back."
                    leases.postpone(connection, lease, _STORAGE_RETRY_SECONDS, reason)
                else:
                    leases.release(connection, lease)

        _once_database_is_up(release)

    def _fail(self, lease: Lease, failure: Failure) -> None:
        _once_database_is_up(lambda: failures.record(self._store, lease, failure))


def _once_database_is_up(action: Callable[[], Result]) -> Result:
    """Work that is done is not thrown away because the database is restarting."""
    while True:
        try:
            return action()
        except StorageFailing:
            raise
        except Unavailable:
            time.sleep(_DATABASE_RETRY_SECONDS)


def _write_arrow(rows: pa.Table, file: BinaryIO) -> None:
    """Through the descriptor, since each write to a Python file would wait for the interpreter."""
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with (
        pa.OSFile(os.dup(file.fileno()), "wb") as sink,
        pa.ipc.new_stream(sink, rows.schema, options=options) as writer,
    ):
        writer.write_table(rows)
