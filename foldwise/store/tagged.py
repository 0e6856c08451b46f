"""Filtering by a job's metadata.

Walking a list in order soon fills a page if a tag is common, but reads all of it if the tag is
rare. SQLite cannot tell the two apart, so we count, and start from the rare tag's jobs.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, FromClause, Select, exists, func, select

from foldwise.store.schema import tags

FEW_JOBS = 2_000


def narrowed(
    connection: Connection, job_id: Column[str], project: str, metadata: Mapping[str, str]
) -> FromClause:
    """The table that `job_id` is in, cut down to the jobs of the rarest tag if it is rare."""
    choices = [
        select(tags.c.job_id).where(_is_tag(tags, project, *tag)) for tag in metadata.items()
    ]
    counts = [_count_up_to(connection, tagged, FEW_JOBS + 1) for tagged in choices]
    if not counts or min(counts) > FEW_JOBS:
        return job_id.table
    rows = select(job_id.table).where(job_id.in_(choices[counts.index(min(counts))]))
    return rows.cte("tagged").prefix_with("MATERIALIZED")


def _count_up_to(connection: Connection, rows: Select[Any], most: int) -> int:
    counted = select(func.count()).select_from(rows.limit(most).subquery())
    return connection.execute(counted).scalar_one()


def bears_tags(
    job_id: ColumnElement[str], project: str, metadata: Mapping[str, str]
) -> Iterator[ColumnElement[bool]]:
    for key, value in metadata.items():
        tag = tags.alias()
        yield exists().where(tag.c.job_id == job_id, _is_tag(tag, project, key, value))


def _is_tag(tag: FromClause, project: str, key: str, value: str) -> ColumnElement[bool]:
    return (tag.c.project == project) & (tag.c.key == key) & (tag.c.value == value)
