"""Filtering by a job's metadata.

Walking a list in order soon fills a page if a tag is common, but reads all of it if the tag is
rare. SQLite cannot tell the two apart, so we count, and start from the rare tag's jobs.
"""

from collections.abc import Iterator, Mapping

from sqlalchemy import Column, ColumnElement, Connection, FromClause, exists, select

from foldwise.store.schema import tags

FEW_JOBS = 2_000


def narrowed(
    connection: Connection, job_id: Column[str], project: str, metadata: Mapping[str, str]
) -> FromClause:
    """The table that `job_id` is in, cut down to the jobs of a rare tag if there is one."""
    for key, value in metadata.items():
        tagged = select(tags.c.job_id).where(_is_tag(tags, project, key, value))
        if connection.scalar(tagged.offset(FEW_JOBS).limit(1)) is None:
            rows = select(job_id.table).where(job_id.in_(tagged))
            return rows.cte("tagged").prefix_with("MATERIALIZED")
    return job_id.table


def bears_tags(
    job_id: ColumnElement[str], project: str, metadata: Mapping[str, str]
) -> Iterator[ColumnElement[bool]]:
    for key, value in metadata.items():
        tag = tags.alias()
        yield exists().where(tag.c.job_id == job_id, _is_tag(tag, project, key, value))


def _is_tag(tag: FromClause, project: str, key: str, value: str) -> ColumnElement[bool]:
    return (tag.c.project == project) & (tag.c.key == key) & (tag.c.value == value)
