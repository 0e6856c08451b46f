"""Draw each member's rows and columns, and grow it. A lone tree is an ensemble of one."""

from collections.abc import Iterator

import numpy as np
from scipy.special import xlogy

from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.fitting.trees.growth import SUMS, grow, keep_sampled
from foldwise.engine.fitting.trees.records import Room, Rules, Sample
from foldwise.engine.fitting.trees.settings import Settings
from foldwise.engine.fitting.trees.training import Training


def member_predictions(
    training: Training, settings: Settings, classes: int, predict: Ints, seed: int
) -> Iterator[Floats]:
    """For each member: (predict, classes) probabilities, or (predict, 1) numbers."""
    random = np.random.default_rng(seed)
    rows, width = len(training.copies), settings.width(len(training.columns))
    rules = settings.rules(rows, width, classes)
    room = _room(training, rules, width, len(predict), settings.draws(rows))
    order, predict = np.ascontiguousarray(training.order[:, :-1]), predict.astype(np.uint32)
    for _ in range(settings.members):
        sample = _draw_rows(training, settings, random)
        columns = random.choice(training.columns, width, replace=settings.bootstrap_features)
        keep_sampled(order, sample.weights, room.order)
        sampled, key = int(np.count_nonzero(sample.weights)), int(random.integers(2**63))
        leaves = np.empty((len(predict), max(classes, 1)))
        grow(training.features, sample, rules, room, columns, sampled, key, predict, leaves)
        yield leaves


def _draw_rows(training: Training, settings: Settings, random: np.random.Generator) -> Sample:
    """scikit-learn gives a member its draws as weights, so a copy drawn twice has a size of 1."""
    copies, rows = training.copies, len(training.counts)
    draws = settings.draws(len(copies))
    if not settings.bootstrap and draws == len(copies):
        return Sample(training.labels, training.counts, training.counts)
    drawn = random.choice(len(copies), draws, replace=settings.bootstrap)
    times = np.bincount(drawn, minlength=len(copies))
    return Sample(
        training.labels, np.bincount(copies, times, rows), np.bincount(copies, times > 0, rows)
    )


def _room(training: Training, rules: Rules, width: int, queries: int, weight: int) -> Room:
    rows, sampled = len(training.counts), training.order.shape[1]
    sums = rules.classes if rules.by_class else 1
    weights = np.arange(weight + 1.0 if rules.by_class else 0.0)
    return Room(
        order=np.empty_like(training.order),
        queries=np.arange(queries, dtype=np.uint32),
        spare=np.empty(sampled, dtype=np.uint32),
        goes_left=np.empty(rows, dtype=np.uint8),
        terms=np.empty((rows, 2)),
        totals=np.empty(sums),
        left=np.empty(sums),
        tallies=np.empty((len(training.features.feature_of), SUMS + sums)),
        purity=xlogy(weights, weights) if rules.entropy else weights**2,
        deck=np.empty(width, dtype=np.int64),
        stack=np.empty((sampled + 1, 6), dtype=np.int64),
    )
