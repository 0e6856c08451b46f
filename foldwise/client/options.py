"""The keyword arguments of the client's methods. Each is the API's field of the same name."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict

from foldwise.client.tables import Table
from foldwise.contracts.base import Input, Scalar, Task
from foldwise.contracts.datasets import ColumnType, Dataset, Format
from foldwise.contracts.jobs import Status

Source = Table | Dataset
"""A table to upload, or a dataset that is there already, or its id."""
Section = Mapping[str, Any] | Input


class Reading(TypedDict, total=False):
    format: Format
    header: bool
    delimiter: str
    quote: Literal['"', "'", "none"]
    decimal: Literal[".", ","]
    day_first: bool
    encoding: str
    sheet: str
    skip_rows: int
    drop_lines: Sequence[int]
    keep_totals: bool
    missing: Sequence[str]
    types: Mapping[str, ColumnType]


class Common(TypedDict, total=False):
    task: Task
    labels: Sequence[Scalar]
    positive: Scalar
    group: str
    time: str | Sequence[str]
    metrics: Sequence[str]
    interval: Section
    compare: Section
    seed: int
    metadata: Mapping[str, Scalar]
    as_of: datetime | str
    webhook: str


class Fitting(Common, total=False):
    features: Sequence[str]
    exclude: Sequence[str]
    resampling: Section
    fitter: Literal["auto", "sklearn"]


class Decomposition(Fitting, total=False):
    slices: Sequence[str]
    test_dataset: Source
    train_sizes: Sequence[int]
    truth: str
    noise: Literal["replicates", "neighbours"]


class CrossValidation(Fitting, total=False):
    slices: Sequence[str]
    test_dataset: Source
    train_scores: bool


class Predictions(Common, total=False):
    slices: Sequence[str]


class LearningCurve(Fitting, total=False):
    test_dataset: Source
    train_sizes: Sequence[int]
    forecast_sizes: Sequence[int]
    goal: float


class Selection(Fitting, total=False):
    test_dataset: Source
    method: Literal["nested", "three_way", "bias_corrected"]
    inner_folds: int
    rule: Literal["best", "one_standard_error"]
    simplest: Literal["first", "last"]


class PermutationTest(Fitting, total=False):
    permutations: int


class Filters(TypedDict, total=False):
    dataset: str | Dataset
    metadata: Mapping[str, Scalar]
    since: datetime | str
    until: datetime | str
    limit: int
    """Items in a page. All pages are read."""


class JobFilters(Filters, total=False):
    status: Status | Sequence[Status]
    kind: str


class EstimateFilters(Filters, total=False):
    model: str
    metric: str
    quantity: str
    slice_column: str
    slice_value: str
    order: Literal["asc", "desc"]
