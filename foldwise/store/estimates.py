"""Estimates across a project's jobs, in order of the time that they speak of."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, FromClause, Row, select

from foldwise.contracts.problems import Invalid
from foldwise.contracts.queries import EstimateQuery
from foldwise.store.pages import JsonPage, page_rows
from foldwise.store.schema import OVERALL, estimates, jobs
from foldwise.store.tagged import bears_tags, narrowed

_YEAR_ONE, _MICROSECOND = datetime.min.replace(tzinfo=UTC), timedelta(microseconds=1)
_LISTED_ID = re.compile(r"(est_[0-9a-f]+)_([0-9a-f]+)")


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
        after=_place_of(query.starting_after) if query.starting_after else None,
        limit=query.limit,
        descending=query.order == "desc",
    )
    return JsonPage([_as_json(row) for row in rows], has_more)


def listed_id(row_id: str, as_of: datetime) -> str:
    """It holds the estimate's place in the list, so paging goes on after the job is deleted."""
    return f"{row_id}_{(as_of - _YEAR_ONE) // _MICROSECOND:x}"


def _place_of(last_id: str) -> tuple[datetime, str]:
    if parts := _LISTED_ID.fullmatch(last_id):
        with suppress(OverflowError):
            return _YEAR_ONE + int(parts[2], 16) * _MICROSECOND, parts[1]
    raise Invalid(
        "/starting_after",
        f"{last_id[:80]!r} is not an estimate's id. Send the `id` that ended the page before.",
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
    row_id, job_id, as_of, document, kind, metadata = row
    context = to_json({"id": listed_id(row_id, as_of), "job": job_id, "kind": kind, "as_of": as_of})
    return f'{context[:-1].decode()},"metadata":{metadata},{document[1:]}'
