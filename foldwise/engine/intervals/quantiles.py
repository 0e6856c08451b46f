"""Two-sided critical values, from scipy.special, which is quick both to import and to call."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

Limits = tuple[float, float]


def normal(level: float) -> float:
    return float(ndtri((1 + level) / 2))


def student(level: float, freedom: float) -> float:
    return float(stdtrit(freedom, (1 + level) / 2))


@lru_cache(maxsize=1024)
def tukey(level: float, means: int) -> float:
    """What replaces `normal` when all pairs of so many independent means are compared at once."""
    lowest = np.linspace(-9, 9, 361)
    density = np.exp(-(lowest**2) / 2) / np.sqrt(2 * np.pi)
    low, high = 0.0, 12.0
    for _ in range(32):
        middle = (low + high) / 2
        within = (ndtr(lowest + middle * np.sqrt(2)) - ndtr(lowest)) ** (means - 1)
        too_small = means * np.trapezoid(density * within, lowest) < level
        low, high = (middle, high) if too_small else (low, middle)
    return high
