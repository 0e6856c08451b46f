"""Solve least squares from sums of products, and say when rounding has made that unsafe.

Entry (i, j) of such sums is off by about eps * sqrt(size[i] * size[j]), where `size` holds the
sums of squares that it was computed from. All the checks here are in those units.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from foldwise.engine.arrays import Floats, Mask
from foldwise.engine.fitting.compiled import kernel, part, vector_part

# Rounding, as a share of the target's spread, is near eps times this.
_LARGEST_GROWTH = 1e6
_LARGEST_INVERSE = 1e10
_REDUNDANT_PIVOT = 1e-13


@dataclass(frozen=True)
class Equations:
    """For each split, over columns that are centred and, if the model has a scaler, scaled."""

    gram: Floats
    """(splits, width, width). Columns that a training set lacks are all zero."""
    moments: Floats
    """(splits, width): the products with the target."""
    size: Floats
    """(splits, width)."""
    target_size: Floats
    target_squares: Floats


def solve(equations: Equations, alphas: Floats, cutoffs: Floats) -> tuple[Floats, Mask]:
    """Coefficients (splits, alphas, width), and which of them can be trusted.

    A positive cutoff asks for what `LinearRegression` does: directions with a singular value
    below that share of the largest are left out, and the shortest solution is taken.
    """
    coefficients, diagonals = _cholesky(equations.gram, equations.moments, equations.size, alphas)
    inverse = np.vecdot(diagonals, equations.size[:, None])
    # The two traces bound the largest and the smallest eigenvalue, so nothing would be left out.
    spread = diagonals.sum(axis=2) * np.trace(equations.gram, axis1=1, axis2=2)[:, None]
    for split, index in np.argwhere((cutoffs > 0) & ~(spread * cutoffs**2 < 0.5)):
        coefficients[split, index], inverse[split, index] = _shortest(
            equations.gram[split], equations.moments[split], equations.size[split], cutoffs[index]
        )
    length = np.sqrt((coefficients**2 * equations.size[:, None]).sum(axis=2))
    growth = np.sqrt(inverse) * (length + np.sqrt(equations.target_size)[:, None])
    accurate = growth <= _LARGEST_GROWTH * np.sqrt(equations.target_squares)[:, None]
    return coefficients, accurate & (inverse <= _LARGEST_INVERSE)


def warm_up() -> None:
    _cholesky(np.ones((1, 1, 1)), np.ones((1, 1)), np.ones((1, 1)), np.ones(1))


def _shortest(gram: Floats, moments: Floats, size: Floats, cutoff: float) -> tuple[Floats, float]:
    """A pivoted Cholesky factor has the singular values of the rows themselves, so take its SVD.

    An eigendecomposition of the Gram matrix would lose the small ones among badly scaled columns.
    """
    refused = np.zeros(len(gram)), np.inf
    norms = np.sqrt(np.where(size > 0, size, 1.0))
    pivoted, order, rank, _ = lapack.dpstrf(gram / np.outer(norms, norms), tol=_REDUNDANT_PIVOT)
    if rank == 0 or not np.isfinite(gram).all():
        return refused
    order, pivoted = order - 1, np.triu(pivoted[:rank])
    inverse = solve_triangular(pivoted[:, :rank], np.eye(rank), check_finite=False)
    factor = np.empty_like(pivoted)
    factor[:, order] = pivoted * norms[order]
    left, singular, right = np.linalg.svd(factor, full_matrices=False)
    threshold = cutoff * singular[0]
    hidden = np.sqrt(_REDUNDANT_PIVOT * size[order[rank:]].max(initial=0.0))
    if hidden >= threshold or (np.abs(singular / threshold - 1) < 1e-3).any():
        return refused
    kept = singular > threshold
    projected = (moments / norms)[order[:rank]] @ inverse
    coefficients = (projected @ left[:, kept] / singular[kept]) @ right[kept]
    return coefficients, float((inverse**2).sum())


def _cholesky(
    grams: Floats, moments: Floats, sizes: Floats, alphas: Floats
) -> tuple[Floats, Floats]:
    """Coefficients and the diagonal of the inverse, which is infinite where there is none."""
    coefficients, diagonals = np.zeros((2, len(grams), len(alphas), moments.shape[1]))
    _solve_each(grams, moments, sizes, alphas, np.empty_like(grams[0]), coefficients, diagonals)
    return coefficients, diagonals


@kernel
def _solve_each(
    grams: Floats,
    moments: Floats,
    sizes: Floats,
    alphas: Floats,
    factor: Floats,
    coefficients: Floats,
    diagonals: Floats,
) -> None:
    for split in range(len(grams)):
        for index in range(len(alphas)):
            solution, diagonal = coefficients[split, index], diagonals[split, index]
            if not _invert_factor(grams[split], sizes[split], alphas[index], factor):
                diagonal[0] = np.inf
                continue
            for row in range(len(factor)):
                own = factor[row]
                along = _dot(own, moments[split], row + 1)
                for column in range(row + 1):
                    solution[column] += along * own[column]
                    diagonal[column] += own[column] * own[column]


@vector_part
def _dot(first: Floats, second: Floats, length: int) -> float:
    total = 0.0
    for index in range(length):
        total += first[index] * second[index]
    return total


@part
def _invert_factor(gram: Floats, size: Floats, alpha: float, inverse: Floats) -> bool:
    """Fill `inverse` with W, lower triangular, where W'W inverts gram + alpha. Row by row.

    Columns of no size are passed over. Returns False if the matrix is not positive definite.
    """
    for row in range(len(gram)):
        own, products = inverse[row], gram[row]
        for column in range(len(gram)):
            own[column] = 0.0
        if size[row] == 0:
            continue
        pivot = products[row] + alpha
        for earlier in range(row):
            other = inverse[earlier]
            overlap = _dot(other, products, earlier + 1)
            pivot -= overlap * overlap
            for column in range(earlier + 1):
                own[column] -= overlap * other[column]
        if not pivot > 0:
            return False
        own[row] = 1.0
        root = 1 / np.sqrt(pivot)
        for column in range(row + 1):
            own[column] *= root
    return True
