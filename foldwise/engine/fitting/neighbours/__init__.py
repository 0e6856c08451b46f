"""k nearest neighbours: one search serves every split and every k.

A list holds a row's nearest rows in the whole table. Walking it by a split's counts finds the
nearest training rows, and a bound on the change in distance proves that none was missed. Where
a tie or rounding would decide an answer, scikit-learn gives that answer.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from foldwise.engine.data import Data, Feature
from foldwise.engine.fits import Split
from foldwise.engine.fitting import general
from foldwise.engine.fitting.design import Design
from foldwise.engine.fitting.fast import Answers, FastFitter, Probe, Recipe, SharedWork, changed
from foldwise.engine.fitting.neighbours.finder import Finder, replay
from foldwise.engine.fitting.neighbours.geometry import Geometry
from foldwise.engine.fitting.neighbours.index import build_index
from foldwise.engine.fitting.neighbours.voting import Ballot, Votes, cast_votes
from foldwise.engine.fitting.predictions import from_probabilities
from foldwise.engine.outcomes import Outputs, Prediction, Target

HONOURED = {"n_neighbors", "weights", "algorithm", "leaf_size", "metric", "p"}
# scikit-learn searches by brute force above this many columns.
TREE_COLUMNS = 15
NUMBERS_IN_A_BATCH = 2_000_000


def _accepts(recipe: Recipe) -> bool:
    model = recipe.estimator
    if type(model) not in (KNeighborsClassifier, KNeighborsRegressor) or not recipe.imputed:
        return False
    euclidean = model.metric == "euclidean" or (model.metric == "minkowski" and model.p == 2)
    return euclidean and model.n_neighbors is not None and changed(model) <= HONOURED


class _Neighbours:
    def __init__(self, design: Design, recipes: Sequence[Recipe], finder: Finder) -> None:
        self.design = design
        self.finder = finder
        self.models = [recipe.estimator for recipe in recipes]
        self.candidates = [recipe.candidate for recipe in recipes]
        self.classes = len(design.data.target.classes)

    def fit_predict(self, splits: Sequence[Split], outputs: Outputs) -> Answers:
        by_split = [self._fit_split(split, outputs) for split in splits]
        return [[fits.get(index) for fits in by_split] for index in range(len(self.models))]

    def _fit_split(self, split: Split, outputs: Outputs) -> dict[int, Prediction | None]:
        counts = np.ascontiguousarray(split.counts, dtype=np.uint8)
        learnt, rows = self.finder.geometry.learn(counts), int(counts.sum())
        width, queries = int(learnt.present.sum()), split.predict.astype(np.int64)
        ballots = self._ballots(split, rows, width)
        if not ballots or not width:
            return {}
        brute = any(_is_brute(self.models[index], rows, width) for index in ballots)
        training = self.finder.geometry.training(counts, self.design.labels(split), learnt, brute)
        one_class = self.classes and not np.ptp(training.labels[counts > 0])
        largest = max(ballot.k for ballot in ballots.values())
        if one_class or not self.finder.prepare(training, queries, largest):
            return {}
        votes = cast_votes(self.finder, training, queries, list(ballots.values()), self.classes)
        return {
            index: self._settle(index, split, each, outputs)
            for index, each in zip(ballots, votes, strict=True)
        }

    def _ballots(self, split: Split, rows: int, width: int) -> dict[int, Ballot]:
        ballots, whole = {}, self.finder.geometry.whole
        for index, model in enumerate(self.models):
            by_distance, brute = model.weights == "distance", _is_brute(model, rows, width)
            rounded = brute and not whole
            # Brute force puts a row a rounding error away from itself, and weighs it by that.
            blurred = by_distance and rounded and split.counts[split.predict].any()
            if model.n_neighbors <= rows and not blurred:
                ballots[index] = Ballot(model.n_neighbors, by_distance, brute and whole, rounded)
        return ballots

    def _settle(
        self, index: int, split: Split, votes: Votes, outputs: Outputs
    ) -> Prediction | None:
        """Ask scikit-learn about the unsettled rows. If they are most of them, it gets the fit."""
        shares, open_rows = votes.shares, split.predict[votes.unsettled]
        if 2 * len(open_rows) > len(split.predict):
            return None
        prediction = (
            from_probabilities(shares, outputs) if self.classes else Prediction(shares[:, 0])
        )
        if not len(open_rows):
            return prediction
        unsettled = replace(split, predict=open_rows)
        rest = general.fit_predict(
            self.design.data, self.candidates[index], unsettled, outputs
        ).prediction
        if rest is None:
            return None
        for name, part in prediction.parts().items():
            part[votes.unsettled] = getattr(rest, name)
        return prediction


def _is_brute(model: Any, rows: int, width: int) -> bool:
    if model.algorithm != "auto":
        return bool(model.algorithm == "brute")
    return bool(width > TREE_COLUMNS or model.n_neighbors >= rows // 2)


def _start(design: Design, recipes: Sequence[Recipe], probe: Probe) -> SharedWork | None:
    geometry = Geometry(design, recipes[0].scaled)
    with np.errstate(all="ignore"):
        reference = geometry.reference(design.data.trainable // 2 + 1)
        index = build_index(reference) if (reference.weights > 0).all() else None
    if index is None:
        return None
    work = _Neighbours(design, recipes, Finder(geometry, index))
    numbers = design.data.rows * len(recipes) * max(work.classes, 1)
    return SharedWork(work.fit_predict, int(np.clip(NUMBERS_IN_A_BATCH // numbers, 1, 16)))


def _warm_up() -> None:
    rows, counts = np.arange(3), np.ones(3, dtype=np.uint8)
    data = Data(Target(rows * 1.0), (Feature("x"), Feature("y")), lambda: np.eye(3, 2), rows)
    geometry = Geometry(Design(data), scaled=False)
    training = geometry.training(counts, rows, geometry.learn(counts), brute=True)
    index = build_index(training.space)
    assert index is not None
    cast_votes(Finder(geometry, index), training, rows, [Ballot(1, False, True, False)], classes=0)
    replay(training, rows.astype(np.uint32), 0, [1])


FITTER = FastFitter("neighbours", _accepts, _start, _warm_up)
