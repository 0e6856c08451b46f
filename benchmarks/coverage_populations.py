"""Populations to draw tables from, and the learners that are fitted to them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, ndtr, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

# The first two features play the same part, so models that use one each are exactly as good.
WEIGHTS = np.array([1.0, 1.0, 0.5, 0.0]) / 1.5
FEATURES = [f"x{place}" for place in range(len(WEIGHTS))]
GROUP_ROWS = 10
GROUP_SHARE = 0.5
AUTOCORRELATION = 0.5
LOG_SPREAD = 0.5
EDGE = 1.0
"""Rows whose first feature is above this, about a sixth, form the slice `edge`."""

Noise = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]


@dataclass(frozen=True)
class Rows:
    features: np.ndarray
    target: np.ndarray
    signal: np.ndarray
    """The target without its noise; for classes, the chance of class 1."""

    @property
    def parts(self) -> np.ndarray:
        return np.where(self.features[:, 0] > EDGE, "edge", "bulk")

    def within(self, part: str | None) -> "Rows":
        return self if part is None else self.take(self.parts == part)

    def take(self, chosen: Any) -> "Rows":
        return Rows(self.features[chosen], self.target[chosen], self.signal[chosen])


@dataclass(frozen=True)
class Population:
    draw: Callable[[np.random.Generator, int], Rows]
    classes: int
    """0 for a target of numbers."""
    grouped: bool = False
    timed: bool = False


def independent(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.standard_normal(shape)


def skewed(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Lognormal, with mean 0, variance 1, skewness 1.75 and kurtosis 8.9."""
    values = rng.lognormal(-(LOG_SPREAD**2) / 2, LOG_SPREAD, shape)
    return (values - 1) / np.sqrt(np.expm1(LOG_SPREAD**2))


def grouped(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    shared = independent(rng, shape)[np.arange(shape[0]) // GROUP_ROWS]
    return np.sqrt(GROUP_SHARE) * shared + np.sqrt(1 - GROUP_SHARE) * independent(rng, shape)


def serial(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """A stationary autoregression along the rows, with variance 1."""
    shocks = independent(rng, shape)
    shocks[1:] *= np.sqrt(1 - AUTOCORRELATION**2)
    return lfilter([1], [1, -AUTOCORRELATION], shocks, axis=0)


def numbers(rng: np.random.Generator, rows: int, inputs: Noise, errors: Noise) -> Rows:
    features = inputs(rng, (rows, len(WEIGHTS)))
    signal = 1.5 * features @ WEIGHTS + 0.5 * features[:, 0] * features[:, 1]
    return Rows(features, signal + errors(rng, (rows,)), signal)


def two_normals(rng: np.random.Generator, rows: int, share: float, distance: float) -> Rows:
    """Each class is a standard normal cloud, and their centres are `distance` apart."""
    target = (rng.random(rows) < share).astype(np.int64)
    features = independent(rng, (rows, len(WEIGHTS))) + np.outer(target - 0.5, distance * WEIGHTS)
    return Rows(
        features, target, expit(distance * features @ WEIGHTS + np.log(share / (1 - share)))
    )


def many_normals(rng: np.random.Generator, rows: int, shares: tuple[float, ...]) -> Rows:
    """Each class is a standard normal cloud, and their centres lie evenly around a circle."""
    angles = 2 * np.pi * np.arange(len(shares)) / len(shares)
    centres = 1.5 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles, 0 * angles])
    target = rng.choice(len(shares), rows, p=shares)
    features = independent(rng, (rows, len(WEIGHTS))) + centres[target]
    return Rows(features, target, softmax(features @ centres.T + np.log(shares), axis=1)[:, 1])


def signs(rng: np.random.Generator, rows: int, noise: Noise) -> Rows:
    found = numbers(rng, rows, noise, noise)
    return Rows(found.features, (found.target > 0).astype(np.int64), ndtr(found.signal))


def one_class_groups(rng: np.random.Generator, rows: int) -> Rows:
    """As when each patient, ill or well, gives several rows."""
    target = (rng.random(rows) < 0.5).astype(np.int64)[np.arange(rows) // GROUP_ROWS]
    features = grouped(rng, (rows, len(WEIGHTS))) + np.outer(target - 0.5, 2 * WEIGHTS)
    return Rows(features, target, expit(2 * features @ WEIGHTS))


def _numbers(inputs: Noise, errors: Noise, **structure: bool) -> Population:
    return Population(partial(numbers, inputs=inputs, errors=errors), 0, **structure)


def _two_normals(share: float, distance: float) -> Population:
    return Population(partial(two_normals, share=share, distance=distance), 2)


def _many_normals(*shares: float) -> Population:
    return Population(partial(many_normals, shares=shares), len(shares))


POPULATIONS = {
    "balanced": _two_normals(0.5, 1.6),
    "rare": _two_normals(0.05, 2.0),
    "near-perfect": _two_normals(0.5, 4.5),
    "no-signal": _two_normals(0.5, 0.0),
    "grouped-classes": Population(partial(signs, noise=grouped), 2, grouped=True),
    "one-class-groups": Population(one_class_groups, 2, grouped=True),
    "serial-classes": Population(partial(signs, noise=serial), 2, timed=True),
    "three-classes": _many_normals(1 / 3, 1 / 3, 1 / 3),
    "five-classes": _many_normals(0.5, 0.25, 0.15, 0.07, 0.03),
    "normal": _numbers(independent, independent),
    "skewed": _numbers(independent, skewed),
    "grouped": _numbers(grouped, grouped, grouped=True),
    "serial": _numbers(serial, serial, timed=True),
}


@dataclass(frozen=True)
class Learner:
    classifier: Any
    regressor: Any
    params: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)
    columns: slice = field(default_factory=lambda: slice(None))
    """The features that it sees. Only a model whose predictions are logged may see fewer."""

    def kind(self, population: Population) -> Any:
        return self.classifier if population.classes else self.regressor


LINEAR = LogisticRegression, Ridge
NEIGHBOURS = KNeighborsClassifier, KNeighborsRegressor
TREE = DecisionTreeClassifier, DecisionTreeRegressor

LEARNERS = {
    "linear": Learner(*LINEAR),
    "neighbours": Learner(*NEIGHBOURS),
    "tree": Learner(*TREE),
    "pruned-tree": Learner(*TREE, {"max_depth": 3, "min_samples_leaf": 5}),
    "stiff": Learner(*LINEAR, {"alpha": 100.0}),
    "tuned-ridge": Learner(*LINEAR, grid={"alpha": [0.1, 10.0, 100.0]}),
    "tuned-neighbours": Learner(*NEIGHBOURS, grid={"n_neighbors": [1, 5, 15]}),
    "tuned-tree": Learner(*TREE, grid={"max_depth": [1, 3, 6]}),
    "first-feature": Learner(*LINEAR, columns=slice(0, 1)),
    "second-feature": Learner(*LINEAR, columns=slice(1, 2)),
}
