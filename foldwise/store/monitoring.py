"""What operators watch: live workers, the queue, and how long shards take."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, select

from foldwise.store.columns import Clock, now
from foldwise.store.database import upsert
from foldwise.store.schema import jobs, shard_times, shards, workers

SHARD_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0, float("inf"))

_LIVE = select(func.coalesce(func.sum(workers.c.processes), 0)).where(
    workers.c.alive_until > Clock()
)


@dataclass(frozen=True)
class QueueState:
    ready_shards: int
    running_shards: int
    oldest_queued_seconds: float


def live_workers(connection: Connection, host: str | None = None) -> int:
    """Worker processes, on one machine or over all."""
    live = _LIVE.where(workers.c.host == host) if host else _LIVE
    return int(connection.execute(live).scalar_one())


def queue_state(connection: Connection) -> QueueState:
    by_state = select(shards.c.state, func.count()).group_by(shards.c.state)
    counts = dict(connection.execute(by_state).all())
    oldest = connection.scalar(
        select(func.min(jobs.c.created_at)).where(
            jobs.c.id.in_(select(shards.c.job_id)), jobs.c.started_at.is_(None)
        )
    )
    age = max(0.0, (now() - oldest).total_seconds()) if oldest else 0.0
    return QueueState(counts.get("ready", 0), counts.get("running", 0), age)


def shard_histogram(connection: Connection) -> tuple[list[tuple[float, int]], float]:
    """Each bucket's upper bound with its cumulative count, and the total of seconds."""
    rows = connection.execute(select(shard_times)).all()
    buckets = [
        (bound, sum(row.shards for row in rows if row.up_to_seconds <= bound))
        for bound in SHARD_BUCKETS
    ]
    return buckets, sum(row.seconds for row in rows)


def record_shard_times(connection: Connection, times: Iterable[float]) -> None:
    by_bucket = defaultdict(list)
    for seconds in times:
        by_bucket[SHARD_BUCKETS[bisect_left(SHARD_BUCKETS, seconds)]].append(seconds)
    for bound, members in sorted(by_bucket.items()):
        added = {"shards": len(members), "seconds": sum(members)}
        totals = {name: shard_times.c[name] + value for name, value in added.items()}
        first = upsert(connection, shard_times).values(up_to_seconds=bound, **added)
        connection.execute(
            first.on_conflict_do_update(index_elements=["up_to_seconds"], set_=totals)
        )


def report_alive(
    connection: Connection, worker_id: str, host: str, processes: int, seconds: float
) -> None:
    state = {"processes": processes, "alive_until": Clock() + seconds}
    first = upsert(connection, workers).values(id=worker_id, host=host, **state)
    connection.execute(first.on_conflict_do_update(index_elements=["id"], set_=state))


def forget_dead_workers(connection: Connection) -> None:
    connection.execute(delete(workers).where(workers.c.alive_until <= Clock()))
