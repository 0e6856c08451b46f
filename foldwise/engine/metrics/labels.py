"""Metrics of predicted labels: formulas on the diagonal and margins of the confusion matrix.

Over three or more classes they are macro averages. As in scikit-learn, those take the classes
that are true or predicted on some row, and count a class's 0/0 as 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.engine.arrays import Array, Floats
from foldwise.engine.metrics.compiled import compiled
from foldwise.engine.metrics.metric import ratio, values_of
from foldwise.engine.outcomes import Prediction, Target

COMPLEX_STEP = 1e-30


class Tally(NamedTuple):
    """(..., classes) weights of the rows that are rightly, truly and by prediction in a class."""

    hits: Array
    actual: Array
    predicted: Array

    @property
    def rows(self) -> Array:
        return np.asarray(self.actual.sum(axis=-1, keepdims=True))

    @property
    def others(self) -> Array:
        return np.asarray(self.rows - self.actual)

    @property
    def false_alarms(self) -> Array:
        return np.asarray(self.predicted - self.hits)

    @property
    def rejections(self) -> Array:
        return np.asarray(self.others - self.false_alarms)


Formula = Callable[[Tally, int | None], Array]
Share = Callable[[Tally], tuple[Array, Array]]

SHARES: dict[str, Share] = {
    "precision": lambda tally: (tally.hits, tally.predicted),
    "recall": lambda tally: (tally.hits, tally.actual),
    "specificity": lambda tally: (tally.rejections, tally.others),
    "npv": lambda tally: (tally.rejections, tally.rows - tally.predicted),
    "f1": lambda tally: (2 * tally.hits, tally.actual + tally.predicted),
    "selection_rate": lambda tally: (tally.predicted, tally.actual + tally.others),
    "false_positive_rate": lambda tally: (tally.false_alarms, tally.others),
    "false_negative_rate": lambda tally: (tally.actual - tally.hits, tally.actual),
}
"""For each class against the rest: the part, and the whole that it is a share of."""


def confusion(target: Target, prediction: Prediction, weights: Array | None = None) -> Array:
    """(classes, classes): rows are true classes, and columns predicted ones."""
    classes = len(target.classes)
    cells = np.multiply(target.values, classes, dtype=np.intp) + values_of(prediction)
    return np.bincount(cells, weights, classes * classes).reshape(classes, classes)


def tally_of(matrix: Array) -> Tally:
    return Tally(matrix.diagonal(0, -2, -1), matrix.sum(axis=-1), matrix.sum(axis=-2))


def by_chance(tally: Tally) -> Tally:
    return tally._replace(hits=ratio(tally.actual * tally.predicted, tally.rows))


def averaged(share: Share) -> Formula:
    def formula(tally: Tally, positive: int | None) -> Array:
        part, whole = share(tally)
        if positive is not None:
            return ratio(part[..., positive], whole[..., positive])
        seen = (tally.actual + tally.predicted).real > 0
        return ratio((ratio(part, whole, 0) * seen).sum(axis=-1), seen.sum(axis=-1))

    return formula


def accuracy(tally: Tally, positive: int | None) -> Array:
    return ratio(tally.hits.sum(axis=-1), tally.actual.sum(axis=-1))


def error_rate(tally: Tally, positive: int | None) -> Array:
    return ratio((tally.actual - tally.hits).sum(axis=-1), tally.actual.sum(axis=-1))


def balanced_accuracy(tally: Tally, positive: int | None) -> Array:
    present = _classes_in(tally.actual)
    return ratio(ratio(tally.hits, tally.actual, 0).sum(axis=-1), present * (present > 1))


def mcc(tally: Tally, positive: int | None) -> Array:
    """Gorodkin's form. A constant prediction has no correlation with a target that varies."""
    spread = _unlike_pairs(tally.actual, tally.actual)
    spread = spread * _unlike_pairs(tally.predicted, tally.predicted)
    correlation = ratio(_excess_agreement(tally), np.sqrt(spread), 0)
    return np.where(_classes_in(tally.actual) > 1, correlation, np.nan)


def kappa(tally: Tally, positive: int | None) -> Array:
    return ratio(_excess_agreement(tally), _unlike_pairs(tally.actual, tally.predicted))


def _classes_in(counts: Array) -> Array:
    return np.asarray((counts.real > 0).sum(axis=-1))


def _excess_agreement(tally: Tally) -> Array:
    return np.asarray((tally.hits * tally.rows - tally.actual * tally.predicted).sum(axis=-1))


def _unlike_pairs(first: Array, second: Array) -> Array:
    return np.asarray((first * (second.sum(axis=-1, keepdims=True) - second)).sum(axis=-1))


@dataclass(frozen=True, slots=True)
class LabelStatistic:
    formula: Formula
    target: Target
    prediction: Prediction

    def tally(self) -> Tally:
        return tally_of(confusion(self.target, self.prediction).astype(np.float64))

    def value(self) -> float:
        return float(self.formula(self.tally(), self.target.positive))

    def no_information(self) -> float:
        return float(self.formula(by_chance(self.tally()), self.target.positive))

    def scores(self, weights: Array) -> Floats:
        actual = np.array(self.target.values, dtype=np.uint32)
        predicted = np.array(values_of(self.prediction), dtype=np.uint32)
        tallies = _tally_rows(weights, actual, predicted, len(self.target.classes))
        return self.formula(Tally(*tallies), self.target.positive)

    def influence(self) -> Floats:
        slopes = cell_slopes(self.formula, self.tally(), self.target.positive)
        return np.asarray(slopes[self.target.values, values_of(self.prediction)])


def cell_slopes(formula: Formula, tally: Tally, positive: int | None) -> Floats:
    """(classes, classes): the derivative by the weight of each cell of the confusion matrix.

    It is taken by a complex step, which is exact to rounding (Squire and Trapp, 1998).
    """
    steps = 1j * COMPLEX_STEP * np.eye(len(tally.hits))
    slopes = []
    for part in range(len(tally)):
        stepped = Tally(*(counts + steps * (index == part) for index, counts in enumerate(tally)))
        slopes.append(formula(stepped, positive).imag / COMPLEX_STEP)
    return np.asarray(np.diag(slopes[0]) + slopes[1][:, None] + slopes[2])


@compiled
def _tally_rows(weights: Array, actual: Array, predicted: Array, classes: int) -> Floats:
    tallies = np.zeros((3, len(weights), classes))
    for resample in range(len(weights)):
        for row in range(len(actual)):
            weight = weights[resample, row]
            tallies[0, resample, actual[row]] += weight * (actual[row] == predicted[row])
            tallies[1, resample, actual[row]] += weight
            tallies[2, resample, predicted[row]] += weight
    return tallies
