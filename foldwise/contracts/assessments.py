"""Details that describe predictions on test rows."""

from foldwise.contracts.base import Output
from foldwise.contracts.estimates import Bounded, OfCandidate


class Confusion(OfCandidate):
    labels: list[str]
    counts: list[list[int]]
    """Rows are true classes, columns predicted ones. Summed over repeats."""


class ReliabilityBin(Output):
    rows: int
    predicted: float
    observed: float
    low: float | None
    high: float | None


class Reliability(OfCandidate):
    label: str
    bins: list[ReliabilityBin]


class Gap(Bounded, OfCandidate):
    """The largest difference between two slices. Its interval allows for having picked them."""

    metric: str
    quantity: str
    train_size: int | None = None
    column: str
    highest: str | None
    """Null for the rows that lack a value, and where `value` is null."""
    lowest: str | None
    value: float | None


class Guarantee(OfCandidate):
    """A bound on the error rate that holds for any distribution."""

    bound: str
    """`hoeffding`, `union` or `vc`."""
    rows: int
    epsilon: float
    error_at_most: float
    vacuous: bool
    rows_needed: int | None = None
    """Test rows that bring `epsilon` down to `interval.precision`."""


class OmnibusTest(Output):
    """Whether any of several models differ."""

    test: str
    statistic: float
    p_value: float
