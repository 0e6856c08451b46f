"""Committing what a worker computed: a shard's payload, or the job's report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, insert, select, update

from foldwise.contracts.estimates import Estimate
from foldwise.contracts.reports import Report
from foldwise.store import schema
from foldwise.store.blobs import Staged, keep
from foldwise.store.columns import Clock
from foldwise.store.handle import Store
from foldwise.store.leases import FRESH_SECONDS, HELD, Claim, Lease, LeaseLost, fence, new_token
from foldwise.store.lifecycle import Span, bounds, end_job
from foldwise.store.schema import OVERALL, estimates, jobs, reports, shards

MAX_YIELD_SECONDS = 5.0
"""A job that has had its turn lets those pass that arrive within this time."""

_PAYLOADS_PER_READ = 64


@dataclass(frozen=True)
class Outcome:
    """What came of running one shard."""

    done: Span
    units: int
    rest: Sequence[Span]
    seconds: float


_JOB = jobs.c.id == bindparam("job")
_OF_JOB = shards.c.job_id == bindparam("job")
_ADVANCE = (
    update(jobs)
    .where(_JOB)
    .values(
        completed=jobs.c.completed + bindparam("units"),
        seconds=jobs.c.seconds + bindparam("spent"),
        waiting_for=None,
    )
    .returning(jobs.c.seconds)
)
_FINISH_SHARD = HELD.values(state="done", lease=None).returning(shards.c.project, shards.c.turn_at)
_ADD_REST = insert(shards).values(state="ready", due_at=0, failures=0)
_YIELD = (
    update(shards)
    .where(_OF_JOB, shards.c.state == "ready")
    .values(turn_at=Clock() + bindparam("seconds"))
)
_UNFINISHED = (
    select(shards.c.id)
    .where(_OF_JOB, (shards.c.state == "ready") | (shards.c.state == "running"))
    .limit(1)
)
_ADD_SUMMARY = (
    insert(shards)
    .values(state="running", turn_at=Clock(), due_at=Clock() + bindparam("seconds"), failures=0)
    .returning(shards.c.id)
)


def commit_shard(
    connection: Connection, lease: Lease, outcome: Outcome, payload: Staged, lease_seconds: float
) -> Claim | None:
    """Raises `LeaseLost`. Whoever commits a job's last shard gets the claim to summarise it."""
    job = {"job": lease.job_id}
    spent = connection.scalar(_ADVANCE, job | {"units": outcome.units, "spent": outcome.seconds})
    finished = fence(lease) | bounds(outcome.done) | {"blob_id": payload.id}
    place = connection.execute(_FINISH_SHARD, finished).first()
    if spent is None or place is None:
        raise LeaseLost
    keep(connection, payload)
    owner = {"job_id": lease.job_id, "project": place.project}
    if outcome.rest:
        rest = [owner | {"turn_at": place.turn_at} | bounds(span) for span in outcome.rest]
        connection.execute(_ADD_REST, rest)
    # Once for each stretch of computing, since a large grid has a thousand shards to move.
    if spent // FRESH_SECONDS > (spent - outcome.seconds) // FRESH_SECONDS:
        connection.execute(_YIELD, job | {"seconds": min(spent, MAX_YIELD_SECONDS)})
    if connection.scalar(_UNFINISHED, job) is not None:
        return None
    token = new_token()
    summary = owner | {"lease": token, "seconds": lease_seconds}
    shard_id = connection.execute(_ADD_SUMMARY, summary).scalar_one()
    return Claim(Lease(lease.job_id, shard_id, token), place.project, None, spent)


_PAYLOADS = (
    select(schema.blobs.c.id, schema.blobs.c.content)
    .join_from(shards, schema.blobs, shards.c.blob_id == schema.blobs.c.id)
    .where(_OF_JOB)
    .order_by(shards.c.first_round, shards.c.first_candidate)
    .limit(_PAYLOADS_PER_READ)
    .offset(bindparam("skipped"))
)


def payloads(store: Store, job_id: str) -> Iterator[bytes]:
    """In the order of the plan, a few at a time."""
    skipped = 0
    while True:
        with store.database.read() as connection:
            page = connection.execute(_PAYLOADS, {"job": job_id, "skipped": skipped}).all()
        for blob_id, content in page:
            yield store.blobs.storage.read(blob_id) if content is None else content
        if len(page) < _PAYLOADS_PER_READ:
            return
        skipped += len(page)


_MARK = update(jobs).where(_JOB).returning(jobs.c.project)
_ALIKE = select(func.count()).where(
    jobs.c.project == bindparam("project"),
    jobs.c.fingerprint == bindparam("fingerprint"),
    jobs.c.status != "failed",
    jobs.c.status != "canceled",
)


def count_evaluations(connection: Connection, job_id: str, fingerprint: str) -> int:
    """The jobs of this one's project that were scored on the same test rows, itself included."""
    project = connection.scalar(_MARK, {"job": job_id, "fingerprint": fingerprint})
    alike = {"project": project, "fingerprint": fingerprint}
    return max(1, connection.execute(_ALIKE, alike).scalar_one())


_LOCK_JOB = (
    select(jobs.c.id, jobs.c.project, jobs.c.dataset_id, jobs.c.as_of, jobs.c.total)
    .where(_JOB)
    .with_for_update()
)
_ADD_REPORT, _ADD_ESTIMATES = insert(reports), insert(estimates)


def commit_report(
    connection: Connection, lease: Lease, report: Report, rows: Staged | None
) -> None:
    """Raises `LeaseLost`."""
    job = connection.execute(_LOCK_JOB, {"job": lease.job_id}).first()
    if job is None or connection.scalar(_FINISH_SHARD, fence(lease)) is None:
        raise LeaseLost
    if rows:
        keep(connection, rows)
    connection.execute(_ADD_REPORT, {"job_id": job.id, "document": report.model_dump_json()})
    if report.estimates:
        indexed = [_estimate_row(job, *numbered) for numbered in enumerate(report.estimates)]
        connection.execute(_ADD_ESTIMATES, indexed)
    end_job(connection, job.id, "succeeded", completed=job.total, rows_blob_id=rows and rows.id)


def _estimate_row(job: Row[*tuple[Any, ...]], position: int, estimate: Estimate) -> dict[str, Any]:
    [(slice_column, slice_value)] = (estimate.slice or {OVERALL: None}).items()
    return {
        "id": f"est_{job.id.removeprefix('job_')}{position:06x}",
        "job_id": job.id,
        "project": job.project,
        "dataset_id": job.dataset_id,
        "as_of": job.as_of,
        "model": estimate.model,
        "metric": estimate.metric,
        "quantity": estimate.quantity,
        "slice_column": slice_column,
        "slice_value": slice_value,
        "document": estimate.model_dump_json(),
    }
