"""Fitting loss(rows) = floor + scale * rows ** -exponent, with floor and scale at least 0."""

from dataclasses import dataclass

import numpy as np

from foldwise.engine.arrays import Floats

EXPONENTS = np.linspace(0.05, 2, 196)


@dataclass(frozen=True, eq=False)
class PowerLaws:
    """One law for each of several curves."""

    floor: Floats
    scale: Floats
    exponent: Floats

    def at(self, rows: float) -> Floats:
        return np.asarray(self.floor + self.scale * float(rows) ** -self.exponent)


def fit(sizes: Floats, losses: Floats, weights: Floats) -> PowerLaws:
    """Weighted least squares for (curves, sizes) losses, solved exactly at each exponent.

    Each law is then scaled to pass through its curve's last point. One that passed above it would
    forecast that more rows do harm.
    """
    weights = weights / weights.sum()
    terms = (sizes / sizes[-1]) ** -EXPONENTS[:, None]
    mean_term, mean_square = terms @ weights, terms**2 @ weights
    mean_loss, mean_product = (losses @ weights)[:, None], losses * weights @ terms.T
    scale = np.maximum((mean_product - mean_loss * mean_term) / (mean_square - mean_term**2), 0)
    floor = mean_loss - scale * mean_term
    scale = np.where(floor < 0, mean_product / mean_square, scale)
    floor = np.maximum(floor, 0)
    explained = floor * mean_loss + scale * mean_product
    best = np.arange(len(losses)), explained.argmax(axis=1)
    exponent = EXPONENTS[best[1]]
    fitted = floor[best] + scale[best]
    factor = np.maximum(losses[:, -1], 0) / np.where(fitted > 0, fitted, np.inf)
    return PowerLaws(factor * floor[best], factor * scale[best] * sizes[-1] ** exponent, exponent)
