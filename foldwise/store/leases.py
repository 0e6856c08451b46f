"""Who runs which shard. A claim holds a lease, and every later write is fenced on it."""

import secrets
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, Update, bindparam, exists, func, select, update

from foldwise.contracts.problems import Problem
from foldwise.store.columns import Clock, now
from foldwise.store.lifecycle import BOUNDS, fail_job
from foldwise.store.schema import jobs, shards

FRESH_SECONDS = 1.0
"""A job keeps its place in the line until it has computed for this long."""


@dataclass(frozen=True)
class Lease:
    job_id: str
    shard_id: int
    token: str


@dataclass(frozen=True)
class Claim:
    lease: Lease
    project: str
    bounds: tuple[int, ...] | None
    """None if the work is to summarise the job."""
    job_seconds: float
    """What the job had computed for when this was claimed."""


class LeaseLost(Exception):
    """The job has ended, or another worker has taken the shard over."""


def _take(line: Select[Any]) -> Update:
    """Each project has its own line. Takes the head of the next one that is not empty."""
    head = line.order_by(shards.c.project, shards.c.turn_at, shards.c.id).limit(1)
    head = head.with_for_update(skip_locked=True)
    onward = head.where(shards.c.project > bindparam("after"))
    return (
        update(shards)
        .where(shards.c.id == func.coalesce(onward.scalar_subquery(), head.scalar_subquery()))
        .values(state="running", lease=bindparam("token"), due_at=Clock() + bindparam("seconds"))
        .returning(shards.c.id, shards.c.job_id, shards.c.project, *shards.c[BOUNDS])
    )


_sibling = shards.alias("sibling")
_READY = select(shards.c.id).where(shards.c.state == "ready", shards.c.due_at <= Clock())
_FRESH = _READY.where(
    exists().where(jobs.c.id == shards.c.job_id, jobs.c.seconds < FRESH_SECONDS),
    ~exists().where(_sibling.c.job_id == shards.c.job_id, _sibling.c.state == "running"),
)
_TAKE_ANY, _TAKE_FRESH = _take(_READY), _take(_FRESH)
_JOB = select(jobs.c.status, jobs.c.seconds).where(jobs.c.id == bindparam("job"))
_LOCK_JOB = select(jobs.c.id).where(jobs.c.id == bindparam("job"))
# A claim holds a shard's lock, so it must not wait for the job's. Whoever has that lock is
# starting or ending the job anyway.
_START_JOB = (
    update(jobs)
    .where(jobs.c.id == _LOCK_JOB.with_for_update(skip_locked=True).scalar_subquery())
    .where(jobs.c.started_at.is_(None), jobs.c.completed_at.is_(None))
    .values(status="running")
)
HELD = update(shards).where(shards.c.id == bindparam("shard"), shards.c.lease == bindparam("token"))
_RENEW = HELD.values(due_at=Clock() + bindparam("seconds"))
_RELEASE = HELD.values(
    state="ready", due_at=0, lease=None, failures=shards.c.failures + bindparam("failed")
).returning(shards.c.failures)


def fence(lease: Lease) -> dict[str, Any]:
    """The parameters of `HELD`."""
    return {"shard": lease.shard_id, "token": lease.token}


def new_token() -> str:
    # Unlike an attempt count, this is not repeated after a restore or a lost transaction.
    return secrets.token_hex(8)


def claim(
    connection: Connection, seconds: float, fresh_only: bool = False, after: str = ""
) -> Claim | None:
    """The shard whose turn it is; with `fresh_only`, of a job that has barely been served.

    `after` is the project that the caller served last, so that projects take turns.
    """
    token = new_token()
    take = _TAKE_FRESH if fresh_only else _TAKE_ANY
    shard = connection.execute(take, {"token": token, "seconds": seconds, "after": after}).first()
    if shard is None:
        return None
    job = connection.execute(_JOB, {"job": shard.job_id}).one()
    if job.status == "queued":
        connection.execute(_START_JOB, {"job": shard.job_id, "started_at": now()})
    bounds = None if shard.first_round is None else tuple(getattr(shard, name) for name in BOUNDS)
    return Claim(Lease(shard.job_id, shard.id, token), shard.project, bounds, job.seconds)


def fresh_job_waits(connection: Connection) -> bool:
    return connection.scalar(_FRESH.limit(1)) is not None


def renew(connection: Connection, lease: Lease, seconds: float) -> bool:
    return bool(connection.execute(_RENEW, fence(lease) | {"seconds": seconds}).rowcount)


def release(connection: Connection, lease: Lease) -> None:
    """Hand the shard back, through no fault of its own."""
    _release(connection, lease, failed=0)


def postpone(connection: Connection, lease: Lease, seconds: float, waiting_for: str) -> None:
    """Send the job to the back of its line, so that its retries hold up no job that can run."""
    if _release(connection, lease, failed=0) is None:
        return
    waiting = update(shards).where(shards.c.job_id == lease.job_id, shards.c.state == "ready")
    connection.execute(waiting.values(due_at=Clock() + seconds, turn_at=Clock() + seconds))
    connection.execute(
        update(jobs).where(jobs.c.id == lease.job_id).values(waiting_for=waiting_for)
    )


def fail_attempt(connection: Connection, lease: Lease, problem: Problem, attempts: int) -> None:
    """Hand the shard back or, if it has now failed `attempts` times, fail its job."""
    failures = _release(connection, lease, failed=1)
    if failures is None or failures < attempts:
        return
    if failures > 1:
        detail = f"{problem.detail} The shard was tried {failures} times."
        problem = problem.model_copy(update={"detail": detail})
    fail_job(connection, lease.job_id, problem)


def expired(connection: Connection) -> list[Lease]:
    overdue = select(shards.c.job_id, shards.c.id, shards.c.lease).where(
        shards.c.state == "running", shards.c.due_at < Clock()
    )
    return [Lease(*row) for row in connection.execute(overdue)]


def _release(connection: Connection, lease: Lease, failed: int) -> int | None:
    connection.execute(_LOCK_JOB.with_for_update(), {"job": lease.job_id})
    failures: int | None = connection.scalar(_RELEASE, fence(lease) | {"failed": failed})
    return failures
