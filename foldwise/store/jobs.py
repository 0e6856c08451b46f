"""A project's jobs, as callers see them. Stored JSON is spliced into replies, never parsed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, FromClause, bindparam, exists, func, select

from foldwise.contracts.jobs import UNFINISHED, Status
from foldwise.contracts.problems import TooManyJobs
from foldwise.contracts.queries import JobQuery
from foldwise.store.columns import Clock, time_of
from foldwise.store.pages import JsonPage, page_rows
from foldwise.store.schema import jobs, reports, workers
from foldwise.store.tagged import bears_tags, narrowed

NO_WORKER = "No worker is alive. The job goes on when one starts."


@dataclass(frozen=True)
class StoredJob:
    id: str
    project: str
    status: Status
    rows_blob_id: str | None
    listed: str
    """A `ListedJob`, as JSON."""
    report: str | None
    """A `Report`, as JSON."""

    @property
    def has_ended(self) -> bool:
        return self.status not in UNFINISHED

    def json(self) -> str:
        """A `Job`."""
        return f'{self.listed[:-1]},"report":{self.report or "null"}}}'


_A_WORKER_LIVES = exists().where(workers.c.alive_until > Clock()).label("a_worker_lives")
_SHOWN = (
    "id", "kind", "status", "completed", "total", "waiting_for",
    "created_at", "started_at", "completed_at", "metadata", "request", "error",
)  # fmt: skip
_FIND = (
    select(
        *jobs.c[_SHOWN], _A_WORKER_LIVES, jobs.c.project, jobs.c.rows_blob_id, reports.c.document
    )
    .select_from(jobs.outerjoin(reports))
    .where(jobs.c.id.in_(bindparam("ids", expanding=True)))
)
_IS_OWN = select(jobs.c.id).where(
    jobs.c.id == bindparam("job"), jobs.c.project == bindparam("project")
)
_UNFINISHED = select(func.count()).where(
    jobs.c.project == bindparam("project"), jobs.c.status.in_(UNFINISHED)
)
_TAKE_TURN = select(func.pg_advisory_xact_lock(func.hashtext(bindparam("project"))))


def find_jobs(connection: Connection, job_ids: Collection[str]) -> dict[str, StoredJob]:
    """From any project: the caller checks whose each is."""
    found = {}
    for *shown, project, rows_blob_id, report in connection.execute(_FIND, {"ids": list(job_ids)}):
        job_id, _, status = shown[:3]
        found[job_id] = StoredJob(job_id, project, status, rows_blob_id, _as_json(shown), report)
    return found


def owns_job(connection: Connection, project: str, job_id: str) -> bool:
    return connection.scalar(_IS_OWN, {"job": job_id, "project": project}) is not None


def check_room(connection: Connection, project: str, limit: int) -> int:
    """Refuse a project that has its limit of unfinished jobs. Otherwise, how many it has."""
    unfinished: int = connection.execute(_UNFINISHED, {"project": project}).scalar_one()
    if unfinished >= limit:
        raise TooManyJobs(
            f"This project has {unfinished:,} unfinished jobs, and may have {limit:,} "
            "(max_queued_jobs). Wait for some to end, or cancel them."
        )
    return unfinished


def reserve_room(connection: Connection, project: str, limit: int) -> None:
    """`check_room` for the transaction that adds the job, counting concurrent submissions too."""
    unfinished = check_room(connection, project, limit)
    # SQLite's writers always take turns. On PostgreSQL they need to only near the limit.
    if connection.dialect.name == "postgresql" and limit - unfinished < 200:
        connection.execute(_TAKE_TURN, {"project": project})
        check_room(connection, project, limit)


def list_jobs(connection: Connection, project: str, query: JobQuery) -> JsonPage:
    """Newest first."""
    source = narrowed(connection, jobs.c.id, project, query.metadata)
    listed = select(*source.c[_SHOWN], _A_WORKER_LIVES).where(*_filters(source, project, query))
    order, after = _order(query)
    # An index keeps one status in order, so several are read apart and merged.
    parts = [listed.where(source.c.status == status) for status in set(query.status)] or [listed]
    pages = [
        page_rows(connection, part, list(source.c[order]), after, query.limit) for part in parts
    ]
    # A job whose status changed between two parts is in both.
    by_id = {row.id: row for rows, _ in pages for row in rows}
    merged = sorted(by_id.values(), key=attrgetter(*order), reverse=True)
    has_more = len(merged) > query.limit or any(more for _, more in pages)
    return JsonPage([_as_json(row) for row in merged[: query.limit]], has_more)


def _order(query: JobQuery) -> tuple[tuple[str, ...], Sequence[Any] | None]:
    """The columns to page by, and their last values, which outlive the job that had them."""
    last = query.starting_after
    if query.since or query.until:
        return ("created_at", "id"), [time_of(last), last] if last else None
    return ("id",), [last] if last else None


def count_outcomes(connection: Connection) -> Mapping[tuple[str, str], int]:
    """Jobs of all projects, by kind and status."""
    counted = select(jobs.c.kind, jobs.c.status, func.count()).group_by(jobs.c.kind, jobs.c.status)
    return {(kind, status): count for kind, status, count in connection.execute(counted)}


def _filters(source: FromClause, project: str, query: JobQuery) -> Iterator[ColumnElement[bool]]:
    wanted = {"project": project, "kind": query.kind, "dataset_id": query.dataset}
    yield from (source.c[name] == value for name, value in wanted.items() if value is not None)
    yield from bears_tags(source.c.id, project, query.metadata)
    if query.since:
        yield source.c.created_at >= query.since
    if query.until:
        yield source.c.created_at < query.until


def _as_json(row: Sequence[Any]) -> str:
    job_id, kind, status, completed, total, waiting_for, *rest = row
    created_at, started_at, completed_at, metadata, request, error, a_worker_lives = rest
    if status in UNFINISHED and not a_worker_lives:
        waiting_for = NO_WORKER
    state = {
        "id": job_id,
        "kind": kind,
        "status": status,
        "progress": {"completed": completed, "total": total},
        "waiting_for": waiting_for,
        "created_at": created_at,
        "started_at": started_at,
        "completed_at": completed_at,
    }
    stored = f'"metadata":{metadata},"request":{request},"error":{error or "null"}'
    return f"{to_json(state)[:-1].decode()},{stored}}}"
