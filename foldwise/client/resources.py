"""Datasets, jobs and estimates: the API's routes as methods."""

import hashlib
import math
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, Self, Unpack
from urllib.parse import quote

import httpx
from pydantic_core import PydanticSerializationError, from_json, to_json

from foldwise.client.connection import Connection, Reply
from foldwise.client.errors import (
    ClientError,
    JobCanceled,
    JobFailed,
    NotDeclarable,
    StillRunning,
    Unreachable,
)
from foldwise.client.local import embedded_service
from foldwise.client.options import EstimateFilters, JobFilters, Reading, Section
from foldwise.client.progress import Watcher, watching
from foldwise.client.report import Report, frame
from foldwise.client.tables import Table, opened
from foldwise.contracts.datasets import Dataset
from foldwise.contracts.jobs import (
    UNFINISHED,
    DatasetPage,
    EstimatePage,
    Job,
    JobEstimate,
    JobPage,
    ListedJob,
    Validation,
)

if TYPE_CHECKING:
    import pandas as pd

    from foldwise.contracts.catalog import Catalog

JobLike = str | ListedJob | Report
LONGEST_POLL_SECONDS = 30


class Resources:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        progress: bool | Watcher = True,
        retries: int = 5,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        """`url` and `api_key` default to FOLDWISE_URL and FOLDWISE_API_KEY.

        `progress` is whether to draw a bar in a terminal, or a function to call with each poll.
        """
        url = url or os.environ.get("FOLDWISE_URL")
        if not url:
            raise ClientError("Give the service's URL, set FOLDWISE_URL, or use Client.local().")
        api_key = os.environ.get("FOLDWISE_API_KEY") if api_key is None else api_key
        self.url = url
        self.progress = progress
        self._connection = Connection(url, api_key, retries, transport)

    @classmethod
    @contextmanager
    def local(
        cls, *, workers: int | None = None, progress: bool | Watcher = True
    ) -> Iterator[Self]:
        """A client of its own embedded service, which ends with the block and keeps nothing."""
        # With a transport of its own, httpx sends nothing to a proxy that the environment names.
        with (
            embedded_service(workers) as url,
            cls(url, "", progress=progress, transport=httpx.HTTPTransport()) as client,
        ):
            yield client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def upload(
        self,
        table: Table,
        name: str | None = None,
        *,
        reuse: bool = False,
        **options: Unpack[Reading],
    ) -> Dataset:
        """Store a table. `name` is its file name; the options settle how a file is read.

        With `reuse`, the same content, name and options give the same dataset, while that exists.
        """
        form = {
            option: value if isinstance(value, str) else _as_json(value).decode()
            for option, value in options.items()
            if value is not None
        }
        with opened(table) as (file_name, file):
            files = {"file": (name or file_name, file)}
            headers = (
                {"Idempotency-Key": _content_key(file, name or file_name, form)} if reuse else {}
            )
            return self._connection.read(
                Dataset, "POST", "/v1/datasets", data=form, files=files, headers=headers
            )

    def dataset(self, dataset: str | Dataset) -> Dataset:
        return self._connection.read(Dataset, "GET", _dataset_path(dataset))

    def datasets(self) -> Iterator[Dataset]:
        return self._connection.items(DatasetPage, "/v1/datasets", {})

    def delete_dataset(self, dataset: str | Dataset) -> None:
        self._connection.call("DELETE", _dataset_path(dataset))

    def validate(self, request: Section) -> Validation:
        """The request with its defaults filled in, and its number of fits. Nothing is run."""
        return self._post_job(Validation, request, {}, {"validate_only": "true"})

    def submit(self, request: Section, *, idempotency_key: str | None = None) -> Job:
        """Start a job. With a key of your own, a rerun of your program gets the same job."""
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        return self._post_job(Job, request, headers, {})

    def wait(self, job: JobLike, *, timeout: float = math.inf) -> Report:
        """The job's report, once there is one. A failed or canceled job raises."""
        deadline = time.monotonic() + timeout
        # A job or a report in hand shows that the address is right, so an outage will pass.
        patient = timeout == math.inf and not isinstance(job, str)
        with watching(self.progress) as watcher:
            longest = 1 if watcher else LONGEST_POLL_SECONDS
            while True:
                seconds = math.ceil(max(0, min(longest, deadline - time.monotonic())))
                state = self._poll(job, seconds, patient)
                if watcher:
                    watcher(state)
                if state.status not in UNFINISHED or time.monotonic() >= deadline:
                    return _report_of(state)

    def run(self, request: Section) -> Report:
        """Submit and wait. An interrupt, such as Ctrl-C, cancels the job."""
        job = self.submit(request)
        try:
            return self.wait(job)
        except KeyboardInterrupt:
            with suppress(ClientError):
                self.cancel(job)
            raise
        except Unreachable as error:
            raise Unreachable(f"{error} The job was accepted: wait for {job.id} later.") from error

    def job(self, job: JobLike) -> Job:
        return self._poll(job, 0)

    def jobs(self, **filters: Unpack[JobFilters]) -> Iterator[ListedJob]:
        return self._connection.items(JobPage, "/v1/jobs", _query(filters))

    def cancel(self, job: JobLike) -> Job:
        return self._connection.read(Job, "POST", f"{_job_path(job)}/cancel")

    def delete_job(self, job: JobLike) -> None:
        self._connection.call("DELETE", _job_path(job))

    def export(self, job: JobLike, format: Literal["html", "csv", "json"] = "html") -> str:
        """The report as a file's text. The HTML is one self-contained page, with charts."""
        path = f"{_job_path(job)}/report"
        return self._connection.call("GET", path, params={"format": format}).text

    def rows(self, job: JobLike) -> "pd.DataFrame":
        """The results for each row of the table: predictions, or decomposition terms."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        return pq.read_table(pa.BufferReader(self._rows(job, "parquet"))).to_pandas()

    def save_rows(self, job: JobLike, path: str | os.PathLike[str]) -> None:
        """The same as a file: Parquet if its name ends in `.parquet`, and otherwise CSV."""
        file = Path(path)
        file.write_bytes(self._rows(job, "parquet" if file.suffix.lower() == ".parquet" else "csv"))

    def estimates(self, **filters: Unpack[EstimateFilters]) -> Iterator[JobEstimate]:
        """Estimates across jobs, in order of `as_of`."""
        return self._connection.items(EstimatePage, "/v1/estimates", _query(filters))

    def history(self, **filters: Unpack[EstimateFilters]) -> "pd.DataFrame":
        """The same estimates as a frame."""
        return frame(self.estimates(**filters), JobEstimate)

    def catalog(self) -> "Catalog":
        from foldwise.contracts.catalog import Catalog

        return self._connection.read(Catalog, "GET", "/v1/catalog")

    def _rows(self, job: JobLike, format: str) -> bytes:
        path = f"{_job_path(job)}/rows"
        return self._connection.call("GET", path, params={"format": format}).content

    def _poll(self, job: JobLike, seconds: int, patient: bool = False) -> Job:
        headers = {"Prefer": f"wait={seconds}"} if seconds else {}
        return self._connection.read(Job, "GET", _job_path(job), patient=patient, headers=headers)

    def _post_job(
        self, shape: type[Reply], request: Section, headers: dict[str, str], query: dict[str, str]
    ) -> Reply:
        headers = headers | {"Content-Type": "application/json"}
        return self._connection.read(
            shape, "POST", "/v1/jobs", content=_as_json(request), headers=headers, params=query
        )


def _content_key(file: IO[bytes], name: str, form: Mapping[str, str]) -> str:
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
    digest.update(to_json([name, form]))
    return f"table-{digest.hexdigest()}"


def _report_of(job: Job) -> Report:
    if job.report:
        return Report(job=job.id, **dict(job.report))
    if job.error and job.status == "failed":
        raise JobFailed(job.error)
    if job.status == "canceled":
        raise JobCanceled(f"Job {job.id} was canceled.")
    raise StillRunning(f"Job {job.id} is still {job.status}. {job.waiting_for or ''}".strip())


def _job_path(job: JobLike) -> str:
    job_id = job if isinstance(job, str) else job.job if isinstance(job, Report) else job.id
    return f"/v1/jobs/{_segment(job_id)}"


def _dataset_path(dataset: str | Dataset) -> str:
    return f"/v1/datasets/{_segment(dataset if isinstance(dataset, str) else dataset.id)}"


def _segment(identifier: str) -> str:
    if not identifier.strip(".") or "/" in identifier:
        raise ClientError(f"{identifier!r} is not an id.")
    return quote(identifier, safe="")


def _query(filters: Mapping[str, Any]) -> dict[str, Any]:
    query = {name: value for name, value in filters.items() if value is not None}
    query |= {f"metadata[{key}]": value for key, value in query.pop("metadata", {}).items()}
    if isinstance(query.get("dataset"), Dataset):
        query["dataset"] = query["dataset"].id
    return dict(from_json(_as_json(query)))


def _as_json(value: Any) -> bytes:
    try:
        return to_json(value, fallback=_as_list)
    except PydanticSerializationError as error:
        raise NotDeclarable(
            f"A request holds only numbers, text, lists and dicts. {error}. "
            "A splitter is written as in resampling={'scheme': 'kfold', 'folds': 5}."
        ) from error


def _as_list(value: Any) -> Any:
    """numpy's and pandas' arrays and scalars, and ranges, as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else list(value)
