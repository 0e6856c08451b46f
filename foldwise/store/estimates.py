"""Estimates across a project's jobs, in order of the time that they speak of."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, FromClause, Row, select

from foldwise.contracts.problems import UnknownId
from foldwise.contracts.queries import EstimateQuery
from foldwise.store.pages import JsonPage, page_rows
from foldwise.store.schema import OVERALL, estimates, jobs
from foldwise.store.tagged import bears_tags, narrowed


def list_estimates(connection: Connection, project: str, query: EstimateQuery) -> JsonPage:
    source = narrowed(connection, estimates.c.job_id, project, query.metadata)
    # Subqueries, since they are run only for the rows of the page.
    of_job = [
        select(column).where(jobs.c.id == source.c.job_id).scalar_subquery()
        for column in (jobs.c.kind, jobs.c.metadata)
    ]
    listed = select(source.c.id, source.c.job_id, source.c.as_of, source.c.document, *of_job)
    rows, has_more = page_rows(
        connection,
        listed.where(*_filters(source, project, query)),
        order=[source.c.as_of, source.c.id],
        after=_place_of(connection, project, query.starting_after),
        limit=query.limit,
        descending=query.order == "desc",
    )
    return JsonPage([_as_json(row) for row in rows], has_more)


def _place_of(connection: Connection, project: str, last_id: str | None) -> Sequence[Any] | None:
    """The time and id of the estimate that ended the page before."""
    if last_id is None:
        return None
    own = (estimates.c.id == last_id) & (estimates.c.project == project)
    if place := connection.execute(select(estimates.c.as_of, estimates.c.id).where(own)).first():
        return tuple(place)
    raise UnknownId(
        "/starting_after", f"{last_id!r} is not in this list. Its job may have been deleted."
    )


def _filters(
    source: FromClause, project: str, query: EstimateQuery
) -> Iterator[ColumnElement[bool]]:
    wanted = {
        "project": project,
        "dataset_id": query.dataset,
        "model": query.model,
        "metric": query.metric,
        "quantity": query.quantity,
        "slice_column": query.slice_column or OVERALL,
        "slice_value": query.slice_value,
    }
    yield from (source.c[name] == value for name, value in wanted.items() if value is not None)
    yield from bears_tags(source.c.job_id, project, query.metadata)
    if query.since:
        yield source.c.as_of >= query.since
    if query.until:
        yield source.c.as_of < query.until


def _as_json(row: Row[*tuple[Any, ...]]) -> str:
    estimate_id, job_id, as_of, document, kind, metadata = row
    context = to_json({"id": estimate_id, "job": job_id, "kind": kind, "as_of": as_of})
    return f'{context[:-1].decode()},"metadata":{metadata},{document[1:]}'
