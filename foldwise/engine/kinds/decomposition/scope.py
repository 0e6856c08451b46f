"""What a decomposition scores: its test rows, their slices, and the losses on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.contracts.estimates import SliceKey
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import DecompositionRequest
from foldwise.engine import columns
from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.fits import Candidate
from foldwise.engine.kinds.decomposition.losses import Loss, loss_on
from foldwise.engine.kinds.decomposition.retraining import Retraining, Size
from foldwise.engine.metrics import Metric
from foldwise.engine.study import Study


@dataclass(frozen=True)
class Part:
    """What one decomposition is of."""

    candidate: Candidate
    metric: Metric
    size: Size


@dataclass(frozen=True, eq=False)
class Cell:
    """All the test rows, or those of one slice."""

    index: int
    key: SliceKey | None
    places: Ints
    """Among the test rows."""


@dataclass(frozen=True, eq=False)
class Tested:
    """The rows that one round predicts."""

    places: Ints | slice
    losses: dict[str, Loss]
    slices: list[tuple[Ints, Floats]]
    """For each slice column: the rows' codes, and the rows in each slice or NaN if it has none."""

    def means(self, values: Floats) -> Floats:
        """(rows,) -> (cells,)"""
        by_slice = (np.bincount(codes, values, len(sizes)) / sizes for codes, sizes in self.slices)
        return np.concatenate([[values.sum() / len(values)], *by_slice])


@dataclass(frozen=True, eq=False)
class Scope:
    study: Study[DecompositionRequest]
    retraining: Retraining
    truth: Floats | None
    """(data rows,)"""

    @property
    def rows(self) -> Ints:
        return self.retraining.test_rows

    @cached_property
    def cells(self) -> list[Cell]:
        cells = [Cell(0, None, np.arange(len(self.rows)))]
        for slicing in self.study.data.slicings:
            codes = slicing.codes[self.rows]
            for code, value in enumerate(slicing.values):
                places = np.flatnonzero(codes == code)
                cells.append(Cell(len(cells), {slicing.column: value}, places))
        return cells

    @cached_property
    def all_tested(self) -> Tested:
        return self._tested(self.rows, slice(None))

    def tested(self, rows: Ints) -> Tested:
        return self._tested(rows, rows) if self.retraining.kind == "folds" else self.all_tested

    def parts_of(self, candidate: Candidate) -> list[Part]:
        metrics = self.study.metrics_of(candidate)
        return [
            Part(candidate, metric, size) for metric in metrics for size in self.retraining.sizes
        ]

    def _tested(self, rows: Ints, places: Ints | slice) -> Tested:
        data = self.study.data
        target, truth = data.target.take(rows), None if self.truth is None else self.truth[rows]
        losses = {each.name: loss_on(each.name, target, truth) for each in self.study.metrics}
        slices = []
        for slicing in data.slicings:
            sizes = np.bincount(codes := slicing.codes[rows], minlength=len(slicing.values))
            slices.append((codes, np.where(sizes > 0, sizes, np.nan)))
        return Tested(places, losses, slices)


def read_truth(study: Study[DecompositionRequest]) -> Floats | None:
    """The noise-free target. With a test dataset, only that table's values are used."""
    name, data = study.request.truth, study.data
    if name is None:
        return None
    if len(data.target.classes) > 2:
        raise Invalid(
            "/truth",
            "One column holds the true probabilities of two classes, and the target has "
            f"{len(data.target.classes)}. Leave `truth` out.",
        )
    table = study.test_table or study.table
    column = table.column(name, "/truth")
    if column.type != "number":
        raise Invalid("/truth", f"{name!r} is {column.type}. Name a column of numbers.")
    start = data.trainable if data.appended else 0
    truth = np.full(data.rows, np.nan)
    truth[start:] = columns.numbers(table, column)[data.positions[start:]]
    _check_truth(name, truth[start:], is_probability=bool(data.target.classes))
    return truth


def _check_truth(name: str, truth: Floats, is_probability: bool) -> None:
    if gaps := int((~np.isfinite(truth)).sum()):
        raise Invalid("/truth", f"{name!r} is missing in {gaps:,} of the rows. Fill or drop them.")
    if is_probability and not 0 <= truth.min() <= truth.max() <= 1:
        raise Invalid(
            "/truth",
            f"{name!r} runs from {truth.min():g} to {truth.max():g}. With two classes it must be "
            "the probability of the positive one.",
        )
