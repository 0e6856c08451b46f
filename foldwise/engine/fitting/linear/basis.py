"""One matrix in which every split's imputed, scaled and encoded columns are linear.

Filling a gap with `fill` adds `fill` times an indicator of the gap. So the matrix holds the gaps
as zeros beside their indicators, and nothing in it depends on the split.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.engine.arrays import Floats, Ints, Mask
from foldwise.engine.fits import Split
from foldwise.engine.fitting.design import Design, scaler_scale

_CACHED_CELLS = 2**16
# About this many cells can be gathered in the time of one prediction made for the whole table.
_GATHER_ALLOWANCE = 6
# A variance this far below the squares that it is taken from has lost too many digits.
_CANCELLATION = 1e-5


@dataclass(frozen=True)
class Learnt:
    """What the imputer and the scaler learn, for each split of a batch."""

    fills: Floats
    """(splits, columns with gaps), about the basis's centre."""
    scale: Floats
    """(splits, width): what `StandardScaler` divides by."""
    exact: Mask
    """(splits,) False where rounding may have swamped a variance."""


class Basis:
    """Columns: gap indicators, then the terms: a constant, the numbers and the one-hot levels.

    Numbers are centred on a typical value, which a free intercept undoes exactly, so that sums
    of their products keep their digits whatever the offset.
    """

    def __init__(self, design: Design) -> None:
        numbers = design.numbers
        features = [design.data.features[index] for index in design.layout.numeric.tolist()]
        self.gappy = np.flatnonzero([feature.has_gaps for feature in features])
        self.constant = len(self.gappy)
        self.dense = self.constant + 1 + numbers.shape[1]
        self.hot = design.hot + np.int32(self.constant + 1)
        self.centre = typical(numbers)
        self.matrix = np.zeros((len(numbers), self.constant + 1 + design.width))
        self.matrix[:, self.constant] = 1.0
        np.subtract(numbers, self.centre, out=self.matrix[:, self.constant + 1 : self.dense])
        np.put_along_axis(self.matrix, self.hot, 1.0, axis=1)
        for indicator, column in enumerate(self.gappy):
            gaps = np.isnan(numbers[:, column])
            self.matrix[gaps, indicator] = 1.0
            self.matrix[gaps, self.constant + 1 + column] = 0.0

    def learn(self, sums: Floats, squares: Floats) -> Learnt:
        """From (splits, columns) weighted sums of the columns and of their squares."""
        rows, gaps = sums[:, self.constant, None], sums[:, : self.constant]
        sums, squares = sums[:, self.constant + 1 :].copy(), squares[:, self.constant + 1 :].copy()
        fills = sums[:, self.gappy] / np.maximum(rows - gaps, 1)
        sums[:, self.gappy] += fills * gaps
        squares[:, self.gappy] += fills**2 * gaps
        mean = sums / rows
        variance = np.maximum(squares / rows - mean**2, 0.0)
        numeric = len(self.centre)
        exact = (variance >= _CANCELLATION * squares / rows)[:, :numeric].all(axis=1)
        mean[:, :numeric] += self.centre
        # The imputer drops a column that a training set never has, and filling cannot copy that.
        exact &= (gaps < rows).all(axis=1)
        return Learnt(fills, scaler_scale(mean, variance, rows), np.asarray(exact))

    def to_terms(self, sums: Floats, fills: Floats) -> Floats:
        """(splits, ..., columns) sums over the basis to (splits, ..., terms) over imputed terms."""
        terms = sums[..., self.constant :]
        if self.constant:
            terms = terms.copy()
            terms[..., 1 + self.gappy] += _aligned(fills, sums) * sums[..., : self.constant]
        return terms

    def gram_to_terms(self, grams: Floats, fills: Floats) -> Floats:
        """The same for (splits, ..., columns, columns) sums of products."""
        return self.to_terms(self.to_terms(grams, fills).swapaxes(-1, -2), fills)

    def from_terms(self, coefficients: Floats, fills: Floats) -> Floats:
        """(splits, ..., terms) coefficients to (splits, ..., columns) that predict the same."""
        indicators = _aligned(fills, coefficients) * coefficients[..., 1 + self.gappy]
        return np.concatenate([indicators, coefficients], axis=-1)

    def predict(self, coefficients: Floats, splits: Sequence[Split]) -> list[Floats]:
        """From (splits, outputs, columns), an (outputs, rows to predict) array for each split."""
        first = splits[0].predict
        if 2 * len(first) < len(self.matrix) and all(split.predict is first for split in splits):
            # Test rows that all the splits share are gathered once.
            return list(times(coefficients, self.matrix.take(first, axis=0).T))
        pairs = zip(coefficients, splits, strict=True)
        gathered = sum(len(split.predict) for split in splits) * self.matrix.shape[1]
        if gathered < _GATHER_ALLOWANCE * coefficients[..., 0].size * len(self.matrix):
            return [own @ self.matrix.take(split.predict, axis=0).T for own, split in pairs]
        # One pass over the table for the whole batch is cheaper than gathering much of it for each.
        everywhere = times(coefficients, self.matrix.T)
        return [own.take(split.predict, 1) for own, split in zip(everywhere, splits, strict=True)]


def typical(values: Floats) -> Floats:
    """A median of each column over a few rows. A constant column is centred to exactly zero."""
    sample = np.sort(values[:: max(1, len(values) // 256)], axis=0)
    middle = (~np.isnan(sample)).sum(axis=0, keepdims=True) // 2
    return np.nan_to_num(np.take_along_axis(sample, middle, axis=0)[0])  # type: ignore[no-any-return]


def times(stacked: Floats, matrix: Floats) -> Floats:
    """`stacked @ matrix` as one product, where numpy would make one for each leading index."""
    product = stacked.reshape(-1, stacked.shape[-1]) @ matrix
    return product.reshape(*stacked.shape[:-1], -1)


def blocks(rows: int, width: int, cells: int = _CACHED_CELLS) -> Iterator[slice]:
    """Runs of rows, short enough that `width` numbers for each stay in the processor's cache."""
    size = max(cells // width, 64)
    return (slice(start, start + size) for start in range(0, rows, size))


def stacked_counts(splits: Sequence[Split]) -> Ints:
    return np.concatenate([split.counts for split in splits]).reshape(len(splits), -1)


def _aligned(fills: Floats, other: Floats) -> Floats:
    return np.expand_dims(fills, tuple(range(1, other.ndim - 1)))
