"""The numbers of a report: estimates, and comparisons between models."""

from typing import Literal

from foldwise.contracts.base import Output, Params

SliceKey = dict[str, str | None]
Verdict = Literal["better", "non_inferior", "worse", "inconclusive"]


def candidate_name(model: str, params: Params | None) -> str:
    settings = ", ".join(f"{key}={value}" for key, value in (params or {}).items())
    return f"{model} ({settings})" if settings else model


class OfCandidate(Output):
    model: str
    params: Params | None = None
    """The grid point, if the model has a grid."""


class Bounded(Output):
    low: float | None = None
    high: float | None = None
    level: float | None = None
    """Null for bounds that are no confidence interval, such as a forecast's."""
    method: str | None = None
    reason: str | None = None
    """Why a number is null, or how it departs from the usual method."""


class Estimate(Bounded, OfCandidate):
    metric: str
    quantity: str
    slice: SliceKey | None = None
    """`{column: value}`; the value is null for the rows that lack one."""
    train_size: int | None = None
    rows: int | None = None
    """Distinct rows that were scored."""
    value: float | None


class Posterior(Output):
    """Probabilities that the difference is above, inside and below the margin of equivalence."""

    better: float
    equivalent: float
    worse: float
    margin: float


class Comparison(OfCandidate):
    baseline: str
    baseline_params: Params | None = None
    metric: str
    quantity: str
    slice: SliceKey | None = None
    train_size: int | None = None
    difference: float | None
    """Model minus baseline."""
    low: float | None = None
    high: float | None = None
    test: str
    statistic: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    """By Holm's method, over this metric and quantity's overall comparisons, or its slices'."""
    posterior: Posterior | None = None
    verdict: Verdict
    reason: str | None = None
