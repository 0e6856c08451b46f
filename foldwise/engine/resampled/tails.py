"""Room above an interval for the large losses that a sample has not met."""

from math import sqrt

from foldwise.contracts.estimates import Bounded
from foldwise.engine.intervals.spread import Spread
from foldwise.engine.resampled.intervals import Uncertain


def with_heavy_tail(bounds: Bounded, estimate: Uncertain, rows: Spread) -> Bounded:
    """Stretch the upper reach by the skewness of the mean of the rows' losses.

    A sample without its share of large losses has both too low a mean and too low a variance. The
    factor comes from simulation, not from theory. It tends to 1 as the rows grow.
    """
    if bounds.high is None or not (rows.variance > 0 and rows.growth > 0):
        return bounds
    stretch = 1 + estimate.quantile * rows.growth / sqrt(rows.variance)
    high = estimate.value + (bounds.high - estimate.value) * stretch
    return bounds.model_copy(update={"high": high})
