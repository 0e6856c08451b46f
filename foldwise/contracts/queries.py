"""What the routes take in their query strings."""

from typing import Literal

from pydantic import Field

from foldwise.contracts.base import Input, Name
from foldwise.contracts.jobs import Status
from foldwise.contracts.times import Time

Kind = Literal[
    "decomposition", "cross_validation", "bootstrap", "predictions",
    "learning_curve", "selection", "permutation_test",
]  # fmt: skip


class DatasetQuery(Input):
    limit: int = Field(default=50, ge=1, le=1_000)
    starting_after: str | None = Field(default=None, pattern=r"^ds_[0-9a-f]+$")
    """The id of the last item on the page before."""


class Filters(Input):
    dataset: Name | None = None
    metadata: dict[str, str] = Field(default={}, max_length=20)
    """Written `metadata[key]=value`. Numbers and booleans are spelt as in JSON."""
    since: Time | None = None
    """At this time or later."""
    until: Time | None = None
    """Before this time."""


class JobQuery(Filters):
    """`since` and `until` apply to `created_at`."""

    status: list[Status] = []
    """Repeat it to match any of several."""
    kind: Kind | None = None
    limit: int = Field(default=50, ge=1, le=1_000)
    starting_after: str | None = Field(default=None, pattern=r"^job_[0-9a-f]+$")
    """The id of the last item on the page before."""


class EstimateQuery(Filters):
    """`since` and `until` apply to `as_of`."""

    model: str | None = None
    metric: Name | None = None
    quantity: Name | None = None
    slice_column: str | None = Field(default=None, min_length=1)
    """Without it, only estimates over all rows are listed."""
    slice_value: str | None = None
    """Needs `slice_column`."""
    order: Literal["asc", "desc"] = "asc"
    """By `as_of`."""
    limit: int = Field(default=1_000, ge=1, le=10_000)
    starting_after: Name | None = None
    """The id of the last item on the page before."""


class SubmitQuery(Input):
    validate_only: bool = False
    """Check the request and fill in its defaults, but run nothing."""


class ReportQuery(Input):
    format: Literal["json", "csv", "html"] = "json"


class RowsQuery(Input):
    format: Literal["csv", "parquet"] = "csv"
