"""The standard error of the leave-one-out bootstrap (Efron and Tibshirani 1997).

A unit is what the bootstrap draws: a row, or a group. Each unit's influence on the estimate is
found from the rounds already run, so it carries their Monte Carlo noise. The noise is a sum over
rounds of terms that are linear in six numbers, so their products, summed as the rounds go by, are
enough to take it out again.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.engine.arrays import Floats, Ints

PAIRS = np.triu_indices(6)


@dataclass(frozen=True)
class StandardError:
    value: float
    floored: bool
    """Whether the noise was so large that the plain standard error over units stands in."""


def round_products(counts: Ints, losses: Floats) -> Floats:
    """(21, units) to sum over rounds, from one round's draws and loss of each unit."""
    left_out = counts == 0
    left_out_losses = losses * left_out
    mean = left_out_losses.mean()
    ones = np.ones(len(counts))
    factors = np.stack([ones, left_out, left_out_losses, counts, mean * ones, mean * counts])
    return np.asarray(factors[PAIRS[0]] * factors[PAIRS[1]])


def standard_error(products: Floats, sizes: Floats) -> StandardError | None:
    """None unless every unit was left out twice. `sizes` are the units' rows over their mean."""
    rounds, left_out, loss_sum, count_sum, mean_sum, mean_count_sum = products[:6]
    if left_out.min() < 2:
        return None
    units = len(sizes)
    unit_loss, count, mean = loss_sum / left_out, count_sum / rounds, mean_sum / rounds
    deviation = unit_loss - sizes * unit_loss.mean()
    as_test = (2 + 1 / (units - 1)) / units
    as_training = (mean_count_sum - count * mean_sum) / left_out
    raw = np.sum((as_test * deviation + as_training) ** 2)

    # What one round adds to a unit's influence, by the factors of `round_products`.
    ones = np.ones(units)
    weights = np.stack(
        [count * mean, -as_test * unit_loss - as_training, as_test * ones, -mean, -count, ones]
    ) / (left_out - 1)
    times = np.where(PAIRS[0] == PAIRS[1], 1, 2)
    squares = np.einsum("p,pu,pu,pu->", times, weights[PAIRS[0]], weights[PAIRS[1]], products)
    adjusted = raw - squares * (rounds[0] - 1) / rounds[0]
    floor = np.mean(deviation**2) / units
    return StandardError(float(np.sqrt(max(adjusted, floor))), bool(adjusted < floor))
