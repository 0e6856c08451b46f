"""The table as the default preprocessing encodes it, shared by all the splits of a job."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.engine.arrays import Array, Floats, Ints, Mask
from foldwise.engine.data import Data
from foldwise.engine.fits import Split
from foldwise.engine.fitting.compiled import kernel
from foldwise.engine.models.encoding import Layout


@dataclass(frozen=True, slots=True)
class Columns:
    """What imputer, encoder and scaler learn from one training set. Each is (width,)."""

    present: Mask
    """False for a level that it lacks or a number that it never has: scikit-learn drops those."""
    mean: Floats
    """Also the value that fills gaps. 0 where not present."""
    scale: Floats
    """What `StandardScaler` divides by. 1 for a constant column."""


@dataclass(frozen=True, eq=False)
class Design:
    """Encoded columns are the numbers, then each text column's levels and its gap level."""

    data: Data

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.data.features)

    @property
    def width(self) -> int:
        return self.layout.width

    @cached_property
    def numbers(self) -> Floats:
        """(rows, numeric features) with gaps as NaN. Not a copy if there is no text."""
        return self.layout.numbers(self.data.matrix)

    @cached_property
    def hot(self) -> Ints:
        """(rows, text features) int32: the encoded columns in which each row has a 1."""
        return self.layout.hot(self.data.matrix)

    @cached_property
    def matrix(self) -> Floats:
        """(rows, width) with gaps in numbers as NaN. Not a copy if there is no text."""
        return self.layout.dense(self.numbers, self.hot)

    @cached_property
    def gaps(self) -> tuple[Ints, ...]:
        """The rows and the columns of the missing numbers."""
        return np.nonzero(np.isnan(self.numbers))

    def columns(self, counts: Ints, imputed: bool = True) -> Columns:
        moments = np.zeros((4, self.width))
        _moments(self.numbers, self.hot, counts, moments)
        seen, mean, variance, _ = moments
        rows = np.full(self.width, float(counts.sum()))
        if not imputed:
            # The scaler passes over gaps, where filled ones would have counted as the mean.
            known = np.maximum(seen[: self.numbers.shape[1]], 1)
            variance[: len(known)] *= rows[0] / known
            rows[: len(known)] = known
        return Columns(seen > 0, mean, scaler_scale(mean, variance, rows))

    def labels(self, split: Split) -> Array:
        """(rows,) the target that this split trains on."""
        values = self.data.target.values
        return values if split.label_order is None else values[split.label_order]


def scaler_scale(mean: Floats, variance: Floats, rows: float | Floats) -> Floats:
    """The standard deviation, or 1 where `StandardScaler` puts it down to rounding."""
    rounding = rows * np.finfo(np.float64).eps
    constant = variance <= rounding * variance + (rounding * mean) ** 2
    return np.sqrt(np.where(constant, 1.0, variance))


def warm_up() -> None:
    _moments(np.ones((1, 1)), np.ones((1, 1), np.int32), np.ones(1, np.uint8), np.zeros((4, 2)))


@kernel
def _moments(numbers: Floats, hot: Ints, counts: Ints, zeros: Floats) -> None:
    """Fill in rows with a value, mean and variance. A second pass corrects the first's rounding."""
    seen, mean, variance, drift = zeros[0], zeros[1], zeros[2], zeros[3]
    numeric, total = numbers.shape[1], 0.0
    for row in range(len(counts)):
        count = np.float64(counts[row])
        if count > 0:
            total += count
            for column in range(numeric):
                known = not np.isnan(numbers[row, column])
                seen[column] += count if known else 0.0
                mean[column] += count * numbers[row, column] if known else 0.0
            for feature in range(hot.shape[1]):
                seen[hot[row, feature]] += count
    for column in range(numeric):
        mean[column] /= max(seen[column], 1.0)
    for row in range(len(counts)):
        count = np.float64(counts[row])
        if count > 0:
            for column in range(numeric):
                deviation = numbers[row, column] - mean[column]
                deviation = 0.0 if np.isnan(deviation) else deviation
                drift[column] += count * deviation
                variance[column] += count * deviation * deviation
    for column in range(numeric):
        shift = drift[column] / max(seen[column], 1.0)
        mean[column] += shift
        variance[column] = max(variance[column] - drift[column] * shift, 0.0) / total
    for column in range(numeric, len(seen)):
        mean[column] = seen[column] / total
        variance[column] = mean[column] * (1 - mean[column])
