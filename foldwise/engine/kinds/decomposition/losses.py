"""The four losses that decompose, each as a distance between points, row by row.

Arrays of points are (width, rows). Squared error, the Brier score and the 0-1 loss are all squared
distances: between numbers, probabilities and one-hot labels. With two classes the positive class's
coordinate says everything, so the width is 1.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr

from foldwise.engine.arrays import Array, Floats
from foldwise.engine.outcomes import Prediction, Target

DECOMPOSABLE = ("mse", "error_rate", "brier", "log_loss")
SMALLEST_PROBABILITY = 1e-12

Moments = dict[str, Floats]
"""Means over some fits, with rows on the last axis.

`loss` and `centre` (the mean error, or the mean log probability) are always there. Ensembles add
`member_loss`, and log loss adds `clipped`, the share of probabilities that were raised.
"""


@dataclass(frozen=True, eq=False)
class SquaredLoss:
    """`mse`, `brier` or `error_rate` on some test rows. The centre of the fits is their mean."""

    name: str
    target: Target
    truth: Floats | None = None
    """(rows,) the noise-free target, or the probability of the positive class."""

    @cached_property
    def outcome(self) -> Floats:
        return self._point(self.target.values).astype(np.float64, copy=False)

    @property
    def scale(self) -> float:
        """Two different one-hot labels have a squared distance of 2, and count as one error."""
        return 0.5 if self.name == "error_rate" and len(self.outcome) > 1 else 1.0

    def of_fit(self, prediction: Prediction) -> Moments:
        error = self._forecast(prediction) - self.outcome
        moments = {"loss": self._square(error), "centre": error}
        if prediction.members is not None and self.name != "error_rate":
            moments["member_loss"] = self._member_loss(prediction.members)
        return moments

    def variance(self, moments: Moments, fits: int | Floats) -> Floats:
        """Unbiased for the variance of one fit, if the fits are independent."""
        loss = moments["loss"]
        spread: Floats = loss - self._square(moments["centre"])
        # Fits that agree leave only rounding error here, which must not pass for variance.
        spread *= spread > 1e-13 * loss
        spread *= fits / (fits - 1)
        return spread

    def bias(self, moments: Moments, bias_plus_noise: Floats) -> Floats:
        """Squared distance from the centre to the truth, by moving the origin from the target."""
        shift = self.outcome[0] - self.truth
        return np.asarray(bias_plus_noise + shift * (2 * moments["centre"][0] + shift))

    def noise(self) -> Floats:
        assert self.truth is not None
        if self.target.classes:
            return self.truth * (1 - self.truth)
        return np.asarray((self.outcome[0] - self.truth) ** 2)

    def votes(self, moments: Moments) -> Floats:
        """(classes, rows): the share of fits that predict each class."""
        shares: Floats = moments["centre"] + self.outcome
        return shares if len(shares) > 1 else _both_classes(shares[0], self.target)

    def _point(self, values: Array) -> Array:
        if not self.target.classes:
            return values[None]
        if self.target.positive is not None:
            return np.asarray(values[None] == self.target.positive)
        return np.asarray(values == np.arange(len(self.target.classes))[:, None])

    def _forecast(self, prediction: Prediction) -> Array:
        if self.name == "brier":
            assert prediction.probabilities is not None
            return self._coordinates(prediction.probabilities.T)
        assert prediction.values is not None
        return self._point(prediction.values)

    def _coordinates(self, by_class: Floats) -> Floats:
        positive = self.target.positive
        return by_class if positive is None else by_class[positive : positive + 1]

    def _square(self, difference: Floats) -> Floats:
        if len(difference) == 1:
            return np.asarray(np.square(difference[0]))
        return np.asarray(np.einsum("kr,kr->r", difference, difference) * self.scale)

    def _member_loss(self, members: Floats) -> Floats:
        points = (
            members[None] if members.ndim == 2 else self._coordinates(members.transpose(2, 0, 1))
        )
        errors = points - self.outcome[:, :, None]
        return np.asarray(np.einsum("krm,krm->r", errors, errors) / members.shape[1])


@dataclass(frozen=True, eq=False)
class LogLoss:
    """Log loss on some test rows. The centre is the normalised geometric mean (Heskes 1998)."""

    name: str
    target: Target
    truth: Floats | None = None

    def of_fit(self, prediction: Prediction) -> Moments:
        assert prediction.probabilities is not None
        given = np.ascontiguousarray(prediction.probabilities.T, dtype=np.float64)
        raised = np.maximum(given, SMALLEST_PROBABILITY)
        logs = np.log(raised / raised.sum(axis=0))
        return {
            "loss": -logs[self.target.values, np.arange(logs.shape[1])],
            "centre": logs,
            "clipped": (given < SMALLEST_PROBABILITY).mean(axis=0),
        }

    def variance(self, moments: Moments, fits: int | Floats) -> Floats:
        """Mean divergence from the centre to a fit. No exact correction for few fits exists."""
        spread: Floats = -np.log(np.exp(moments["centre"]).sum(axis=0))
        return spread * (spread > 1e-13)

    def bias(self, moments: Moments, bias_plus_noise: Floats) -> Floats:
        """Divergence from the true probabilities to the centre."""
        assert self.truth is not None
        log_centre = moments["centre"] + self.variance(moments, 2)
        cross_entropy = -(_both_classes(self.truth, self.target) * log_centre).sum(axis=0)
        return np.asarray(cross_entropy - self.noise())

    def noise(self) -> Floats:
        assert self.truth is not None
        return np.asarray(entr(self.truth) + entr(1 - self.truth))


Loss = SquaredLoss | LogLoss


def loss_on(name: str, target: Target, truth: Floats | None = None) -> Loss:
    return (LogLoss if name == "log_loss" else SquaredLoss)(name, target, truth)


def total(fits: Iterable[Moments]) -> Moments:
    """Summed in place, one fit at a time, so that many fits take no more memory than two."""
    fits = iter(fits)
    sums = next(fits)
    for moments in fits:
        for name, values in moments.items():
            sums[name] += values
    return sums


def mean_of(sums: Moments, fits: int | Floats) -> Moments:
    share = 1 / fits
    return {name: values * share for name, values in sums.items()}


def _both_classes(positive_share: Floats, target: Target) -> Floats:
    shares = [1 - positive_share, positive_share]
    return np.stack(shares if target.positive else shares[::-1])
