"""Penalised logistic regression for a batch of training sets, by damped Newton steps in unison."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.engine.arrays import Floats, Ints, Mask
from foldwise.engine.fitting.linear.basis import Basis, blocks, times
from foldwise.engine.fitting.linear.grams import grams

_MOST_STEPS = 80
_TOLERANCE = 1e-6
"""On the last step, in log-odds for one standard deviation of a column or for one level.
That step is still taken, and leaves about a tenth of this or less."""
_SLOW = 0.1
"""A Hessian is kept for as long as each step is this much shorter than the last."""


@dataclass(frozen=True)
class Objective:
    """Counts times log loss, plus half the penalty times the squared coefficients.

    Coefficients are (splits, outputs, terms), with one output for two classes and else one for
    each class. The labels enter only through `observed`.
    """

    basis: Basis
    counts: Ints
    """(splits, rows)."""
    fills: Floats
    observed: Floats
    """(splits, outputs, terms): each term summed over the training rows of the output's class."""
    penalty: Floats
    units: Floats
    """(splits, 1, terms): a typical change in each term."""

    def only(self, splits: Ints | Mask) -> "Objective":
        parts = ("counts", "fills", "observed", "penalty", "units")
        return replace(self, **{name: getattr(self, name)[splits] for name in parts})

    def value_and_gradient(self, coefficients: Floats) -> tuple[Floats, Floats]:
        expanded = self.basis.from_terms(coefficients, self.fills)
        value, expected = np.zeros(len(expanded)), np.zeros_like(expanded)
        for rows in blocks(self.counts.shape[1], expanded.shape[0] * expanded.shape[1]):
            table, counts = self.basis.matrix[rows], self.counts[:, rows].astype(np.float64)
            shares, normaliser = softmax(times(expanded, table.T))
            value += np.vecdot(counts, normaliser)
            shares *= counts[:, None]
            expected += times(shares, table)
        pull = self.penalty * coefficients
        value += ((pull / 2 - self.observed) * coefficients).sum(axis=(1, 2))
        return value, self.basis.to_terms(expected, self.fills) - self.observed + pull

    def hessian(self, coefficients: Floats) -> Floats:
        """(splits, outputs * terms, outputs * terms)."""
        basis, (splits, outputs, terms) = self.basis, coefficients.shape
        expanded = basis.from_terms(coefficients, self.fills)
        first, second = np.tril_indices(outputs)
        size = basis.matrix.shape[1]
        sums = np.zeros((splits * len(first), size, size))
        for rows in blocks(self.counts.shape[1], len(sums), 2**19):
            table = basis.matrix[rows]
            shares, _ = softmax(times(expanded, table.T))
            curvature = (first == second)[:, None] - shares.take(second, axis=1)
            curvature *= shares.take(first, axis=1)
            curvature *= self.counts[:, None, rows]
            weights = curvature.reshape(len(sums), -1)
            sums += grams(table[:, : basis.dense], basis.hot[rows], weights, size)
        pairs = basis.gram_to_terms(sums.reshape(splits, -1, size, size), self.fills)
        tiles = np.empty((splits, outputs, terms, outputs, terms))
        tiles[:, first, :, second] = tiles[:, second, :, first] = pairs.swapaxes(0, 1)
        hessian = tiles.reshape(splits, outputs * terms, -1)
        np.einsum("sii->si", hessian)[:] += self.penalty.reshape(splits, -1)
        return hessian


def softmax(margins: Floats) -> tuple[Floats, Floats]:
    """Probabilities (..., outputs, rows) and the log of their normaliser (..., rows).

    A single output is the log-odds against a class whose margin is zero.
    """
    if margins.shape[-2] == 1:
        odds = np.minimum(margins, 700.0)
        total = 1 + np.exp(odds, out=odds)
        odds /= total
        return odds, np.maximum(np.log(total, out=total), margins, out=total)[..., 0, :]
    largest = margins.max(axis=-2, keepdims=True)
    shares = np.exp(margins - largest)
    total = shares.sum(axis=-2, keepdims=True)
    shares /= total
    return shares, (np.log(total) + largest)[..., 0, :]


def minimise(objective: Objective, start: Floats) -> Floats:
    """The optimum for each split, or NaN where it was not reached.

    The objective is strictly convex, so the start decides only how long that takes. Each split
    uses its own Hessian, since a shared one would not notice a direction that the split lacks.
    """
    optimum = np.full_like(start, np.nan)
    active, point = np.arange(len(start)), start.copy()
    value, gradient = objective.value_and_gradient(point)
    inverse = _inverses(objective.hessian(point))
    last_length = np.full(len(start), np.inf)
    for _ in range(_MOST_STEPS):
        step = _step(inverse, gradient)
        length = _length(step, objective)
        if (stale := (length > _SLOW * last_length) & (length > _TOLERANCE)).any():
            inverse[stale] = _inverses(objective.only(stale).hessian(point[stale]))
            step = _step(inverse, gradient)
            length = _length(step, objective)
        done = length <= _TOLERANCE
        optimum[active[done]] = (point + step)[done]
        if not (going := length > _TOLERANCE).any():
            break
        if not going.all():
            objective, active = objective.only(going), active[going]
            point, value, step, inverse, length = (
                part[going] for part in (point, value, step, inverse, length)
            )
        point, value, gradient = _descend(objective, point, value, step, length)
        last_length = length
    return optimum


def _descend(
    objective: Objective, point: Floats, value: Floats, step: Floats, length: Floats
) -> tuple[Floats, Floats, Floats]:
    """Take each step, shortened until the objective does not rise by more than its rounding."""
    # Far out on the flat of the loss, a Newton step can be absurdly long.
    step = step * np.minimum(1.0, 8.0 / length)[:, None, None]
    allowed = value + 1e-11 * (np.abs(objective.observed * point).sum(axis=(1, 2)) + value)
    value, gradient = objective.value_and_gradient(point + step)
    for _ in range(12):
        if not (worse := value > allowed).any():
            break
        step[worse] /= 3
        value[worse], gradient[worse] = objective.only(worse).value_and_gradient(
            (point + step)[worse]
        )
    return point + step, value, gradient


def _step(inverse: Floats, gradient: Floats) -> Floats:
    return -(inverse @ gradient.reshape(len(gradient), -1, 1)).reshape(gradient.shape)


def _length(step: Floats, objective: Objective) -> Floats:
    return np.abs(step * objective.units).max(axis=(1, 2))  # type: ignore[no-any-return]


def _inverses(matrices: Floats) -> Floats:
    """NaN for a singular matrix, which must not spoil the rest of its batch."""
    try:
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError:
        if len(matrices) == 1:
            return np.full_like(matrices, np.nan)
        return np.concatenate([_inverses(matrix[None]) for matrix in matrices])
