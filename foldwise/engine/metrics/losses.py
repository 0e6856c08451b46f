"""Metrics built on a loss for each row, and their values when predictions carry no information."""

from dataclasses import dataclass

import numpy as np

from foldwise.engine.arrays import Array, Floats
from foldwise.engine.metrics.metric import probabilities_of, ratio, values_of
from foldwise.engine.outcomes import Prediction, Target

SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)
"""Where scikit-learn clips, so that one confident mistake costs 36 and not infinity."""


def hits(target: Target, prediction: Prediction) -> Floats:
    return np.equal(target.values, values_of(prediction)).astype(np.float64)


def misses(target: Target, prediction: Prediction) -> Floats:
    return np.not_equal(target.values, values_of(prediction)).astype(np.float64)


def absolute_errors(target: Target, prediction: Prediction) -> Floats:
    return np.abs(np.subtract(target.values, values_of(prediction), dtype=np.float64))


def squared_errors(target: Target, prediction: Prediction) -> Floats:
    return np.square(np.subtract(target.values, values_of(prediction), dtype=np.float64))


def relative_errors(target: Target, prediction: Prediction) -> Floats:
    """NaN where the target is 0."""
    return ratio(absolute_errors(target, prediction), np.abs(target.values))


def log_losses(target: Target, prediction: Prediction) -> Floats:
    return _surprise(_of_true_class(target, probabilities_of(prediction)))


def brier_losses(target: Target, prediction: Prediction) -> Floats:
    probabilities = probabilities_of(prediction)
    if target.positive is not None:
        off = probabilities[:, target.positive] - (target.values == target.positive)
        return np.asarray(off**2)
    errors = probabilities.astype(np.float64)
    errors[np.arange(len(errors)), target.values] -= 1
    return np.asarray(np.einsum("ij,ij->i", errors, errors))


def log_losses_by_class(probabilities: Floats) -> Floats:
    """(rows, classes): what each row would cost if it were of each class."""
    return _surprise(probabilities)


def brier_losses_by_class(probabilities: Floats) -> Floats:
    summed = 1 - 2 * probabilities + np.square(probabilities).sum(axis=1, keepdims=True)
    return np.asarray(summed / 2 if probabilities.shape[1] == 2 else summed)


LOSSES_BY_CLASS = {"log_loss": log_losses_by_class, "brier": brier_losses_by_class}


def _of_true_class(target: Target, probabilities: Floats) -> Floats:
    return probabilities[np.arange(len(probabilities)), target.values]


def _surprise(probabilities: Floats) -> Floats:
    return -np.log(np.clip(probabilities, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))


@dataclass(frozen=True, slots=True)
class Mean:
    losses: Floats

    def value(self) -> float:
        return float(self.losses.sum() / len(self.losses)) if len(self.losses) else np.nan

    def scores(self, weights: Array) -> Floats:
        undefined = ~np.isfinite(self.losses)
        columns = np.array([np.where(undefined, 0, self.losses), ~undefined, undefined])
        total, rows, spoilt = columns @ weights.T
        return ratio(total, rows * (spoilt == 0))

    def influence(self) -> Floats:
        return (self.losses - self.value()) / len(self.losses)


@dataclass(frozen=True, slots=True)
class RootMean:
    squares: Mean

    def value(self) -> float:
        return float(np.sqrt(self.squares.value()))

    def scores(self, weights: Array) -> Floats:
        return np.sqrt(self.squares.scores(weights))

    def influence(self) -> Floats:
        return self.squares.influence() / (2 * self.value() or 1)


@dataclass(frozen=True, slots=True)
class Explained:
    """R squared: one less the ratio of squared errors to the target's squared deviations."""

    errors: Floats
    deviations: Floats

    def value(self) -> float:
        spread = self.deviations @ self.deviations
        return float(1 - self.errors.sum() / spread) if spread > 0 else np.nan

    def scores(self, weights: Array) -> Floats:
        columns = [self.errors, self.deviations, self.deviations**2, np.ones(len(self.errors))]
        errors, shift, squares, rows = np.array(columns) @ weights.T
        spread = squares - ratio(shift**2, rows, 0)
        # What is left of a constant target's spread is rounding.
        return 1 - ratio(errors, spread * (spread > 1e-12 * squares))

    def influence(self) -> Floats:
        squares = self.deviations**2
        return np.asarray(((1 - self.value()) * squares - self.errors) / squares.sum())


def explained(target: Target, prediction: Prediction) -> Explained:
    # Taking a value off first leaves a constant target at exactly zero.
    shifted = np.subtract(target.values, target.values[:1], dtype=np.float64)
    deviations = shifted - shifted.sum() / max(len(shifted), 1)
    return Explained(squared_errors(target, prediction), deviations)


def unpaired_mse(target: Target, prediction: Prediction) -> float:
    actual, predicted = target.values, values_of(prediction)
    return float(actual.var() + predicted.var() + (actual.mean() - predicted.mean()) ** 2)


def unpaired_rmse(target: Target, prediction: Prediction) -> float:
    return float(np.sqrt(unpaired_mse(target, prediction)))


def unpaired_r2(target: Target, prediction: Prediction) -> float:
    spread = np.mean(explained(target, prediction).deviations ** 2)
    return float(1 - unpaired_mse(target, prediction) / spread) if spread > 0 else np.nan


def unpaired_mae(target: Target, prediction: Prediction) -> float:
    return float(_mean_distances(target, prediction).mean())


def unpaired_mape(target: Target, prediction: Prediction) -> float:
    return float(ratio(_mean_distances(target, prediction), np.abs(target.values)).mean())


def unpaired_log_loss(target: Target, prediction: Prediction) -> float:
    return _over_class_shares(target, log_losses_by_class(probabilities_of(prediction)))


def unpaired_brier(target: Target, prediction: Prediction) -> float:
    return _over_class_shares(target, brier_losses_by_class(probabilities_of(prediction)))


def _over_class_shares(target: Target, losses_by_class: Floats) -> float:
    return float(losses_by_class.mean(axis=0)[target.values].mean())


def _mean_distances(target: Target, prediction: Prediction) -> Floats:
    """(rows,) from each target to all the predictions, by prefix sums and not by pairs."""
    centre = target.values.mean()
    actual, predicted = target.values - centre, np.sort(values_of(prediction)) - centre
    sums = np.concatenate([[0], np.cumsum(predicted)])
    below, rows = np.searchsorted(predicted, actual), len(predicted)
    return np.asarray((actual * (2 * below - rows) + sums[-1] - 2 * sums[below]) / rows)
