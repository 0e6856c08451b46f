"""What a caller can do with jobs that exist."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO

import pyarrow as pa
from sqlalchemy import Connection
from structlog.contextvars import bind_contextvars

from foldwise.contracts.problems import Conflict, Invalid, NotFound, Unavailable
from foldwise.contracts.queries import EstimateQuery, JobQuery
from foldwise.store import estimates, jobs, lifecycle
from foldwise.store.jobs import StoredJob
from foldwise.store.pages import JsonPage
from foldwise.store.storage import MissingBlob
from foldwise_service import exports
from foldwise_service.datasets import remove_discarded_files
from foldwise_service.gateway import Caller

LOOK_AGAIN_SECONDS = 1.0
"""News of a job's end can be lost, as when the database restarts."""


async def find_job(caller: Caller, job_id: str) -> StoredJob:
    job = await caller.gateway.jobs.get(job_id)
    if job is None or job.project != caller.project:
        raise _not_found(job_id)
    bind_contextvars(job_id=job_id)
    return job


async def wait_for_end(caller: Caller, job: StoredJob, seconds: float) -> StoredJob:
    """The job as soon as it has ended, or as it stands after `seconds`."""
    if job.has_ended or not seconds:
        return job
    waiters, loop = caller.gateway.waiters, asyncio.get_running_loop()
    deadline = loop.time() + seconds
    with waiters.watching(job.id) as news:
        while True:
            news.clear()
            # The job is accepted whatever the database does now, so the last word on it stands.
            with suppress(Unavailable):
                job = await find_job(caller, job.id)
            if job.has_ended or waiters.dismissed or loop.time() >= deadline:
                return job
            alarm = loop.call_later(min(deadline - loop.time(), LOOK_AGAIN_SECONDS), news.set)
            await news.wait()
            alarm.cancel()


async def list_jobs(caller: Caller, query: JobQuery) -> JsonPage:
    return await caller.gateway.read(jobs.list_jobs, caller.project, query)


async def list_estimates(caller: Caller, query: EstimateQuery) -> JsonPage:
    if query.slice_value is not None and query.slice_column is None:
        raise Invalid("/slice_value", "`slice_value` needs `slice_column`, the column it is from.")
    return await caller.gateway.read(estimates.list_estimates, caller.project, query)


async def cancel_job(caller: Caller, job_id: str) -> StoredJob:
    """A job that has already ended stays as it is."""
    await _change(caller, job_id, lifecycle.cancel_job)
    return await find_job(caller, job_id)


async def delete_job(caller: Caller, job_id: str) -> None:
    await _change(caller, job_id, lifecycle.delete_job)
    await remove_discarded_files(caller)


def report_json(job: StoredJob) -> str:
    if job.report is None:
        advice = "Its `error` says why." if job.status == "failed" else "Submit it again."
        if not job.has_ended:
            advice = "Poll it with `Prefer: wait=60` until it has succeeded."
        raise Conflict(f"{job.id} has no results: its status is {job.status!r}. {advice}")
    return job.report


async def stream_rows(caller: Caller, job: StoredJob, export: exports.Export) -> Iterator[bytes]:
    """The iterator blocks, so consume it in a thread."""
    report_json(job)
    if job.rows_blob_id is None:
        raise NotFound(f"{job.id} has no results per row. See its report.")
    blobs = caller.gateway.store.blobs
    try:
        stream = await caller.gateway.reach_storage(partial(blobs.open, job.rows_blob_id))
    except MissingBlob:
        await find_job(caller, job.id)  # A 404, if the job was deleted meanwhile.
        raise
    return _converted(stream, export)


def _converted(stream: BinaryIO, export: exports.Export) -> Iterator[bytes]:
    with stream, pa.ipc.open_stream(stream) as batches:
        yield from export(batches.schema, batches)


async def _change(caller: Caller, job_id: str, change: Callable[[Connection, str], object]) -> None:
    caller.check_may_write()

    def write() -> None:
        with caller.gateway.store.database.write() as connection:
            if not jobs.owns_job(connection, caller.project, job_id):
                raise _not_found(job_id)
            change(connection, job_id)

    await caller.gateway.run(write)
    bind_contextvars(job_id=job_id)


def _not_found(job_id: str) -> NotFound:
    return NotFound(f"This project has no job {job_id[:80]!r}.")
