"""A project's jobs, as callers see them. Stored JSON is spliced into replies, never parsed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Row,
    bindparam,
    exists,
    func,
    select,
)

from foldwise.contracts.jobs import UNFINISHED, Status
from foldwise.contracts.problems import TooManyJobs
from foldwise.contracts.queries import JobQuery
from foldwise.store.columns import Clock
from foldwise.store.pages import JsonPage, page_rows, place_in_time
from foldwise.store.schema import jobs, reports, tags, workers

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


_LISTED = select(
    jobs.c.id,
    jobs.c.kind,
    jobs.c.status,
    jobs.c.completed,
    jobs.c.total,
    jobs.c.waiting_for,
    exists().where(workers.c.alive_until > Clock()).label("a_worker_lives"),
    jobs.c.created_at,
    jobs.c.started_at,
    jobs.c.completed_at,
    jobs.c.metadata,
    jobs.c.request,
    jobs.c.error,
)
_FIND = (
    _LISTED.add_columns(jobs.c.project, jobs.c.rows_blob_id, reports.c.document)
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
    """Newest first. The order is spelt in the columns of the index that the filters suit."""
    listed = _LISTED.where(jobs.c.project == project, *_filters(query))
    order: list[ColumnElement[Any]] = [jobs.c.id]
    after: Any = [query.starting_after] if query.starting_after else None
    for key, value in query.metadata.items():
        tag = tags.alias()
        listed = listed.where(tag.c.job_id == jobs.c.id, is_tag(tag, project, key, value))
        order = [tag.c.job_id]
    if query.since or query.until:
        order = [jobs.c.created_at, jobs.c.id]
        after = place_in_time(connection, jobs, "created_at", project, query.starting_after)
    rows, has_more = page_rows(connection, listed, order, after, query.limit)
    return JsonPage([_as_json(row) for row in rows], has_more)


def is_tag(tag: FromClause, project: str, key: str, value: str) -> ColumnElement[bool]:
    return (tag.c.project == project) & (tag.c.key == key) & (tag.c.value == value)


def count_outcomes(connection: Connection) -> Mapping[tuple[str, str], int]:
    """Jobs of all projects, by kind and status."""
    counted = select(jobs.c.kind, jobs.c.status, func.count()).group_by(jobs.c.kind, jobs.c.status)
    return {(kind, status): count for kind, status, count in connection.execute(counted)}


def _filters(query: JobQuery) -> list[ColumnElement[bool]]:
    filters: list[ColumnElement[bool]] = []
    if query.status:
        filters.append(jobs.c.status.in_(query.status))
    if query.kind:
        filters.append(jobs.c.kind == query.kind)
    if query.dataset:
        filters.append(jobs.c.dataset_id == query.dataset)
    if query.since:
        filters.append(jobs.c.created_at >= query.since)
    if query.until:
        filters.append(jobs.c.created_at < query.until)
    return filters


def _as_json(row: Row[*tuple[Any, ...]] | list[Any]) -> str:
    job_id, kind, status, completed, total, waiting_for, a_worker_lives, *rest = row
    created_at, started_at, completed_at, metadata, request, error = rest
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
