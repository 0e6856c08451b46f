"""How a job begins and ends. Each function works inside the caller's transaction.

Whoever needs both locks takes the job's before its shards', so transactions never deadlock.
"""

import json
from collections.abc import Sequence
from typing import Any, Protocol

from sqlalchemy import Connection, bindparam, delete, insert, update

from foldwise.contracts.jobs import Status
from foldwise.contracts.problems import Problem
from foldwise.contracts.requests import AnyRequest
from foldwise.store import blobs, endings, idempotency
from foldwise.store.columns import Clock, now, time_of
from foldwise.store.database import after_commit
from foldwise.store.handle import Store
from foldwise.store.schema import datasets, deliveries, jobs, shards, tag_value, tags

BOUNDS = ("first_candidate", "last_candidate", "first_round", "last_round")


class Span(Protocol):
    """The part of a job's plan that a shard covers."""

    @property
    def first_candidate(self) -> int: ...
    @property
    def last_candidate(self) -> int: ...
    @property
    def first_round(self) -> int: ...
    @property
    def last_round(self) -> int: ...


def bounds(span: Span | None) -> dict[str, int | None]:
    return {name: int(getattr(span, name)) if span else None for name in BOUNDS}


_ONLY_SUMMARY = (None,)
_ADD_JOB = insert(jobs).values(status="queued", completed=0, seconds=0)
_ADD_SHARDS = insert(shards).values(state="ready", turn_at=Clock(), due_at=0, failures=0)


def enqueue(
    store: Store,
    connection: Connection,
    *,
    job_id: str,
    project: str,
    request: AnyRequest,
    dataset_id: str,
    test_dataset_id: str | None,
    total: int,
    spans: Sequence[Span],
) -> None:
    """Add a job, given its resolved request. Workers are woken once the transaction commits."""
    created_at = time_of(job_id)
    row = {
        "id": job_id,
        "project": project,
        "kind": request.kind,
        "dataset_id": dataset_id,
        "test_dataset_id": test_dataset_id,
        "total": total,
        "as_of": request.as_of or created_at,
        "created_at": created_at,
        "metadata": json.dumps(request.metadata),
        "request": request.model_dump_json(),
    }
    connection.execute(_ADD_JOB, row)
    _add_tags(connection, job_id, project, request)
    if request.webhook:
        connection.execute(
            insert(deliveries), {"job_id": job_id, "url": request.webhook, "attempts": 0}
        )
    rows = [
        {"job_id": job_id, "project": project, **bounds(span)} for span in spans or _ONLY_SUMMARY
    ]
    connection.execute(_ADD_SHARDS, rows)
    after_commit(connection, lambda: store.wakeups.send(len(rows)))


def _add_tags(connection: Connection, job_id: str, project: str, request: AnyRequest) -> None:
    rows = [
        {"job_id": job_id, "project": project, "key": key, "value": tag_value(value)}
        for key, value in request.metadata.items()
    ]
    if rows:
        connection.execute(insert(tags), rows)


_END = (
    update(jobs)
    .where(jobs.c.id == bindparam("job"), jobs.c.completed_at.is_(None))
    .values(waiting_for=None)
)
_DROP_SHARDS = delete(shards).where(shards.c.job_id == bindparam("job")).returning(shards.c.blob_id)
_CALL_BACK = (
    update(deliveries).where(deliveries.c.job_id == bindparam("job")).values(due_at=Clock())
)


def end_job(connection: Connection, job_id: str, status: Status, **values: Any) -> bool:
    """False if the job had already ended. Its running shards lose their leases, and are stopped."""
    job = {"job": job_id}
    ending = job | {"status": status, "completed_at": now()} | values
    if not connection.execute(_END, ending).rowcount:
        return False
    blobs.discard(connection, connection.scalars(_DROP_SHARDS, job).all())
    connection.execute(_CALL_BACK, job)
    endings.announce(connection, job_id)
    return True


def cancel_job(connection: Connection, job_id: str) -> bool:
    return end_job(connection, job_id, "canceled")


def fail_job(connection: Connection, job_id: str, problem: Problem) -> bool:
    return end_job(connection, job_id, "failed", error=problem.model_dump_json())


def delete_job(connection: Connection, job_id: str) -> None:
    """Stop the job if need be, and remove all that belongs to it."""
    cancel_job(connection, job_id)
    removal = delete(jobs).where(jobs.c.id == job_id)
    job = connection.execute(removal.returning(jobs.c.dataset_id, jobs.c.rows_blob_id)).first()
    if job is None:
        return
    inline = delete(datasets).where(datasets.c.id == job.dataset_id, datasets.c.inline)
    table_blob = connection.scalar(inline.returning(datasets.c.blob_id))
    blobs.discard(connection, [job.rows_blob_id, table_blob])
    idempotency.release(connection, job_id)
