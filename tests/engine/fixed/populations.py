"""Populations of test rows, each with two equally good models whose errors differ."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from foldwise.engine.outcomes import Prediction, Target

NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "student": lambda rng, size: rng.standard_t(5, size),
    "exponential": lambda rng, size: rng.exponential(size=size) - 1,
    "lognormal": lambda rng, size: rng.lognormal(0, 0.75, size) - 1.32,
}


def shared_within(units, rng, draw, share):
    """Draws of which this share of the variance is common to a unit's rows."""
    own = draw(rng, len(units))
    return np.sqrt(1 - share) * own + np.sqrt(share) * draw(rng, units.max() + 1)[units]


@dataclass(frozen=True)
class Numbers:
    noise: str = "normal"
    shared: float = 0.0

    def draw(self, rng, units):
        signal = 20 + 2 * shared_within(units, rng, NOISES["normal"], self.shared)
        common, *own = (shared_within(units, rng, NOISES[self.noise], self.shared) for _ in "abc")
        return Target(signal + common), [Prediction(signal + 0.3 * each) for each in own]


@dataclass(frozen=True)
class Classes:
    """Normal evidence for each class. The probabilities are calibrated unless `boldness` is set."""

    shares: tuple[float, ...] = (0.5, 0.5)
    separation: float = 1.0
    shared: float = 0.0
    one_class_per_unit: bool = False
    boldness: float = 1.0

    def draw(self, rng, units):
        classes = len(self.shares)
        actual = rng.choice(classes, len(units), p=self.shares).astype(np.int32)
        actual = actual[units] if self.one_class_per_unit else actual

        def noise(rng, size):
            return rng.normal(size=(size, classes))

        common, *own = (shared_within(units, rng, noise, self.shared) for _ in "abc")
        signal = self.separation * np.eye(classes)[actual]
        target = Target(actual, tuple(map(str, range(classes))), 1 if classes == 2 else None)
        return target, [self._predict(signal + 0.8 * common + 0.6 * each) for each in own]

    def _predict(self, evidence):
        odds = self.separation * evidence + np.log(self.shares)
        return Prediction(odds.argmax(axis=1).astype(np.int32), softmax(self.boldness * odds, 1))
