"""The default preprocessing: the training mean for missing numbers, and one-hot text."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.data import Feature


class Layout:
    """Where features go: the numbers first, then each text column's levels and its gap level."""

    def __init__(self, features: Sequence[Feature]) -> None:
        is_text = np.array([feature.levels is not None for feature in features], dtype=bool)
        self.numeric, self.text = np.flatnonzero(~is_text), np.flatnonzero(is_text)
        sizes = [levels_of(features[index]) for index in self.text.tolist()]
        bounds = len(self.numeric) + np.cumsum([0, *sizes])
        self.starts, self.ends, self.width = bounds[:-1], bounds[1:], int(bounds[-1])

    def numbers(self, matrix: Floats) -> Floats:
        return matrix.take(self.numeric, axis=1) if len(self.text) else matrix

    def hot(self, matrix: Floats) -> Ints:
        codes = matrix.take(self.text, axis=1)
        columns = np.where(np.isnan(codes), self.ends - 1, codes + self.starts)
        return np.asarray(columns, dtype=np.int32)

    def dense(self, numbers: Floats, hot: Ints) -> Floats:
        if not len(self.text):
            return numbers
        encoded = np.zeros((len(numbers), self.width))
        encoded[:, : len(self.numeric)] = numbers
        np.put_along_axis(encoded, hot, 1.0, axis=1)
        return encoded

    def compressed(self, numbers: Floats, hot: Ints) -> Any:
        values = np.hstack([numbers, np.ones(hot.shape)])
        columns = np.hstack([np.broadcast_to(np.arange(numbers.shape[1]), numbers.shape), hot])
        starts = np.arange(0, values.size + 1, values.shape[1])
        shape = len(values), self.width
        return sparse.csr_matrix((values.ravel(), columns.ravel(), starts), shape=shape)


def levels_of(feature: Feature) -> int:
    """How many columns one-hot encoding makes of a feature."""
    return 1 if feature.levels is None else len(feature.levels) + feature.has_gaps


class DefaultEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`SimpleImputer` on numbers beside `OneHotEncoder(handle_unknown="ignore")` on text.

    It gives the same columns as those two, but from level codes, so that it compares no strings.
    """

    def __init__(self, features: Sequence[Feature], impute: bool, compress: bool) -> None:
        self.features = features
        self.impute = impute
        self.compress = compress

    def __sklearn_clone__(self) -> "DefaultEncoder":
        # The usual clone would copy every level of every feature, for each fit.
        return DefaultEncoder(self.features, self.impute, self.compress)

    def fit(self, rows: Any, target: Any = None) -> Self:
        matrix = _codes(rows)
        self.layout_ = Layout(self.features)
        numbers = self.layout_.numbers(matrix)
        self.present_ = np.zeros(self.layout_.width, dtype=bool)
        self.present_[self.layout_.hot(matrix)] = True
        self.present_[: numbers.shape[1]] = True
        if self.impute:
            known = (~np.isnan(numbers)).sum(axis=0)
            self.fills_ = np.nansum(numbers, axis=0) / np.maximum(known, 1)
            self.present_[: numbers.shape[1]] = known > 0
        return self

    def transform(self, rows: Any) -> Any:
        matrix = _codes(rows)
        numbers = self.layout_.numbers(matrix)
        if self.impute:
            numbers = np.where(np.isnan(numbers), self.fills_, numbers)
        encode = self.layout_.compressed if self.compress else self.layout_.dense
        encoded = encode(numbers, self.layout_.hot(matrix))
        if self.present_.all():
            return encoded
        return encoded[:, self.present_] if self.compress else encoded.compress(self.present_, 1)


def as_frame(matrix: Floats, features: Sequence[Feature]) -> Any:
    """For a model that takes text itself. Boosters refuse some names, so columns get plain ones."""
    import pandas as pd

    def column(values: Floats, levels: tuple[str, ...] | None) -> Any:
        if levels is None:
            return values
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(np.int32), levels)

    columns = map(column, matrix.T, (feature.levels for feature in features))
    return pd.DataFrame({f"x{index}": values for index, values in enumerate(columns)})


def _codes(rows: Any) -> Floats:
    """The reverse of `as_frame`."""
    if isinstance(rows, np.ndarray):
        return rows
    columns = [
        column.cat.codes.where(column.notna()) if column.dtype == "category" else column
        for _, column in rows.items()
    ]
    return np.column_stack(columns).astype(np.float64)
