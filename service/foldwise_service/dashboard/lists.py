"""The pages that list jobs and datasets."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response

from foldwise.contracts.base import Output
from foldwise.contracts.jobs import JobPage, ListedJob
from foldwise.contracts.problems import Invalid, NotFound
from foldwise.contracts.queries import DatasetQuery, JobQuery
from foldwise_service import datasets, jobs
from foldwise_service.dashboard.access import show
from foldwise_service.dashboard.upload_form import UploadForm
from foldwise_service.gateway import Caller
from foldwise_service.queries import parse_query

Query = TypeVar("Query", bound=BaseModel)
Shape = TypeVar("Shape", bound=BaseModel)

PAGE_SIZE, RECENT = 25, 6


class _Named(Output):
    name: str


class _ListedDataset(_Named):
    """No more than a list shows, since a dataset may have thousands of columns."""

    id: str
    rows: int
    columns: list[Output]
    created_at: datetime


class _DatasetPage(Output):
    data: list[_ListedDataset]
    has_more: bool


async def home(request: Request, caller: Caller) -> Response:
    return await show(
        request,
        "home.html",
        jobs=await job_list(caller, JobQuery(limit=RECENT)),
        datasets=await _dataset_page(caller, DatasetQuery(limit=RECENT)),
        upload=UploadForm(),
    )


async def list_jobs(request: Request, caller: Caller) -> Response:
    listed = await job_list(caller, filters(request, JobQuery, limit=str(PAGE_SIZE)))
    older = next_page(request, listed.jobs[-1].id) if listed.has_more else None
    return await show(request, "jobs.html", jobs=listed, older=older, typed=request.query_params)


async def list_datasets(request: Request, caller: Caller) -> Response:
    page = await _dataset_page(caller, filters(request, DatasetQuery, limit=str(PAGE_SIZE)))
    older = next_page(request, page.data[-1].id) if page.has_more else None
    return await show(request, "datasets.html", datasets=page, older=older, upload=UploadForm())


@dataclass(frozen=True)
class JobList:
    jobs: list[ListedJob]
    has_more: bool
    dataset_names: dict[str, str]


async def job_list(caller: Caller, query: JobQuery) -> JobList:
    page = await parsed(caller, JobPage, (await jobs.list_jobs(caller, query)).json())
    return JobList(page.data, page.has_more, await dataset_names(caller, page.data))


async def dataset_names(caller: Caller, listed: Iterable[ListedJob]) -> dict[str, str]:
    """By id. A dataset may be deleted before its jobs are."""
    names = {}
    for dataset_id in {job.request.dataset for job in listed if job.request.dataset}:
        with suppress(NotFound):
            document = await datasets.dataset_json(caller, dataset_id)
            names[dataset_id] = (await parsed(caller, _Named, document)).name
    return names


async def parsed(caller: Caller, shape: type[Shape], document: str) -> Shape:
    return await caller.gateway.run(partial(shape.model_validate_json, document))


def filters(request: Request, model: type[Query], **defaults: str) -> Query:
    """A form sends its empty fields too, and has one field, `tag`, for a metadata filter."""
    given = [(name, value) for name, value in request.query_params.multi_items() if value]
    unset = [(name, value) for name, value in defaults.items() if name not in dict(given)]
    pairs = [_tag_filter(value) if name == "tag" else (name, value) for name, value in given]
    return parse_query(QueryParams([*unset, *pairs]), model)


def next_page(request: Request, last_id: str) -> str:
    kept = [pair for pair in request.query_params.multi_items() if pair[0] != "starting_after"]
    return "?" + urlencode([*kept, ("starting_after", last_id)])


def _tag_filter(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise Invalid("/tag", f"Write the metadata filter as key=value; received {text[:80]!r}.")
    return f"metadata[{key}]", value


async def _dataset_page(caller: Caller, query: DatasetQuery) -> _DatasetPage:
    return await parsed(caller, _DatasetPage, (await datasets.list_datasets(caller, query)).json())
