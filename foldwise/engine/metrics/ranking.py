"""Metrics of how scores order the rows. They sort once, then make one pass for each resample.

Over three or more classes they average each class that has rows against the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.engine.arrays import Array, Floats, Ints, Mask
from foldwise.engine.metrics.compiled import compiled
from foldwise.engine.metrics.metric import Statistic, probabilities_of, ratio
from foldwise.engine.outcomes import Prediction, Target


class Ranking(NamedTuple):
    """Rows by rising score. Indices are unsigned, which spares the kernels a test for sign."""

    positives: Ints
    negatives: Ints
    beaten: Ints
    """For each positive: how many negatives score lower."""
    matched: Ints
    """For each positive: how many negatives score lower or the same."""
    first_tied: Ints
    """For each positive: how many positives score lower."""

    @property
    def rows(self) -> int:
        return len(self.positives) + len(self.negatives)

    @property
    def has_both(self) -> bool:
        return len(self.positives) > 0 and len(self.negatives) > 0


def rank(scores: Floats, is_positive: Mask) -> Ranking:
    scores = np.require(scores, np.float64, ["C", "W"])
    return Ranking(*_walk_ties(np.argsort(scores), scores, is_positive))


def ranking_scores(target: Target, prediction: Prediction) -> Floats:
    """(rows,) for the positive class, or (rows, classes) with more than two."""
    if prediction.scores is not None:
        return prediction.scores
    probabilities = probabilities_of(prediction)
    return probabilities if target.positive is None else probabilities[:, target.positive]


@dataclass(frozen=True, slots=True)
class Auc:
    """The chance that a positive outscores a negative, with a tie as half."""

    ranking: Ranking

    def value(self) -> float:
        positives, negatives, beaten, matched, _ = self.ranking
        pairs = len(positives) * len(negatives)
        return float((beaten.sum() + matched.sum()) / (2 * pairs)) if pairs else np.nan

    def scores(self, weights: Array) -> Floats:
        running = np.zeros(len(self.ranking.negatives) + 1, np.result_type(weights, np.int64))
        return _weighted_auc(weights, *self.ranking[:4], running)

    def influence(self) -> Floats:
        """DeLong's placement values, centred and divided by the size of their class."""
        if not self.ranking.has_both:
            return np.full(self.ranking.rows, np.nan)
        positives, negatives, beaten, matched, _ = self.ranking
        passed = _up_to(beaten, len(negatives)) + _up_to(matched, len(negatives))
        value, influence = self.value(), np.empty(self.ranking.rows)
        influence[positives] = ((beaten + matched) / (2 * len(negatives)) - value) / len(positives)
        influence[negatives] = (1 - passed / (2 * len(positives)) - value) / len(negatives)
        return influence


@dataclass(frozen=True, slots=True)
class AveragePrecision:
    """The mean, over the positives, of the precision at their score."""

    ranking: Ranking

    def value(self) -> float:
        found, flagged = self._at_each_positive()
        return float(np.mean(found / flagged)) if self.ranking.has_both else np.nan

    def scores(self, weights: Array) -> Floats:
        positives, negatives, beaten, _, first_tied = self.ranking
        return _weighted_precision(weights, positives, negatives, beaten, first_tied)

    def influence(self) -> Floats:
        if not self.ranking.has_both:
            return np.full(self.ranking.rows, np.nan)
        positives, negatives, beaten, _, first_tied = self.ranking
        found, flagged = self._at_each_positive()
        precision, influence = found / flagged, np.empty(self.ranking.rows)
        lifts = _up_to(first_tied, len(positives), (1 - precision) / flagged)
        influence[positives] = precision - precision.mean() + lifts
        influence[negatives] = -_up_to(beaten, len(negatives), precision / flagged)
        return influence / len(positives)

    def _at_each_positive(self) -> tuple[Array, Array]:
        found = len(self.ranking.positives) - self.ranking.first_tied
        return found, found + (len(self.ranking.negatives) - self.ranking.beaten)


@dataclass(frozen=True, slots=True)
class OneAgainstRest:
    classes: list[Statistic]

    def value(self) -> float:
        return float(np.mean([each.value() for each in self.classes] or np.nan))

    def scores(self, weights: Array) -> Floats:
        scores = np.array([each.scores(weights) for each in self.classes])
        scores = scores.reshape(len(self.classes), len(weights))
        return ratio(np.nansum(scores, axis=0), np.isfinite(scores).sum(axis=0))

    def influence(self) -> Floats:
        return np.asarray(sum(each.influence() for each in self.classes) / len(self.classes))


def ranked(
    statistic: Callable[[Ranking], Statistic], target: Target, prediction: Prediction
) -> Statistic:
    scores = ranking_scores(target, prediction)
    if target.positive is not None:
        return statistic(rank(scores, target.values == target.positive))
    present = np.flatnonzero(np.bincount(target.values))
    return OneAgainstRest(
        [statistic(rank(scores[:, label], target.values == label)) for label in present]
    )


def prevalence(target: Target, prediction: Prediction) -> float:
    if target.positive is None:
        return 1 / len(np.unique(target.values))
    return float(np.mean(target.values == target.positive))


def _up_to(places: Ints, size: int, amounts: Floats | None = None) -> Array:
    """(size,) the count, or the sum of the amounts, of the places at or before each index."""
    return np.cumsum(np.bincount(places, amounts, size + 1)[:size])


@compiled
def _walk_ties(order: Ints, scores: Floats, is_positive: Mask) -> tuple[Ints, ...]:
    ordered, labels = scores[order], is_positive[order]
    count = labels.sum()
    positives, beaten, matched, first_tied = np.empty((4, count), np.uint32)
    negatives = np.empty(len(order) - count, np.uint32)
    found = passed = found_below = passed_below = 0
    for place in range(len(order)):
        if labels[place]:
            positives[found] = order[place]
            found += 1
        else:
            negatives[passed] = order[place]
            passed += 1
        if place + 1 == len(order) or ordered[place + 1] != ordered[place]:
            for tied in range(found_below, found):
                beaten[tied], matched[tied], first_tied[tied] = passed_below, passed, found_below
            found_below, passed_below = found, passed
    return positives, negatives, beaten, matched, first_tied


@compiled
def _accumulate(weights: Array, rows: Ints, running: Array) -> None:
    total = running[0]
    for place in range(len(rows)):
        total += weights[rows[place]]
        running[place + 1] = total


@compiled
def _weighted_auc(
    weights: Array, positives: Ints, negatives: Ints, beaten: Ints, matched: Ints, running: Array
) -> Floats:
    """Sums take the type of `running`: whole numbers are exact, and quicker to add."""
    scores = np.full(len(weights), np.nan)
    for resample in range(len(weights)):
        counts = weights[resample]
        _accumulate(counts, negatives, running)
        wins = found = running[0]
        for place in range(len(positives)):
            count = counts[positives[place]]
            wins += count * (running[beaten[place]] + running[matched[place]])
            found += count
        if found > 0 and running[-1] > 0:
            scores[resample] = wins / (2 * found * running[-1])
    return scores


@compiled
def _weighted_precision(
    weights: Array, positives: Ints, negatives: Ints, beaten: Ints, first_tied: Ints
) -> Floats:
    scores = np.full(len(weights), np.nan)
    missed, cleared = np.zeros(len(positives) + 1), np.zeros(len(negatives) + 1)
    for resample in range(len(weights)):
        counts = weights[resample]
        _accumulate(counts, positives, missed)
        _accumulate(counts, negatives, cleared)
        total = 0.0
        for place in range(len(positives)):
            found = missed[-1] - missed[first_tied[place]]
            flagged = found + (cleared[-1] - cleared[beaten[place]])
            total += counts[positives[place]] * found / max(flagged, 1e-300)
        if missed[-1] > 0 and cleared[-1] > 0:
            scores[resample] = total / missed[-1]
    return scores
