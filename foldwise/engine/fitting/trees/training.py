"""A table sorted once, and the part of it that one split trains on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.engine.arrays import Array, Floats, Ints
from foldwise.engine.fits import Split
from foldwise.engine.fitting.design import Columns, Design
from foldwise.engine.fitting.trees.growth import keep_sampled
from foldwise.engine.fitting.trees.records import Features


@dataclass(frozen=True, eq=False)
class Training:
    features: Features
    order: Array
    """(numeric features + 1, distinct training rows + 1), laid out as `Room.order`."""
    columns: Ints
    """The encoded columns that scikit-learn would be given."""
    counts: Floats
    labels: Floats
    copies: Ints
    """The training rows, each as often as it counts."""


@dataclass(frozen=True, eq=False)
class SortedTable:
    design: Design
    scaled: bool
    imputed: bool

    @cached_property
    def features(self) -> Features:
        layout = self.design.layout
        feature_of = np.searchsorted(layout.ends, np.arange(layout.width), side="right")
        return Features(
            _single(self.design.numbers),
            np.ascontiguousarray(self.design.hot).view(np.uint32),
            feature_of.astype(np.uint32),
        )

    @cached_property
    def order(self) -> Array:
        rows, numeric = self.design.numbers.shape
        order = np.empty((numeric + 1, rows), dtype=np.uint32)
        for column in range(numeric):
            order[column] = np.argsort(self.design.numbers[:, column])
        order[-1] = np.arange(rows)
        return order

    @cached_property
    def filled(self) -> Ints:
        """The columns whose gaps get a value, and so a place, that depends on the split."""
        return np.unique(self.design.gaps[1]) if self.imputed else np.empty(0, dtype=int)

    def training(self, split: Split) -> Training:
        counts = split.counts.astype(np.float64)
        rows = np.flatnonzero(split.counts)
        order = np.empty((len(self.order), len(rows) + 1), dtype=np.uint32)
        keep_sampled(self.order, counts, order)
        features, present = self.features, np.ones(self.design.width, dtype=bool)
        if self.scaled or len(self.filled) or features.hot.size:
            learnt = self.design.columns(split.counts, self.imputed)
            droppable = np.r_[self.filled, len(features.numbers) : len(present)]
            present[droppable] = learnt.present[droppable]
            if self.scaled or len(self.filled):
                features = features._replace(numbers=self._transformed(learnt))
        for column in self.filled:
            order[column, :-1] = rows[np.argsort(features.numbers[column, rows])]
        labels = self.design.labels(split).astype(np.float64)
        copies = np.repeat(rows, split.counts[rows])
        return Training(features, order, np.flatnonzero(present), counts, labels, copies)

    def _transformed(self, learnt: Columns) -> Array:
        """Scaling keeps the order of a column, but changes how it rounds to float32."""
        numbers = np.empty_like(self.features.numbers)
        for column, values in enumerate(self.design.numbers.T):
            mean, scale = learnt.mean[column], learnt.scale[column]
            filled = np.where(np.isnan(values), mean, values) if self.imputed else values
            numbers[column] = _single((filled - mean) / scale if self.scaled else filled)
        return numbers


def _single(numbers: Floats) -> Array:
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(numbers.T, dtype=np.float32)
