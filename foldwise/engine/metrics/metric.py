"""What every metric declares, and what it can do once it has seen the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from foldwise.contracts.base import Task
from foldwise.engine.arrays import Array, Floats
from foldwise.engine.outcomes import Outputs, Prediction, Target


class Statistic(Protocol):
    """A metric on given rows, as a function of their weights. It is NaN where undefined."""

    def value(self) -> float:
        """With every row counted once."""

    def scores(self, weights: Array) -> Floats:
        """(resamples, rows) uint8 or float64 weights in C order -> (resamples,)."""

    def influence(self) -> Floats:
        """(rows,) derivatives by each row's weight: Jaeckel's infinitesimal jackknife.

        They sum to zero and, for independent rows, their squares sum to the variance.
        """


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    task: Task
    needs: Outputs
    direction: int
    """+1 if higher is better, -1 if lower is, 0 if neither."""
    low: float
    high: float
    statistic: Callable[[Target, Prediction], Statistic]
    no_information: Callable[[Target, Prediction], float]
    """The score if predictions were paired with targets at random (Efron and Tibshirani, 1997)."""
    undefined_when: str = "there are no rows"
    binary_only: bool = False
    row_values: Callable[[Target, Prediction], Floats] | None = None
    """If the metric is the plain mean of a value for each row."""
    ranks: bool = False
    """It compares scores across rows, so those of different fits cannot be pooled."""

    def score(self, target: Target, prediction: Prediction, weights: Array | None = None) -> float:
        if weights is None:
            return self.statistic(target, prediction).value()
        return float(self.scorer(target, prediction)(weights[None])[0])

    def scorer(self, target: Target, prediction: Prediction) -> Callable[[Array], Floats]:
        """From (resamples, rows) weights to (resamples,) scores, with shared work done once."""
        statistic = self.statistic(target, prediction)
        return lambda weights: statistic.scores(as_weights(weights))

    def limits(self, target: Target) -> tuple[float, float]:
        """The range on this target. A Brier score is summed over classes, unless there are two."""
        binary_brier = self.name == "brier" and len(target.classes) == 2
        return self.low, 1.0 if binary_brier else self.high


def as_weights(weights: Array) -> Array:
    """One of the two layouts that the kernels are compiled for."""
    dtype = np.uint8 if weights.dtype in (np.uint8, np.bool_) else np.float64
    return np.require(weights, dtype, ["C", "W"])


def ratio(above: Array, below: Array, otherwise: float = np.nan) -> Array:
    """`above / below` where the latter is positive. Complex steps pass through."""
    valid = below.real > 0
    return np.where(valid, above / np.where(valid, below, 1), otherwise)


def values_of(prediction: Prediction) -> Array:
    assert prediction.values is not None
    return prediction.values


def probabilities_of(prediction: Prediction) -> Floats:
    assert prediction.probabilities is not None
    return prediction.probabilities
