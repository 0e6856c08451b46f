"""The distance that each training set makes, and how far rounding may stray from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.engine.arrays import Array, Floats, Ints, Mask
from foldwise.engine.fitting.design import Columns, Design
from foldwise.engine.fitting.neighbours.records import Drift, Rounding, Space, Training
from foldwise.engine.fitting.neighbours.walk import EPSILON


@dataclass(frozen=True, eq=False)
class Geometry:
    design: Design
    scaled: bool

    @cached_property
    def gappy(self) -> Ints:
        return np.unique(self.design.gaps[1])

    @property
    def drifting(self) -> bool:
        """Whether the distance between two rows depends on the training set."""
        return self.scaled or bool(len(self.gappy))

    @cached_property
    def whole(self) -> bool:
        """Whether every distance is a whole number that float64 computes without rounding."""
        numbers = self.design.numbers
        if self.scaled or not all((column == np.rint(column)).all() for column in numbers.T):
            return False
        return bool(np.einsum("ij,ij->i", numbers, numbers).max() < 2**50)

    @cached_property
    def _complete(self) -> Mask:
        return np.isin(np.arange(self.design.data.rows), self.design.gaps[0], invert=True)

    @cached_property
    def _overall(self) -> Columns:
        return self.design.columns(np.ones(self.design.data.rows, dtype=np.uint8))

    def learn(self, counts: Ints) -> Columns:
        """What the steps learn from a training set, as far as distances depend on it."""
        depends = self.drifting or self.design.hot.size
        return self.design.columns(counts) if depends else self._overall

    def _space(self, learnt: Columns) -> Space:
        weights = learnt.present / learnt.scale**2 if self.scaled else learnt.present * 1.0
        hot = np.ascontiguousarray(self.design.hot).view(np.uint32)
        return Space(self.design.numbers, hot, weights, self._numeric(learnt.mean))

    def reference(self, train_size: int) -> Space:
        """The distance to make lists with. It steers the search, and never reaches a result.

        A rare level's variance swings from one training set to the next. Taking it on the high
        side keeps listed distances below true ones, which is what the proofs need.
        """
        overall, numeric = self._overall, self.design.numbers.shape[1]
        share = overall.mean[numeric:]
        variance = share * (1 - share)
        variance += 4 * np.sqrt(variance / train_size) + 4 / train_size
        scale = np.concatenate([overall.scale[:numeric], np.sqrt(np.minimum(variance, 0.25))])
        return self._space(Columns(np.ones(len(scale), dtype=bool), overall.mean, scale))

    def drift(self, space: Space, reference: Space) -> Drift:
        weights, fills = reference.weights, reference.fills
        # No training row has a level that was dropped, so only a query's own can matter.
        matters = space.weights > 0
        matters[: len(fills)] = True
        ratios = space.weights[matters] / weights[matters]
        steady = self._complete & (ratios == 1).all()
        return Drift(weights, float(ratios.min()), self._length(space, space.fills - fills), steady)

    def training(self, counts: Ints, labels: Array, learnt: Columns, brute: bool) -> Training:
        space = self._space(learnt)
        rounding = self._rounding(space, learnt, int(counts.sum()), brute)
        return Training(space, rounding, counts, labels.astype(np.float64))

    def _rounding(self, space: Space, learnt: Columns, rows: int, brute: bool) -> Rounding:
        numeric = len(space.fills)
        origin = learnt.mean * self.scaled
        return Rounding(
            origin=origin[:numeric],
            level_norm=float((space.weights * origin**2)[numeric:].sum()),
            expansion=8 * (len(origin) + 2) * EPSILON if brute and not self.whole else 0.0,
            blur=self._length(space, space.fills * np.sqrt(rows) * EPSILON),
        )

    def _length(self, space: Space, move: Floats) -> float:
        """How far a row can go when its gaps' values move."""
        return float(np.sqrt((space.weights[self.gappy] * move[self.gappy] ** 2).sum()))

    def _numeric(self, columns: Floats) -> Floats:
        return columns[: self.design.numbers.shape[1]]
