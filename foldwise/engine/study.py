"""A request made ready to run, and the four steps that a kind of job supplies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from foldwise.contracts.findings import Finding
from foldwise.contracts.limits import Limits
from foldwise.contracts.requests import BaseRequest
from foldwise.engine.arrays import Array
from foldwise.engine.data import Data
from foldwise.engine.fits import Candidate, Split, Trainable
from foldwise.engine.metrics import Metric
from foldwise.engine.outcomes import Outputs, Prediction
from foldwise.engine.results import Results
from foldwise.engine.table import Table

Request = TypeVar("Request", bound=BaseRequest, covariant=True)


@dataclass(frozen=True, eq=False)
class Study(Generic[Request]):
    request: Request
    """With exact column names, model names, task, positive class and metrics filled in."""
    table: Table
    test_table: Table | None
    data: Data
    candidates: tuple[Candidate, ...]
    metrics: tuple[Metric, ...]
    limits: Limits

    @cached_property
    def trainable(self) -> dict[int, Trainable]:
        """The candidates that are fitted, by their place among all."""
        numbered = enumerate(self.candidates)
        return {index: each for index, each in numbered if isinstance(each, Trainable)}

    def metrics_of(self, candidate: Candidate) -> list[Metric]:
        return [metric for metric in self.metrics if metric.needs in candidate.outputs]

    def with_request(self, request: Any) -> "Study[Request]":
        return replace(self, request=request)

    @property
    def outputs(self) -> Outputs:
        """What a fit must give for the metrics to be scored."""
        outputs = Outputs.VALUES
        for metric in self.metrics:
            outputs |= metric.needs
        return outputs


@dataclass(frozen=True, eq=False)
class Partial:
    """What some rounds say about one candidate. Partials merge in the order of their rounds."""

    sums: dict[str, Array] = field(default_factory=dict)
    """Added together: sums for each row, which do not grow with the rounds."""
    stacks: dict[str, Array] = field(default_factory=dict)
    """Joined along the first axis: scores for each split, or predictions that must be kept."""


@dataclass(frozen=True, eq=False)
class Round:
    """Splits that are reduced together, such as a pair of halves, and one candidate's results."""

    index: int
    splits: Sequence[Split]
    predictions: Sequence[Prediction | None]
    """None where the fit failed."""


@dataclass(frozen=True, eq=False)
class Plan:
    """How to run a study. Making one checks the request, and must be cheap: it draws no splits."""

    request: Any
    """The study's request with the kind's own defaults filled in."""
    summarise: Callable[[Sequence[Partial]], Results]
    """From one merged partial for each candidate."""
    rows: Callable[[Sequence[Partial]], Iterator[tuple[Candidate, dict[str, Array]]]]
    """Results for each row, in pieces. `row` indexes the data; the pipeline adds the model."""
    rounds: int = 0
    fits: int = 0
    """For each candidate that is fitted, over all rounds."""
    splits: Callable[[int], Sequence[Split]] = lambda index: ()
    """The splits of one round. They depend on nothing but the request and the index."""
    reduce: Callable[[Candidate, Sequence[Round]], Partial] = lambda candidate, rounds: Partial()
    outputs: Outputs = Outputs.VALUES
    """What the fits should give, as far as each candidate can."""
    findings: tuple[Finding, ...] = ()
    shuffled: bool = True
    """Whether the splits treat the rows as exchangeable."""
