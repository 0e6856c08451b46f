"""Estimates of the noise, from how targets differ between rows with equal or nearby features."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import OneHotEncoder

from foldwise.contracts.estimates import Bounded, Estimate
from foldwise.engine.arrays import Floats, Ints, defined, random_stream
from foldwise.engine.checks import twins
from foldwise.engine.data import Data
from foldwise.engine.intervals.spread import spread_of
from foldwise.engine.kinds.decomposition.losses import LogLoss, loss_on
from foldwise.engine.kinds.decomposition.scope import Scope
from foldwise.engine.resampled.intervals import Uncertain, logarithmic

FEWEST_REPLICATES = 30
MOST_ROWS_SEARCHED = 10_000


@dataclass(frozen=True)
class Noise:
    """Half the expected squared distance between two targets with the same features."""

    value: float
    rows: int
    reason: str
    bounds: Bounded = field(default_factory=Bounded)
    """Only where the estimate is unbiased, and so may be taken from `bias_plus_noise`."""


def noise_of(scope: Scope, metric: str) -> Noise | None:
    """None unless the request asks for it."""
    request, data = scope.study.request, scope.study.data
    if request.noise is None:
        return None
    loss = loss_on(metric, data.target)
    if isinstance(loss, LogLoss):
        return Noise(np.nan, 0, "Pairs of targets do not show the noise of log_loss. Use brier.")
    points = loss.outcome * np.sqrt(loss.scale)
    if request.noise == "replicates":
        return from_replicates(data, points, request.interval.level)
    return from_neighbours(data, points, request.seed)


def noise_estimates(terms: list[Estimate], noise: Noise | None) -> list[Estimate]:
    """`noise` and, where that is unbiased, the `bias` that it leaves of `bias_plus_noise`."""
    if noise is None:
        return []
    both = next(term for term in terms if term.quantity == "bias_plus_noise")
    bounds = noise.bounds.model_copy(update={"reason": noise.reason})
    fields = {"quantity": "noise", "value": defined(noise.value), "rows": noise.rows}
    estimates = [both.model_copy(update=dict(bounds) | fields)]
    if both.value is None or bounds.low is None or bounds.high is None:
        return estimates
    bias = {"quantity": "bias", "value": both.value - noise.value}
    if both.low is not None and both.high is not None:
        bias |= {
            "low": both.low - bounds.high,
            "high": both.high - bounds.low,
            "method": "difference_of_bounds",
        }
    return [both.model_copy(update=bias), *estimates]


def from_replicates(data: Data, points: Floats, level: float) -> Noise:
    """The pooled variance within sets of rows with equal features. `points` is (width, rows)."""
    sets = np.unique(twins(data), return_inverse=True)[1]
    sizes = np.bincount(sets)
    repeated, freedom = sizes > 1, len(sets) - len(sizes)
    rows = int(sizes[repeated].sum())
    if freedom < FEWEST_REPLICATES or repeated.sum() < 2:
        reason = (
            f"Rows with equal features give {freedom} degrees of freedom, and the estimate needs "
            f"{FEWEST_REPLICATES}, from two sets of such rows or more."
        )
        return Noise(np.nan, rows, reason)
    squares = np.sum([_squares_within(sets, sizes, each) for each in points], axis=0)[repeated]
    if not squares.any():
        reason = "Rows with equal features all have equal targets, so they may be mere copies."
        return Noise(np.nan, rows, reason)
    value = float(squares.sum() / freedom)
    reason = (
        f"From rows with equal features, with {freedom:,} degrees of freedom. It assumes that they "
        "are independent measurements, as noisy as the other rows."
    )
    spread = spread_of((squares - value * (sizes[repeated] - 1)) / freedom)
    estimate = Uncertain(value, spread.variance, spread.quantile(level), level, "replicates")
    return Noise(value, rows, reason, logarithmic(estimate))


def _squares_within(sets: Ints, sizes: Ints, values: Floats) -> Floats:
    # Taking off one of each set's own values leaves copies at exactly zero.
    anchors = np.empty(len(sizes))
    anchors[sets] = values
    shifted = values - anchors[sets]
    return np.asarray(np.bincount(sets, shifted**2) - np.bincount(sets, shifted) ** 2 / sizes)


def from_neighbours(data: Data, points: Floats, seed: int) -> Noise:
    """Half the mean squared difference to the nearest other row, on standardised features."""
    rows = random_stream(seed, 13).permutation(data.rows)[:MOST_ROWS_SEARCHED]
    search = NearestNeighbors(n_neighbors=1).fit(_standardised(data, rows))
    nearest = rows[search.kneighbors(return_distance=False)[:, 0]]
    value = np.sum((points[:, rows] - points[:, nearest]) ** 2) / (2 * len(rows))
    reason = (
        "A rough upper estimate: neighbours also differ by the signal between them, the more so "
        "with many features. It is not taken from `bias_plus_noise`."
    )
    return Noise(float(value), len(rows), reason)


def _standardised(data: Data, rows: Ints) -> "Floats | sparse.csr_array":
    matrix = data.matrix[rows]
    is_text = np.array([feature.levels is not None for feature in data.features])
    numbers = np.ma.masked_invalid(matrix[:, ~is_text])
    scaled: Floats = ((numbers - numbers.mean(axis=0)) / numbers.std(axis=0)).filled(0)
    if not is_text.any():
        return scaled
    hot = OneHotEncoder().fit_transform(np.nan_to_num(matrix[:, is_text], nan=-1))
    return sparse.hstack([sparse.csr_array(scaled), hot], format="csr")
