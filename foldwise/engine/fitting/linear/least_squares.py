"""Least squares and ridge for a batch of splits and a grid of penalties, from one pass of sums."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from foldwise.engine.arrays import Array, Floats, Ints, Mask
from foldwise.engine.fits import Split
from foldwise.engine.fitting.design import Design
from foldwise.engine.fitting.fast import Answers, FastFitter, Probe, Recipe, SharedWork, changed
from foldwise.engine.fitting.linear import grams, normal_equations
from foldwise.engine.fitting.linear.basis import Basis, blocks, stacked_counts, typical
from foldwise.engine.fitting.linear.normal_equations import Equations
from foldwise.engine.outcomes import Outputs, Prediction

_WIDEST = 400
_BATCH_CELLS = 2**25
_LEAST_SPREAD = 1e-5


def _accepts(recipe: Recipe) -> bool:
    estimator = recipe.estimator
    if type(estimator) is LinearRegression:
        return recipe.imputed and not changed(estimator)
    return (
        type(estimator) is Ridge
        and recipe.imputed
        and changed(estimator) <= {"alpha", "solver", "random_state", "tol", "max_iter"}
        and estimator.solver in ("auto", "cholesky")
        and isinstance(estimator.alpha, int | float)
        and estimator.alpha > 0
    )


def _start(design: Design, recipes: Sequence[Recipe], probe: Probe) -> SharedWork | None:
    rows = design.data.rows
    if design.width > min(_WIDEST, rows):
        return None
    cells = max(rows * len(recipes), 16 * design.width**2)
    batch_size = int(np.clip(_BATCH_CELLS // cells, 4, 256))
    return SharedWork(_LeastSquares(design, recipes).fit_predict, batch_size)


def _warm_up() -> None:
    grams.warm_up()
    normal_equations.warm_up()


class _LeastSquares:
    def __init__(self, design: Design, recipes: Sequence[Recipe]) -> None:
        self.basis = Basis(design)
        self.scaled = recipes[0].scaled
        estimators = [recipe.estimator for recipe in recipes]
        self.alphas = np.array([getattr(each, "alpha", 0.0) for each in estimators], dtype=float)
        self.cutoffs = np.where(self.alphas == 0, [each.tol for each in estimators], 0.0)
        self.offset = float(typical(design.data.target.values))
        self.unpermuted = _Sums(self.basis, design.data.target.values - self.offset)

    # Overflow ends in a failed check, and so in a fit by scikit-learn.
    @np.errstate(all="ignore")
    def fit_predict(self, splits: Sequence[Split], outputs: Outputs) -> Answers:
        runs = [list(run) for _, run in groupby(splits, lambda split: id(split.label_order))]
        parts = [self._sums(run[0].label_order).of(stacked_counts(run)) for run in runs]
        sums, sizes = (np.concatenate(part) for part in zip(*parts, strict=True))
        coefficients, trusted = self._fit(sums, sizes)
        predicted = self.basis.predict(coefficients, splits)
        return [
            [Prediction(own[index]) if ok else None for own, ok in zip(predicted, oks, strict=True)]
            for index, oks in enumerate(trusted.T.tolist())
        ]

    def _sums(self, label_order: Ints | None) -> "_Sums":
        if label_order is None:
            return self.unpermuted
        return _Sums(self.basis, self.unpermuted.target[label_order])

    def _fit(self, sums: Floats, sizes: Floats) -> tuple[Floats, Mask]:
        """Coefficients on the basis (splits, alphas, columns), and which can be trusted."""
        basis, inner = self.basis, sums[:, 1:, 1:]
        learnt = basis.learn(inner[:, basis.constant], inner.diagonal(axis1=1, axis2=2))
        gram = basis.gram_to_terms(inner, learnt.fills)
        moments = basis.to_terms(sums[:, 0, 1:], learnt.fills)
        rows, squares = gram[:, 0, :1], gram.diagonal(axis1=1, axis2=2)[:, 1:]
        mean, target_mean = gram[:, 0, 1:] / rows, moments[:, :1] / rows
        size = np.maximum(sizes[:, basis.constant + 2 :], squares)
        # Counts of levels are exact, so a level that is absent is known to be.
        numeric = len(basis.centre)
        size[:, numeric:] = squares[:, numeric:]
        lost = (squares < _LEAST_SPREAD * size).any(axis=1)

        centred = gram[:, 1:, 1:] - mean[:, :, None] * gram[:, None, 0, 1:]
        scale = learnt.scale if self.scaled else np.ones_like(mean)
        if self.scaled:
            centred /= scale[:, :, None] * scale[:, None, :]
        equations = Equations(
            np.ascontiguousarray(centred),
            np.ascontiguousarray((moments[:, 1:] - mean * moments[:, :1]) / scale),
            np.ascontiguousarray(size / scale**2),
            sizes[:, 0],
            sums[:, 0, 0] - (target_mean * moments[:, :1])[:, 0],
        )
        slopes, trusted = normal_equations.solve(equations, self.alphas, self.cutoffs)
        slopes /= scale[:, None]
        intercepts = self.offset + target_mean[:, None] - slopes @ mean[:, :, None]
        # With more columns than rows scikit-learn solves another system, with other rounding.
        sound = learnt.exact & ~lost & ((size > 0).sum(axis=1) < rows[:, 0])
        coefficients = np.concatenate([intercepts, slopes], axis=2)
        return basis.from_terms(coefficients, learnt.fills), trusted & sound[:, None]


class _Sums:
    """Sums of products of the target and the basis, in that order."""

    def __init__(self, basis: Basis, target: Floats) -> None:
        self.basis = basis
        self.target = target

    def of(self, counts: Ints) -> tuple[Floats, Floats]:
        """The sums for each row of counts, and the size of the squares that each came from."""
        rows = counts.shape[1]
        differs = counts != 1
        if np.count_nonzero(differs) * 2 > counts.size:
            sums = self._over(np.arange(rows), counts)
            return sums, sums.diagonal(axis1=1, axis2=2)
        # Most rows count once, as in a fold: correct the whole table's sums by the others.
        touched = np.flatnonzero(differs.any(axis=0))
        sums = self._over(touched, counts.take(touched, axis=1).astype(np.int16) - 1)
        sums += self._total
        return sums, np.maximum(sums.diagonal(axis1=1, axis2=2), self._total.diagonal())

    @cached_property
    def _total(self) -> Floats:
        rows = len(self.target)
        return self._over(np.arange(rows), np.ones((1, rows)))[0]  # type: ignore[no-any-return]

    def _over(self, rows: Ints, weights: Array) -> Floats:
        basis = self.basis
        size = basis.matrix.shape[1] + 1
        sums = np.zeros((len(weights), size, size))
        for block in blocks(len(rows), basis.dense, 2**19):
            chosen = rows[block]
            dense = np.column_stack([self.target[chosen], basis.matrix[chosen, : basis.dense]])
            sums += grams.grams(dense, basis.hot[chosen] + np.int32(1), weights[:, block], size)
        return sums


FITTER = FastFitter("least_squares", _accepts, _start, _warm_up)
