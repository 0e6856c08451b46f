"""Datasets, jobs and estimates: the API's routes as methods."""

import math
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack
from urllib.parse import quote

import httpx
from pydantic_core import to_json, to_jsonable_python

from foldwise.client.connection import Connection
from foldwise.client.errors import ClientError, JobCanceled, JobFailed, StillRunning
from foldwise.client.local import embedded_service
from foldwise.client.options import EstimateFilters, JobFilters, Reading, Section
from foldwise.client.progress import Watcher, watching
from foldwise.client.report import Report, frame
from foldwise.client.tables import Table, opened
from foldwise.contracts.base import Output
from foldwise.contracts.catalog import Catalog
from foldwise.contracts.datasets import Dataset
from foldwise.contracts.jobs import UNFINISHED, Job, JobEstimate, ListedJob, Validation

if TYPE_CHECKING:
    import pandas as pd

Reply = TypeVar("Reply", bound=Output)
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

    def upload(self, table: Table, name: str | None = None, **options: Unpack[Reading]) -> Dataset:
        """Store a table. `name` is its file name; the options settle how a file is read."""
        form = {
            option: value if isinstance(value, str) else to_json(value, fallback=_as_list)
            for option, value in options.items()
            if value is not None
        }
        with opened(table) as (file_name, file):
            files = {"file": (name or file_name, file)}
            response = self._connection.call("POST", "/v1/datasets", data=form, files=files)
        return _read(Dataset, response)

    def dataset(self, dataset: str | Dataset) -> Dataset:
        return _read(Dataset, self._connection.call("GET", _dataset_path(dataset)))

    def datasets(self) -> Iterator[Dataset]:
        return _read_each(Dataset, self._connection.items("/v1/datasets", {}))

    def delete_dataset(self, dataset: str | Dataset) -> None:
        self._connection.call("DELETE", _dataset_path(dataset))

    def validate(self, request: Section) -> Validation:
        """The request with its defaults filled in, and its number of fits. Nothing is run."""
        response = self._post_job(request, {}, {"validate_only": "true"})
        return _read(Validation, response)

    def submit(self, request: Section, *, idempotency_key: str | None = None) -> Job:
        """Start a job. With a key of your own, a rerun of your program gets the same job."""
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        return _read(Job, self._post_job(request, headers, {}))

    def wait(self, job: JobLike, *, timeout: float = math.inf) -> Report:
        """The job's report, once there is one. A failed or canceled job raises."""
        deadline = time.monotonic() + timeout
        with watching(self.progress) as watcher:
            longest = 1 if watcher else LONGEST_POLL_SECONDS
            while True:
                seconds = math.ceil(max(0, min(longest, deadline - time.monotonic())))
                state = self._poll(job, seconds)
                if watcher:
                    watcher(state)
                if state.status not in UNFINISHED or time.monotonic() >= deadline:
                    return report_of(state)

    def run(self, request: Section) -> Report:
        """Submit and wait. An interrupt, such as Ctrl-C, cancels the job."""
        job = self.submit(request)
        try:
            return self.wait(job)
        except KeyboardInterrupt:
            with suppress(ClientError):
                self.cancel(job)
            raise

    def job(self, job: JobLike) -> Job:
        return self._poll(job, 0)

    def jobs(self, **filters: Unpack[JobFilters]) -> Iterator[ListedJob]:
        return _read_each(ListedJob, self._connection.items("/v1/jobs", _query(filters)))

    def cancel(self, job: JobLike) -> Job:
        return _read(Job, self._connection.call("POST", f"{_job_path(job)}/cancel"))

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

        path = f"{_job_path(job)}/rows"
        content = self._connection.call("GET", path, params={"format": "parquet"}).content
        return pq.read_table(pa.BufferReader(content)).to_pandas()

    def estimates(self, **filters: Unpack[EstimateFilters]) -> Iterator[JobEstimate]:
        """Estimates across jobs, in order of `as_of`."""
        items = self._connection.items("/v1/estimates", _query(filters))
        return _read_each(JobEstimate, items)

    def history(self, **filters: Unpack[EstimateFilters]) -> "pd.DataFrame":
        """The same estimates as a frame."""
        return frame(self.estimates(**filters), JobEstimate)

    def catalog(self) -> Catalog:
        return _read(Catalog, self._connection.call("GET", "/v1/catalog"))

    def _poll(self, job: JobLike, seconds: int) -> Job:
        headers = {"Prefer": f"wait={seconds}"} if seconds else {}
        response = self._connection.call("GET", _job_path(job), headers=headers)
        return _read(Job, response)

    def _post_job(
        self, request: Section, headers: dict[str, str], query: dict[str, str]
    ) -> httpx.Response:
        headers = headers | {"Content-Type": "application/json"}
        body = to_json(request, fallback=_as_list)
        return self._connection.call(
            "POST", "/v1/jobs", content=body, headers=headers, params=query
        )


def _read(shape: type[Reply], response: httpx.Response) -> Reply:
    # A reply echoes its request, which from a newer server may have fields that we would refuse.
    return shape.model_validate_json(response.content, extra="ignore")


def _read_each(shape: type[Reply], items: Iterator[Any]) -> Iterator[Reply]:
    return (shape.model_validate(item, extra="ignore") for item in items)


def report_of(job: Job) -> Report:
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
    return dict(to_jsonable_python(query))


def _as_list(value: Any) -> Any:
    """numpy's and pandas' arrays and scalars, and ranges, as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else list(value)
