"""The rows that a job works on, as arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.contracts.findings import Finding
from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.outcomes import Target


@dataclass(frozen=True)
class Feature:
    name: str
    has_gaps: bool = False
    levels: tuple[str, ...] | None = None
    """The sorted values of a text column. None for numbers, and for dates, which become days."""


@dataclass(frozen=True, eq=False)
class Slicing:
    column: str
    values: tuple[str | None, ...]
    """None stands for the rows that lack a value."""
    codes: Ints
    """(rows,) indices into `values`."""


@dataclass(frozen=True, eq=False)
class Data:
    """The dataset's rows that have a target, followed by those of the test dataset, if any."""

    target: Target
    features: tuple[Feature, ...]
    read_matrix: Callable[[], Floats]
    positions: Ints
    """(rows,) where each row stands in the table it came from."""
    appended: int = 0
    """How many of the rows come from the test dataset."""
    groups: Ints | None = None
    """(rows,) codes from 0 without holes."""
    times: Ints | None = None
    """(rows,) ranks from 0 without holes. Equal times have equal ranks."""
    slicings: tuple[Slicing, ...] = ()
    dropped: int = 0
    findings: tuple[Finding, ...] = ()

    @property
    def rows(self) -> int:
        return len(self.positions)

    @property
    def trainable(self) -> int:
        return self.rows - self.appended

    @cached_property
    def has_gaps_in_numbers(self) -> bool:
        return any(each.has_gaps and each.levels is None for each in self.features)

    @cached_property
    def matrix(self) -> Floats:
        """(rows, features) float64, C order: text as indices into its levels, and gaps as NaN.

        It is read on first use, so checking a request never pays for it.
        """
        return np.ascontiguousarray(self.read_matrix(), dtype=np.float64)
