"""Large losses: room above an interval for those not met, and a finding for one that was."""

from math import sqrt
from typing import Any

import numpy as np
from scipy.special import betainccinv

from foldwise.contracts.estimates import Bounded
from foldwise.contracts.findings import Finding, info
from foldwise.engine.intervals.spread import Spread
from foldwise.engine.metrics.losses import squared_errors
from foldwise.engine.resampled.held_out import HeldOut
from foldwise.engine.resampled.intervals import Uncertain
from foldwise.engine.study import Study

FEWEST_ROWS = 100
HEAVY_ROW = 0.1
FALSE_ALARMS = 0.001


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


def heavy_tail_findings(study: Study[Any], held_out: HeldOut) -> list[Finding]:
    """Of the first candidate: a row with much of the loss, and more than normal errors explain."""
    layout, rows = held_out.layout, held_out.layout.distinct
    if layout.target.classes or len(rows) < FEWEST_ROWS:
        return []
    values = (study.metrics[0].row_values or squared_errors)(layout.target, held_out.prediction)
    losses = np.bincount(layout.rows, values)[rows] / np.bincount(layout.rows)[rows]
    # One squared normal error's share of them all has a beta distribution (Cochran, 1941).
    by_chance = betainccinv(0.5, (len(rows) - 1) / 2, FALSE_ALARMS / len(rows))
    if not losses.max() > max(HEAVY_ROW, by_chance) * losses.sum():
        return []
    message = (
        f"Row {study.data.positions[rows[losses.argmax()]]} alone carries "
        f"{losses.max() / losses.sum():.0%} of the loss of {study.candidates[0].title}. "
        "With errors so heavy-tailed, any interval may be too narrow."
    )
    return [info("heavy_tail", message)]
