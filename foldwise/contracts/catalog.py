"""What this deployment can fit and measure."""

from typing import Literal

from foldwise.contracts.base import Output, Params, Task
from foldwise.contracts.limits import Limits


class EstimatorEntry(Output):
    name: str
    role: Literal["classifier", "regressor", "transformer", "composite"]
    params: Params
    """The parameters that a request may set, with their defaults."""


class MetricEntry(Output):
    name: str
    task: Task
    direction: Literal["higher", "lower"] | None
    """Which way is better. Null for a metric with an ideal value."""
    low: float | None
    high: float | None


class Catalog(Output):
    estimators: list[EstimatorEntry]
    metrics: list[MetricEntry]
    limits: Limits
