"""True and predicted outcomes: what fitters return and metrics compare."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto

import numpy as np

from foldwise.contracts.base import Task
from foldwise.engine.arrays import Array, Floats, Ints, Mask


class Outputs(Flag):
    """The parts of a prediction that a metric needs, or that a model can give."""

    VALUES = auto()
    SCORES = auto()
    """Anything that ranks rows. Probabilities will do."""
    PROBABILITIES = auto()
    MEMBERS = auto()


@dataclass(frozen=True, slots=True)
class Target:
    values: Array
    """float64 numbers, or int32 indices into `classes`."""
    classes: tuple[str, ...] = ()
    """In scikit-learn's order, so that ties break as they will for the user."""
    positive: int | None = None
    """The index of the positive class, if there are two classes. It may be 0."""

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    def take(self, rows: Ints | Mask | slice) -> "Target":
        return Target(self.values[rows], self.classes, self.positive)


@dataclass(frozen=True, slots=True)
class Prediction:
    values: Array | None = None
    """(rows,): numbers, or indices into the target's classes."""
    probabilities: Floats | None = None
    """(rows, classes), with a column for every class of the target, seen in training or not."""
    scores: Floats | None = None
    """(rows,) and higher for the positive class, or (rows, classes) with more than two."""
    members: Floats | None = None
    """(rows, members) numbers or (rows, members, classes) probabilities, of an ensemble."""

    def parts(self) -> dict[str, Array]:
        parts = {name: getattr(self, name) for name in self.__slots__}
        return {name: part for name, part in parts.items() if part is not None}

    def take(self, rows: Ints | Mask | slice) -> "Prediction":
        return Prediction(**{name: part[rows] for name, part in self.parts().items()})


def concatenate(predictions: Sequence[Prediction]) -> Prediction:
    names = predictions[0].parts()
    return Prediction(
        **{name: np.concatenate([getattr(each, name) for each in predictions]) for name in names}
    )


def at_threshold(prediction: Prediction, target: Target, threshold: float) -> Prediction:
    """Relabel a binary prediction: positive where its probability, or else score, is that high."""
    assert target.positive is not None
    probabilities = prediction.probabilities
    strength = prediction.scores if probabilities is None else probabilities[:, target.positive]
    assert strength is not None
    values = np.where(strength >= threshold, target.positive, 1 - target.positive)
    return replace(prediction, values=values.astype(np.int32))
