"""Cox's calibration slope and intercept: logistic regressions of the class on the log odds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from foldwise.engine.arrays import Array, Floats, Mask
from foldwise.engine.metrics.losses import SMALLEST_PROBABILITY
from foldwise.engine.metrics.metric import probabilities_of
from foldwise.engine.outcomes import Prediction, Target

MAX_STEPS = 100
LARGEST_ERROR = 30
"""A standard error beyond this spans the log odds of nearly every float probability."""
SURE = float(logit(1 - 2 * SMALLEST_PROBABILITY))


@dataclass(frozen=True)
class Recalibration:
    """The last coefficient of a logistic regression with an offset."""

    is_positive: Mask
    design: Floats
    """(coefficients, rows)"""
    offset: Floats

    def value(self) -> float:
        return float(self._coefficients[-1])

    def scores(self, weights: Array) -> Floats:
        return np.array([self._fit(each.astype(np.float64))[-1] for each in weights])

    def influence(self) -> Floats:
        return np.asarray(self._covariance[-1] @ self.design * (self.is_positive - self._fitted))

    def model_variance(self) -> float:
        """The variance if the logistic model is true, which few events do not understate."""
        return float(self._covariance[-1, -1])

    @cached_property
    def _coefficients(self) -> Floats:
        return self._fit(np.ones(len(self.offset)))

    @cached_property
    def _fitted(self) -> Floats:
        return np.asarray(expit(self._coefficients @ self.design + self.offset))

    @cached_property
    def _covariance(self) -> Floats:
        return np.linalg.pinv((self.design * self._fitted * (1 - self._fitted)) @ self.design.T)

    def _fit(self, weights: Floats) -> Floats:
        """Newton's method, with steps halved until the likelihood rises."""
        coefficients = np.zeros(len(self.design))
        if not self._has_maximum(weights):
            return coefficients * np.nan
        loss = self._loss(coefficients, weights)
        for _ in range(MAX_STEPS):
            step = self._newton_step(coefficients, weights)
            while (lower := self._loss(coefficients + step, weights)) > loss * (1 + 1e-12):
                step /= 2
            coefficients, loss = coefficients + step, lower
            if np.all(np.abs(step) <= 1e-7 * (1 + np.abs(coefficients))):
                break
        else:
            return coefficients * np.nan
        return coefficients if self._is_determined(coefficients, weights) else coefficients * np.nan

    def _is_determined(self, coefficients: Floats, weights: Floats) -> bool:
        """Whether the model-based and the sandwich errors are both of a size that says anything."""
        fitted = expit(coefficients @ self.design + self.offset)
        spread, own = weights * fitted * (1 - fitted), self.design[-1]
        if len(self.design) > 1 and spread.any():
            own = own - np.average(own, weights=spread)
        information = spread @ own**2
        scatter = weights @ (own * (self.is_positive - fitted)) ** 2
        return bool(max(information, scatter) < (LARGEST_ERROR * information) ** 2)

    def _newton_step(self, coefficients: Floats, weights: Floats) -> Floats:
        fitted = expit(coefficients @ self.design + self.offset)
        spread = weights * np.maximum(fitted * (1 - fitted), SMALLEST_PROBABILITY)
        gradient = self.design @ (weights * (self.is_positive - fitted))
        return np.asarray(np.linalg.lstsq((self.design * spread) @ self.design.T, gradient)[0])

    def _loss(self, coefficients: Floats, weights: Floats) -> float:
        odds = coefficients @ self.design + self.offset
        return float(weights @ np.logaddexp(0, np.where(self.is_positive, -odds, odds)))

    def _has_maximum(self, weights: Floats) -> bool:
        """It needs both classes. For a slope, their log odds must overlap.

        An intercept makes the probabilities add up to the positives, and cannot move a 0 or a 1.
        """
        used = weights > 0
        positives = self.design[-1, used & self.is_positive]
        negatives = self.design[-1, used & ~self.is_positive]
        if not (len(positives) and len(negatives)):
            return False
        if len(self.design) > 1:
            return bool(positives.min() < negatives.max() and negatives.min() < positives.max())
        ones, zeros = self.offset >= SURE, self.offset <= -SURE
        return bool(weights @ ones < weights @ self.is_positive < weights @ ~zeros)


def slope(target: Target, prediction: Prediction) -> Recalibration:
    """1 is ideal. Below it, the probabilities are too extreme."""
    odds = _log_odds(target, prediction)
    design = np.array([np.ones(len(odds)), odds])
    return Recalibration(target.values == target.positive, design, np.zeros(len(odds)))


def intercept(target: Target, prediction: Prediction) -> Recalibration:
    """With the slope held at 1. 0 is ideal. Below it, the probabilities are too high."""
    odds = _log_odds(target, prediction)
    return Recalibration(target.values == target.positive, np.ones((1, len(odds))), odds)


def _log_odds(target: Target, prediction: Prediction) -> Floats:
    chances = probabilities_of(prediction)[:, target.positive].astype(np.float64)
    return np.asarray(logit(np.clip(chances, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)))
