"""An estimate with its value in each split, and the variance that those imply."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.engine.arrays import Floats


@dataclass(frozen=True, eq=False)
class Sample:
    value: float
    replicates: Floats
    """(splits,) NaN where a split failed or says nothing."""
    overlap: float
    """Test rows over training rows: the price of splits that share their training rows."""
    units: int
    """Distinct rows, or groups, that were tested."""

    @cached_property
    def defined(self) -> Floats:
        return self.replicates[np.isfinite(self.replicates)]

    @cached_property
    def variance(self) -> float:
        """Of the estimate, by Nadeau and Bengio (2003). NaN if it rests on one split or unit."""
        if self.freedom < 1:
            return np.nan
        # Values that are equal but for rounding must not give an interval of almost no width.
        if np.ptp(self.defined) <= 1e-13 * np.abs(self.defined).max():
            return 0.0
        return float((1 / len(self.defined) + self.overlap) * self.defined.var(ddof=1))

    @property
    def freedom(self) -> int:
        return min(len(self.defined), self.units) - 1

    def __sub__(self, other: "Sample") -> "Sample":
        """The paired difference, on the splits that both have."""
        differences = self.replicates - other.replicates
        shared = np.isfinite(differences)
        value = self.value - other.value
        if not shared.sum() == len(self.defined) == len(other.defined):
            value = differences[shared].mean() if shared.any() else np.nan
        return Sample(float(value), differences, self.overlap, min(self.units, other.units))


def mean_of(replicates: Floats, overlap: float, units: int) -> Sample:
    defined = replicates[np.isfinite(replicates)]
    return Sample(float(defined.mean()) if len(defined) else np.nan, replicates, overlap, units)
