"""Tests of whether classifiers are right equally often on the same independent rows."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from scipy.special import betainc, chdtrc

from foldwise.engine.arrays import Mask
from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.quantiles import Limits


def mcnemar_exact(wins: int, losses: int) -> float:
    """`wins` and `losses` count the rows that only the one, or only the other, gets right."""
    return min(1.0, 2 * _at_most(min(wins, losses), wins + losses))


def mcnemar_mid_p(wins: int, losses: int) -> float:
    """More power than the exact test, without its guarantee (Fagerland and others, 2013)."""
    fewer, tosses = min(wins, losses), wins + losses
    return min(1.0, _at_most(fewer, tosses) + _at_most(fewer - 1, tosses))


def mcnemar_chi2(wins: int, losses: int) -> tuple[float, float]:
    """The statistic, with Edwards's continuity correction, and its p-value."""
    statistic = max(abs(wins - losses) - 1, 0) ** 2 / max(wins + losses, 1)
    return statistic, float(chdtrc(1, statistic))


def bonett_price(wins: int, losses: int, rows: int, level: float) -> Limits:
    """For the difference of two paired shares (Bonett and Price, 2012)."""
    won, lost = (wins + 1) / (rows + 2), (losses + 1) / (rows + 2)
    reach = quantiles.normal(level) * sqrt((won + lost - (won - lost) ** 2) / (rows + 2))
    return won - lost - reach, won - lost + reach


def cochrans_q(right: Sequence[Mask]) -> tuple[float, float]:
    """The statistic and its p-value, from the rows that each of several models gets right."""
    models, by_model = len(right), [int(np.count_nonzero(each)) for each in right]
    by_row, total = np.sum(right, axis=0), sum(by_model)
    disagreement = models * total - int(by_row @ by_row)
    if disagreement == 0:
        return 0.0, 1.0
    spread = models * sum(count**2 for count in by_model) - total**2
    statistic = (models - 1) * spread / disagreement
    return statistic, float(chdtrc(models - 1, statistic))


def _at_most(heads: int, tosses: int) -> float:
    if not 0 <= heads < tosses:
        return float(heads >= 0)
    return float(betainc(tosses - heads, heads + 1, 0.5))
