"""Predict for every k from one search, and say which rows only scikit-learn can settle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import get_config

from foldwise.engine.arrays import Array, Floats, Ints, Mask
from foldwise.engine.fitting.neighbours.finder import Finder, pieces, replay
from foldwise.engine.fitting.neighbours.records import Training
from foldwise.engine.fitting.neighbours.walk import vote

# Replaying a search costs a few times what scikit-learn spends on a query, but it needs no fit.
REPLAYED_SHARE = 0.2
REPLAYED_ANYWAY = 30


@dataclass(frozen=True)
class Ballot:
    """How one candidate votes on one split."""

    k: int
    by_distance: bool
    replayable: bool
    """Whether scikit-learn would search by brute force, on distances that are exact."""
    rounded: bool
    """Whether it would search by brute force, on distances that are not."""


@dataclass(frozen=True, eq=False)
class Votes:
    shares: Floats
    """(queries, classes) probabilities, or (queries, 1) numbers."""
    unsettled: Mask


def cast_votes(
    finder: Finder, training: Training, queries: Ints, ballots: Sequence[Ballot], classes: int
) -> list[Votes]:
    largest = max(ballot.k for ballot in ballots)
    shares = np.zeros((len(ballots), len(queries), max(classes, 1)))
    unsettled = np.zeros(shares.shape[:2], dtype=bool)
    for places in pieces(np.arange(len(queries)), largest):
        piece = slice(places[0], places[-1] + 1)
        nearest = finder.nearest(training, queries[piece], largest)
        for index, ballot in enumerate(ballots):
            _vote(training, nearest.rows, nearest.distances, ballot, shares[index, piece])
            doubt = ~nearest.proven | (nearest.blurred & ballot.by_distance)
            unsettled[index, piece] = doubt | nearest.tied[:, ballot.k - 1]
    _replay_ties(training, queries, ballots, shares, unsettled)
    for index, ballot in enumerate(ballots):
        if classes and ballot.by_distance:
            unsettled[index] |= _too_close(shares[index])
        if ballot.rounded:
            unsettled[index] = _whole_chunks(unsettled[index])
    return [Votes(*each) for each in zip(shares, unsettled, strict=True)]


def _vote(training: Training, rows: Array, distances: Floats, ballot: Ballot, into: Floats) -> None:
    vote(rows, distances, training.labels, ballot.k, ballot.by_distance, into)


def _replay_ties(
    training: Training, queries: Ints, ballots: Sequence[Ballot], shares: Floats, unsettled: Mask
) -> None:
    affordable = unsettled.sum(axis=1) <= REPLAYED_ANYWAY + REPLAYED_SHARE * len(queries)
    wanted = unsettled & (affordable & [ballot.replayable for ballot in ballots])[:, None]
    if not wanted.any():
        return
    copies = np.repeat(np.arange(len(training.counts), dtype=np.uint32), training.counts)
    for place in np.flatnonzero(wanted.any(axis=0)):
        indices = np.flatnonzero(wanted[:, place]).tolist()
        picks = replay(training, copies, queries[place], [ballots[index].k for index in indices])
        for index, (rows, distances) in zip(indices, picks, strict=True):
            shares[index, place] = 0
            _vote(training, rows, distances, ballots[index], shares[index, place : place + 1])
    unsettled[wanted] = False


def _whole_chunks(unsettled: Mask) -> Mask:
    """How a matrix product rounds, and so breaks a tie, depends on a row's place in its chunk."""
    chunks = np.arange(len(unsettled)) // get_config()["pairwise_dist_chunk_size"]
    return np.isin(chunks, chunks[unsettled])


def _too_close(shares: Floats) -> Mask:
    """Where rounding in the weights could change the winning class."""
    return (shares > shares.max(axis=1, keepdims=True) - 1e-7).sum(axis=1) > 1  # type: ignore[no-any-return]
