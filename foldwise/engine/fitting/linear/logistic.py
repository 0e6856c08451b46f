"""Logistic regression at its optimum, where a probe shows that scikit-learn gets there too."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from foldwise.engine.arrays import Floats
from foldwise.engine.data import Data
from foldwise.engine.fits import Split
from foldwise.engine.fitting import general
from foldwise.engine.fitting.design import Design
from foldwise.engine.fitting.fast import Answers, FastFitter, Probe, Recipe, SharedWork, changed
from foldwise.engine.fitting.linear import grams
from foldwise.engine.fitting.linear.basis import Basis, blocks, stacked_counts, times
from foldwise.engine.fitting.linear.newton import Objective, minimise, softmax
from foldwise.engine.fitting.predictions import scores_of
from foldwise.engine.outcomes import Outputs, Prediction

# liblinear penalises the intercept, and the stochastic solvers stop somewhere new each time.
_SOLVERS = ("lbfgs", "newton-cg", "newton-cholesky")
_WEAKEST_PENALTY = 1e12
_MOST_UNKNOWNS = 400
_BATCH_CELLS = 2**24
_PROBE_ROWS = 20_000
_PROBE_ITERATIONS = 0.8
"""The share of `max_iter` that the probe may use, since other splits will need a few more."""
_MEAN_PROBABILITY_GAP = 1e-3
_LARGEST_PROBABILITY_GAP = 0.1
_MEAN_LOG_GAP = 0.01


def _accepts(recipe: Recipe) -> bool:
    estimator = recipe.estimator
    return (
        type(estimator) is LogisticRegression
        and recipe.imputed
        and changed(estimator) <= {"C", "l1_ratio", "max_iter", "random_state", "solver", "tol"}
        and estimator.solver in _SOLVERS
        and estimator.l1_ratio == 0
        and estimator.C <= _WEAKEST_PENALTY
    )


def _start(design: Design, recipes: Sequence[Recipe], probe: Probe) -> SharedWork | None:
    rows, classes = design.data.rows, len(design.data.target.classes)
    outputs = 1 if classes == 2 else classes
    unknowns = outputs * (design.width + 1)
    # Past these, a Hessian costs more than the many cheap steps of L-BFGS.
    if unknowns > _MOST_UNKNOWNS or unknowns**2 > 2_500 + 10 * rows:
        return None
    trainable = design.data.trainable
    split = replace(probe(), predict=np.arange(0, trainable, -(-trainable // _PROBE_ROWS)))
    # These come first, so that scikit-learn's copies of the table are gone before ours is made.
    theirs = [_converged_fit(design.data, recipe, split) for recipe in recipes]
    if not any(theirs):
        return None
    work = _Logistic(design, recipes, split, theirs)
    if all(start is None for start in work.starts):
        return None
    if any(start is None for start in work.starts):
        # The fits that go to scikit-learn would make a large batch run on for too long.
        return SharedWork(work.fit_predict, 4)
    # Recipes take turns in the same memory, so they bound a batch only for the sake of its time.
    cells = max(rows * outputs * -(-len(recipes) // 4), 16 * unknowns**2)
    return SharedWork(work.fit_predict, int(np.clip(_BATCH_CELLS // cells, 4, 128)))


def _converged_fit(data: Data, recipe: Recipe, split: Split) -> Prediction | None:
    hurried = clone(recipe.estimator)
    hurried.max_iter = int(_PROBE_ITERATIONS * hurried.max_iter)
    procedure = recipe.candidate.procedure
    procedure = replace(procedure, steps=[*procedure.steps[:-1], hurried])
    candidate = replace(recipe.candidate, procedure=procedure)
    fit = general.fit_predict(data, candidate, split, Outputs.PROBABILITIES)
    return None if fit.findings else fit.prediction


class _Logistic:
    def __init__(
        self,
        design: Design,
        recipes: Sequence[Recipe],
        probe: Split,
        theirs: Sequence[Prediction | None],
    ) -> None:
        self.design = design
        self.recipes = recipes
        self.basis = Basis(design)
        self.classes = np.arange(len(design.data.target.classes))
        self.modelled = self.classes[1:] if len(self.classes) == 2 else self.classes
        self.starts = [
            self._probed(recipe, probe, expected) if expected else None
            for recipe, expected in zip(recipes, theirs, strict=True)
        ]

    # Overflow ends in a fit that does not converge, and so in one by scikit-learn.
    @np.errstate(all="ignore")
    def fit_predict(self, splits: Sequence[Split], outputs: Outputs) -> Answers:
        objective = self._objective(splits)
        # Permuted labels have nothing to do with the probe's, so the class shares start better.
        related = np.array([split.label_order is None for split in splits])[:, None, None]
        uninformed = 0.0 if related.all() else _of_class_shares(objective)
        answers: Answers = []
        for recipe, start in zip(self.recipes, self.starts, strict=True):
            if start is None:
                answers.append([None] * len(splits))
            else:
                optimum = _optimum(objective, recipe, np.where(related, start, uninformed))
                answers.append(self._predictions(objective, optimum, splits, outputs))
        return answers

    @np.errstate(all="ignore")
    def _probed(self, recipe: Recipe, split: Split, theirs: Prediction) -> Floats | None:
        """The optimum on the probe, if scikit-learn's fit agrees with it."""
        objective = self._objective([split])
        optimum = _optimum(objective, recipe, np.zeros_like(objective.observed))
        [ours] = self._predictions(objective, optimum, [split], Outputs.PROBABILITIES)
        return optimum if ours is not None and _agree(ours, theirs) else None

    def _objective(self, splits: Sequence[Split]) -> Objective:
        """With the penalty for C = 1. It is NaN for a split that must be declined."""
        basis, counts = self.basis, stacked_counts(splits)
        permuted = any(split.label_order is not None for split in splits)
        labels = np.array(
            [self.design.labels(each) for each in (splits if permuted else splits[:1])]
        )
        by_class = np.zeros((len(splits), len(self.classes), basis.matrix.shape[1]))
        squares = np.zeros((len(splits), basis.matrix.shape[1]))
        for rows in blocks(counts.shape[1], len(splits) * len(self.classes)):
            table, weights = basis.matrix[rows], counts[:, rows].astype(np.float64)
            is_class = labels[:, None, rows] == self.classes[:, None]
            by_class += times(weights[:, None] * is_class, table)
            squares += weights @ table**2
        learnt = basis.learn(by_class.sum(axis=1), squares)
        penalty = np.ones((len(splits), len(self.modelled), self.design.width + 1))
        if self.recipes[0].scaled:
            penalty[:, :, 1:] = learnt.scale[:, None] ** 2
        # Intercepts are free. With many classes only their differences matter, so one is pinned.
        penalty[:, int(len(self.modelled) > 1) :, 0] = 0.0
        penalty[~(learnt.exact & by_class[:, :, basis.constant].all(axis=1))] = np.nan
        units = np.ones_like(penalty[:, :1])
        units[:, 0, 1 : 1 + len(basis.centre)] = learnt.scale[:, : len(basis.centre)]
        observed = basis.to_terms(by_class[:, self.modelled], learnt.fills)
        return Objective(basis, counts, learnt.fills, observed, penalty, units)

    def _predictions(
        self, objective: Objective, optimum: Floats, splits: Sequence[Split], outputs: Outputs
    ) -> list[Prediction | None]:
        margins = self.basis.predict(self.basis.from_terms(optimum, objective.fills), splits)
        pairs = zip(margins, np.isnan(optimum[:, 0, 0]), strict=True)
        return [None if missed else self._prediction(own, outputs) for own, missed in pairs]

    def _prediction(self, margins: Floats, outputs: Outputs) -> Prediction:
        if len(margins) > 1:
            wanted = outputs & (Outputs.PROBABILITIES | Outputs.SCORES)
            shares = np.ascontiguousarray(softmax(margins)[0].T) if wanted else None
            return Prediction(margins.argmax(axis=0).astype(np.int32), shares)
        probabilities = scores = None
        if Outputs.PROBABILITIES in outputs:
            probabilities = np.empty((margins.shape[1], 2))
            probabilities[:, 1] = second = 1 / (1 + np.exp(-margins[0]))
            probabilities[:, 0] = 1 - second
        if Outputs.SCORES in outputs:
            scores = scores_of(margins[0], self.classes, self.design.data.target)
        return Prediction((margins[0] > 0).astype(np.int32), probabilities, scores)


def _optimum(objective: Objective, recipe: Recipe, start: Floats) -> Floats:
    return minimise(replace(objective, penalty=objective.penalty / recipe.estimator.C), start)


def _of_class_shares(objective: Objective) -> Floats:
    """The optimum if no feature counts: intercepts alone, against the first class."""
    sizes = objective.observed[:, :, 0]
    binary = sizes.shape[1] == 1
    first = objective.counts.sum(axis=1, keepdims=True) - sizes if binary else sizes[:, :1]
    start = np.zeros_like(objective.observed)
    start[:, :, 0] = np.log(np.maximum(sizes, 1) / np.maximum(first, 1))
    return start


def _agree(ours: Prediction, theirs: Prediction) -> bool:
    """On the scale of probabilities, and on the log scale, which sees how sure a sure model is."""
    assert ours.probabilities is not None and theirs.probabilities is not None
    both = np.array([ours.probabilities, theirs.probabilities])
    gaps = np.abs(both[0] - both[1]).max(axis=1)
    logs = np.log(np.maximum(both, np.finfo(np.float64).eps))
    return bool(
        gaps.mean() <= _MEAN_PROBABILITY_GAP
        and gaps.max() <= _LARGEST_PROBABILITY_GAP
        and np.abs(logs[0] - logs[1]).mean() <= _MEAN_LOG_GAP * np.abs(logs[0]).mean()
    )


FITTER = FastFitter("logistic", _accepts, _start, grams.warm_up)
