"""A project's datasets."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, insert, select

from foldwise.contracts.datasets import Dataset
from foldwise.contracts.jobs import UNFINISHED
from foldwise.contracts.problems import Conflict
from foldwise.contracts.queries import DatasetQuery
from foldwise.store import blobs, idempotency
from foldwise.store.pages import JsonPage, page_rows
from foldwise.store.schema import datasets, jobs


@dataclass(frozen=True)
class StoredDataset:
    blob_id: str
    document: str
    """A `Dataset`, as JSON."""


_OWN = (
    datasets.c.id == bindparam("dataset"),
    datasets.c.project == bindparam("owner"),
    ~datasets.c.inline,
)
_FIND = select(datasets.c.blob_id, datasets.c.document).where(*_OWN)
_HOLD = select(datasets.c.id).where(*_OWN).with_for_update(read=True)
_REMOVE = delete(datasets).where(*_OWN).returning(datasets.c.blob_id)
_ADD = insert(datasets)


def add_dataset(
    connection: Connection, project: str, dataset: Dataset, table: blobs.Staged, *, inline: bool
) -> None:
    blobs.keep(connection, table)
    row = {"id": dataset.id, "project": project, "inline": inline, "blob_id": table.id}
    connection.execute(_ADD, row | {"document": dataset.model_dump_json()})


def find_dataset(connection: Connection, project: str, dataset_id: str) -> StoredDataset | None:
    row = connection.execute(_FIND, {"dataset": dataset_id, "owner": project}).first()
    return None if row is None else StoredDataset(*row)


def hold_dataset(connection: Connection, project: str, dataset_id: str) -> bool:
    """Keep it from being deleted until this transaction ends. False if it is gone."""
    return connection.scalar(_HOLD, {"dataset": dataset_id, "owner": project}) is not None


def list_datasets(connection: Connection, project: str, query: DatasetQuery) -> JsonPage:
    own = select(datasets.c.document).where(datasets.c.project == project, ~datasets.c.inline)
    after = [query.starting_after] if query.starting_after else None
    rows, has_more = page_rows(connection, own, [datasets.c.id], after, query.limit)
    return JsonPage([row.document for row in rows], has_more)


def delete_dataset(connection: Connection, project: str, dataset_id: str) -> bool:
    """False if there is no such dataset. Finished jobs keep their reports."""
    # Deleting first waits for the submissions that hold it, so the check below sees their jobs.
    blob_id = connection.scalar(_REMOVE, {"dataset": dataset_id, "owner": project})
    if blob_id is None:
        return False
    if job_id := _unfinished_user(connection, project, dataset_id):
        raise Conflict(f"{job_id} still needs this dataset. Wait for it to end, or cancel it.")
    blobs.discard(connection, [blob_id])
    idempotency.release(connection, dataset_id)
    return True


def _unfinished_user(connection: Connection, project: str, dataset_id: str) -> str | None:
    uses_it = (jobs.c.dataset_id == dataset_id) | (jobs.c.test_dataset_id == dataset_id)
    user = select(jobs.c.id).where(
        jobs.c.project == project, jobs.c.status.in_(UNFINISHED), uses_it
    )
    job_id: str | None = connection.scalar(user.limit(1))
    return job_id
