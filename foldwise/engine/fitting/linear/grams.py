"""Weighted sums of the products of columns, for many vectors of weights at once."""

import numpy as np

from foldwise.engine.arrays import Array, Floats, Ints
from foldwise.engine.fitting.compiled import kernel
from foldwise.engine.fitting.linear.basis import blocks

_CELLS = 2**17


def grams(dense: Floats, hot: Ints, weights: Array, size: int) -> Floats:
    """(vectors, size, size): Z' diag(w) Z for each row w of `weights` (vectors, rows).

    Z begins with the columns `dense`. The others are zero, but for a 1 in each column of `hot`.
    """
    width = dense.shape[1]
    sums = np.zeros((len(weights), size, size))
    few = len(weights) * 4 < width
    sums[:, :width, :width] = (_one_by_one if few else _together)(dense, weights)
    if hot.shape[1]:
        lower = np.zeros((size, size, len(weights)))
        for rows in blocks(len(dense), len(weights)):
            by_row = np.ascontiguousarray(weights[:, rows].T, dtype=np.float64)
            _add_levels(np.ascontiguousarray(dense[rows]), hot[rows], by_row, lower)
        lower = lower.transpose(2, 0, 1)
        sums += lower + np.tril(lower, -1).swapaxes(1, 2)
    return sums


def warm_up() -> None:
    grams(np.ones((1, 1)), np.ones((1, 1), np.int32), np.ones((1, 1)), 2)


def _one_by_one(dense: Floats, weights: Array) -> Floats:
    sums = np.zeros((len(weights), dense.shape[1], dense.shape[1]))
    for rows in blocks(*dense.shape):
        for total, own in zip(sums, weights[:, rows], strict=True):
            total += dense[rows].T @ (own[:, None] * dense[rows])
    return sums


def _together(dense: Floats, weights: Array) -> Floats:
    """Each row's products are formed once, and one matrix product weighs them for all."""
    width = dense.shape[1]
    first, second = np.tril_indices(width)
    packed = np.zeros((len(weights), len(first)))
    for rows in blocks(len(dense), len(first), _CELLS):
        columns = np.ascontiguousarray(dense[rows].T)
        products = np.empty((len(first), columns.shape[1]))
        _multiply_pairs(columns, products)
        packed += np.asarray(weights[:, rows], dtype=np.float64) @ products.T
    place = np.empty((width, width), dtype=np.intp)
    place[first, second] = place[second, first] = np.arange(len(first))
    return packed.take(place, axis=1)


@kernel
def _multiply_pairs(columns: Floats, products: Floats) -> None:
    width, rows = columns.shape
    pair = 0
    for first in range(width):
        for second in range(first + 1):
            for row in range(rows):
                products[pair, row] = columns[first, row] * columns[second, row]
            pair += 1


@kernel
def _add_levels(dense: Floats, hot: Ints, weights: Floats, lower: Floats) -> None:
    """The rows of the lower triangle that belong to levels. Vectors come last, to run in step."""
    for row in range(len(dense)):
        weight = weights[row]
        for feature in range(hot.shape[1]):
            sums = lower[hot[row, feature]]
            for column in range(dense.shape[1]):
                value = dense[row, column]
                if value != 0:
                    for vector in range(len(weight)):
                        sums[column, vector] += value * weight[vector]
            for other in range(feature + 1):
                level = hot[row, other]
                for vector in range(len(weight)):
                    sums[level, vector] += weight[vector]
