"""What rows that come in groups, or in blocks of time, are worth as independent rows."""

from math import inf

import numpy as np

from foldwise.engine.arrays import Floats, Ints, Mask
from foldwise.engine.columns import dense_codes
from foldwise.engine.intervals.spread import spread_of

ROUNDING = 1e-24
FEWEST_UNITS = 5
"""Fewer cannot show how alike their rows are."""


def inflation_of(influence: Floats, units: Ints, level: float) -> float:
    """The design effect, raised for being estimated from few units (Korn and Graubard, 1998).

    It is infinite where the rows cannot show it: the units all agree, or there is only one.
    """
    if units.max() == 0 or (spread := spread_of(influence, units)).variance < ROUNDING:
        return inf
    return max(spread.cautious_variance(level) / float(influence @ influence), 1.0)


def effective_rows(units: Ints, inflation: float) -> float:
    """At worst each unit's rows are copies of one, which leaves Kish's count."""
    sizes = np.bincount(units).astype(np.float64)
    least = len(units) ** 2 / float(sizes @ sizes)
    return least if np.count_nonzero(sizes) < FEWEST_UNITS else max(len(units) / inflation, least)


def effective_trials(successes: Mask, units: Ints | None, level: float) -> tuple[float, float]:
    """The share of successes, and how many independent trials it is worth."""
    share = np.count_nonzero(successes) / len(successes)
    if units is None:
        return share, len(successes)
    units, influence = dense_codes(units), (successes - share) / len(successes)
    return share, effective_rows(units, inflation_of(influence, units, level))


def time_blocks(times: Ints) -> Ints:
    """About as many consecutive blocks as each has times. Equal times stay together."""
    ranks = dense_codes(times).astype(np.int64)
    distinct = int(ranks.max()) + 1
    return ranks * max(round(distinct**0.5), min(distinct, FEWEST_UNITS)) // distinct
