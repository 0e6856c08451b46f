"""What a caller can do with datasets."""

import hashlib
from contextlib import suppress
from functools import partial

from structlog.contextvars import bind_contextvars

from foldwise.contracts.datasets import Dataset, Profile, ReadOptions
from foldwise.contracts.problems import NotFound, Unavailable
from foldwise.contracts.queries import DatasetQuery
from foldwise.store import datasets, idempotency
from foldwise.store.columns import new_id, now
from foldwise.store.idempotency import Attempt
from foldwise.store.pages import JsonPage
from foldwise.tables import read_file
from foldwise_service.gateway import Caller
from foldwise_service.uploads import Upload, read_options


async def create_dataset(caller: Caller, upload: Upload, idempotency_key: str | None = None) -> str:
    """The id of the new dataset, or of the one that this key made before."""
    caller.check_may_write()
    options = read_options(upload.fields, caller.gateway.limits)
    attempt = None
    if idempotency_key is not None:
        # Without the unset options, so that a key still holds after an upgrade adds one.
        body = f"{upload.sha256} {options.model_dump_json(exclude_unset=True)} {upload.name}"
        digest = hashlib.sha256(body.encode()).hexdigest()
        attempt = Attempt(caller.project, "dataset", idempotency_key, digest)
        if earlier := await caller.gateway.read(idempotency.made_earlier, attempt):
            return earlier
    work = partial(_read_and_store, caller, upload, options, attempt)
    return await caller.gateway.digest(upload.path.stat().st_size, work)


async def dataset_json(caller: Caller, dataset_id: str) -> str:
    stored = await caller.gateway.read(datasets.find_dataset, caller.project, dataset_id)
    if stored is None:
        raise _not_found(dataset_id)
    bind_contextvars(dataset_id=dataset_id)
    return stored.document


async def list_datasets(caller: Caller, query: DatasetQuery) -> JsonPage:
    return await caller.gateway.read(datasets.list_datasets, caller.project, query)


async def delete_dataset(caller: Caller, dataset_id: str) -> None:
    caller.check_may_write()
    store = caller.gateway.store

    def delete() -> None:
        with store.database.write() as connection:
            if not datasets.delete_dataset(connection, caller.project, dataset_id):
                raise _not_found(dataset_id)

    await caller.gateway.run(delete)
    bind_contextvars(dataset_id=dataset_id)
    await remove_discarded_files(caller)


async def remove_discarded_files(caller: Caller) -> None:
    with suppress(Unavailable):  # The workers sweep too.
        await caller.gateway.reach_storage(caller.gateway.store.blobs.sweep)


def new_dataset(profile: Profile, name: str, sha256: str) -> Dataset:
    return Dataset(**dict(profile), id=new_id("ds"), name=name, sha256=sha256, created_at=now())


def _read_and_store(
    caller: Caller, upload: Upload, options: ReadOptions, attempt: Attempt | None
) -> str:
    store, parquet = caller.gateway.store, upload.path.with_name("table.parquet")
    profile = read_file(upload.path, upload.name, options, parquet, caller.gateway.limits)
    # Freed here, since removing a large file would stall the event loop.
    upload.path.unlink()
    dataset = new_dataset(profile, upload.name, upload.sha256)
    with store.blobs.stage(parquet) as blob, store.database.write() as connection:
        dataset_id = idempotency.claim(connection, attempt, dataset.id)
        if dataset_id == dataset.id:
            datasets.add_dataset(connection, caller.project, dataset, blob, inline=False)
    parquet.unlink(missing_ok=True)
    return dataset_id


def _not_found(dataset_id: str) -> NotFound:
    return NotFound(f"This project has no dataset {dataset_id[:80]!r}.")
