"""A job as callers see it, and the lists that hold jobs and their estimates."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from foldwise.contracts.base import Output, Scalar
from foldwise.contracts.datasets import Dataset
from foldwise.contracts.estimates import Estimate
from foldwise.contracts.problems import Problem
from foldwise.contracts.reports import Report
from foldwise.contracts.requests import JobRequest

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")

Item = TypeVar("Item")


class Progress(Output):
    completed: int
    total: int


class ListedJob(Output):
    id: str
    kind: str
    status: Status
    progress: Progress
    waiting_for: str | None = None
    """Why an unfinished job is not moving, such as that no worker is alive."""
    request: JobRequest
    error: Problem | None = None
    metadata: dict[str, Scalar]
    created_at: datetime
    started_at: datetime | None = None
    completed_at: datetime | None = None


class Job(ListedJob):
    report: Report | None = None


class Validation(Output):
    request: JobRequest
    fits: int


class JobEstimate(Estimate):
    id: str
    job: str
    kind: str
    as_of: datetime
    metadata: dict[str, Scalar]


class Page(Output, Generic[Item]):
    data: list[Item]
    has_more: bool


class DatasetPage(Page[Dataset]):
    """Newest first."""


class JobPage(Page[ListedJob]):
    """Newest first."""


class EstimatePage(Page[JobEstimate]):
    """In order of `as_of`."""
