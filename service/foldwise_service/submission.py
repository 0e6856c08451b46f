"""From the body of a request to a job in the queue."""

import hashlib
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError
from pydantic_core import to_json
from sqlalchemy import Connection
from structlog.contextvars import bind_contextvars

from foldwise.contracts.datasets import Dataset
from foldwise.contracts.jobs import Validation
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import FoldwiseError, Invalid, NotFound, UnknownId
from foldwise.contracts.requests import REQUEST, AnyRequest
from foldwise.engine import pipeline
from foldwise.engine.table import Table
from foldwise.store import datasets, idempotency, jobs, lifecycle, monitoring
from foldwise.store.columns import new_id
from foldwise.store.idempotency import Attempt
from foldwise.store.jobs import StoredJob
from foldwise.store.storage import MissingBlob
from foldwise.store.webhooks import check_webhook
from foldwise.tables import read_columns
from foldwise_service import strict_json
from foldwise_service.datasets import new_dataset
from foldwise_service.field_errors import invalid_fields
from foldwise_service.gateway import Caller, Gateway
from foldwise_service.scratch import scratch_folder


@dataclass(frozen=True)
class _InlineTable:
    dataset: Dataset
    parquet: bytes

    def table(self) -> Table:
        columns = pq.ParquetFile(pa.BufferReader(self.parquet)).read(use_threads=False)
        return Table(self.dataset, self.dataset.sha256, columns.column)


@dataclass(frozen=True)
class _Checked:
    prepared: pipeline.Prepared
    """Its request is resolved, and without its `data`."""
    inline: _InlineTable | None


async def validate(caller: Caller, body: bytes) -> Validation:
    def check() -> _Checked:
        return _check(caller, _parse(body, caller.gateway.limits))

    prepared = (await caller.gateway.digest(len(body), check)).prepared
    return Validation(request=prepared.request, fits=prepared.fits)


async def submit(caller: Caller, body: bytes, idempotency_key: str | None = None) -> StoredJob:
    """The new job, or the one that this key made before."""
    caller.check_may_write()
    job = await caller.gateway.digest(len(body), partial(_submit, caller, body, idempotency_key))
    bind_contextvars(job_id=job.id)
    return job


def warm_up(gateway: Gateway) -> None:
    """Load the libraries that reading a table needs, so that the first caller does not wait."""
    with suppress(FoldwiseError), scratch_folder(gateway.scratch) as folder:
        read_columns({"x": [0.5], "y": ["a"]}, folder / "table.parquet", gateway.limits)


def _submit(caller: Caller, body: bytes, key: str | None) -> StoredJob:
    gateway = caller.gateway
    request = _parse(body, gateway.limits)
    attempt = None if key is None else Attempt(caller.project, "job", key, _sha256(request))
    with gateway.store.database.read() as connection:
        earlier = idempotency.made_earlier(connection, attempt)
        if earlier and (job := jobs.find_jobs(connection, [earlier]).get(earlier)):
            return job
        jobs.check_room(connection, caller.project, gateway.limits.max_queued_jobs)
        workers = monitoring.live_workers(connection)
    return _enqueue(caller, _check(caller, request), attempt, max(1, workers))


def _parse(body: bytes, limits: Limits) -> AnyRequest:
    document = strict_json.parse(body, limits)
    try:
        return REQUEST.validate_python(document)
    except ValidationError as error:
        raise invalid_fields(error.errors(), AnyRequest) from None


def _check(caller: Caller, request: AnyRequest) -> _Checked:
    gateway = caller.gateway
    if request.dataset is None and request.data is None:
        raise Invalid(
            "/dataset", "Give `dataset`, the id of an upload, or a small table in `data`."
        )
    if request.dataset is not None and request.data is not None:
        raise Invalid("/data", "Both `dataset` and `data` were given. Keep one.")
    if request.webhook is not None:
        check_webhook(request.webhook, gateway.settings)
    tables = _uploaded_tables(caller, request)
    inline = _read_inline(gateway, request)
    table = inline.table() if inline else tables["dataset"]
    bare = request.model_copy(update={"data": None})
    try:
        prepared = pipeline.prepare(bare, table, tables.get("test_dataset"), gateway.limits)
    except MissingBlob:
        _uploaded_tables(caller, request)  # A 404, if a dataset was deleted meanwhile.
        raise
    return _Checked(prepared, inline)


def _named_datasets(request: AnyRequest) -> dict[str, str]:
    """Their ids, by field."""
    named = {field: getattr(request, field, None) for field in ("dataset", "test_dataset")}
    return {field: dataset_id for field, dataset_id in named.items() if dataset_id}


def _uploaded_tables(caller: Caller, request: AnyRequest) -> dict[str, Table]:
    tables = {}
    for field, dataset_id in _named_datasets(request).items():
        with caller.gateway.store.database.read() as connection:
            stored = datasets.find_dataset(connection, caller.project, dataset_id)
        if stored is None:
            raise _unknown_dataset(field, dataset_id)
        tables[field] = caller.gateway.tables.table(stored)
    return tables


def _read_inline(gateway: Gateway, request: AnyRequest) -> _InlineTable | None:
    if request.data is None:
        return None
    with scratch_folder(gateway.scratch) as folder:
        parquet = folder / "table.parquet"
        profile = read_columns(request.data, parquet, gateway.limits)
        return _InlineTable(
            new_dataset(profile, "data", _sha256(request.data)), parquet.read_bytes()
        )


def _enqueue(caller: Caller, checked: _Checked, attempt: Attempt | None, workers: int) -> StoredJob:
    store, prepared, inline = caller.gateway.store, checked.prepared, checked.inline
    spans = pipeline.first_shards(prepared, workers)
    staging = store.blobs.stage(inline.parquet) if inline else nullcontext()
    with staging as blob, store.database.write() as connection:
        job_id = new_id("job")
        winner = idempotency.claim(connection, attempt, job_id)
        if winner == job_id:
            jobs.reserve_room(connection, caller.project, caller.gateway.limits.max_queued_jobs)
            named = _hold_datasets(connection, caller.project, prepared.request)
            if inline and blob:
                datasets.add_dataset(connection, caller.project, inline.dataset, blob, inline=True)
            lifecycle.enqueue(
                store,
                connection,
                job_id=job_id,
                project=caller.project,
                request=prepared.request,
                dataset_id=inline.dataset.id if inline else named["dataset"],
                test_dataset_id=named.get("test_dataset"),
                total=prepared.total,
                spans=spans,
            )
        # Read before the commit, so that nothing can fail between accepting a job and saying so.
        if job := jobs.find_jobs(connection, [winner]).get(winner):
            return job
        raise NotFound(f"{winner}, which this Idempotency-Key made, has just been deleted.")


def _hold_datasets(connection: Connection, project: str, request: AnyRequest) -> dict[str, str]:
    named = _named_datasets(request)
    for field, dataset_id in named.items():
        if not datasets.hold_dataset(connection, project, dataset_id):
            raise _unknown_dataset(field, dataset_id)
    return named


def _unknown_dataset(field: str, dataset_id: str) -> UnknownId:
    return UnknownId(
        f"/{field}",
        f"This project has no dataset {dataset_id[:80]!r}. "
        "Give the `id` that POST /v1/datasets answered with.",
    )


def _sha256(value: object) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()
