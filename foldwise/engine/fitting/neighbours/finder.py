"""Find each split's nearest training rows, from lists that all the splits share."""

import math

import numpy as np

from foldwise.engine.arrays import Array, Floats, Ints
from foldwise.engine.fitting.neighbours.geometry import Geometry
from foldwise.engine.fitting.neighbours.index import Index
from foldwise.engine.fitting.neighbours.records import Drift, Lists, Nearest, Training
from foldwise.engine.fitting.neighbours.search import first_come
from foldwise.engine.fitting.neighbours.walk import measure, walk

SHARED_ENTRIES = 12_000_000
"""At 12 bytes each. A larger table is searched anew for each split."""
ENTRIES_AT_ONCE = 500_000
# A search reads all rows. With a smaller share in training, reading only those is quicker.
SMALLEST_SHARE, SMALLEST_SHARE_ALONE = 0.02, 0.35
# A scaler's weights must stay within what float32 can hold.
LARGEST_STRETCH = 1e6


class Finder:
    """A row's list is made when it is first asked for, and kept for later splits."""

    def __init__(self, geometry: Geometry, index: Index) -> None:
        self.geometry = geometry
        self.index = index
        self._forget(length=0)

    def prepare(self, training: Training, queries: Ints, k: int) -> bool:
        """Get ready for a split. False if it is better left to scikit-learn."""
        data = self.geometry.design.data
        share = int(np.count_nonzero(training.counts)) / data.trainable
        stretched = training.space.weights > LARGEST_STRETCH * self.index.space.weights
        if share < SMALLEST_SHARE or stretched.any():
            return False
        length = _list_length(k, share, self.geometry.drifting)
        if data.rows * length > SHARED_ENTRIES:
            return share >= SMALLEST_SHARE_ALONE
        self._list(queries, length)
        return True

    def _list(self, queries: Ints, length: int) -> None:
        data = self.geometry.design.data
        if length > 1.25 * self.shared.rows.shape[1]:
            self._forget(length)
        lacking, length = queries[np.isnan(self.shared.radius[queries])], self.shared.rows.shape[1]
        for piece in pieces(np.unique(lacking), length):
            trainable = np.arange(data.rows) < data.trainable
            made = self.index.lists(self.index.space.weights, trainable, piece, length)
            for kept, new in zip(self.shared, made, strict=True):
                kept[piece] = new

    def nearest(self, training: Training, queries: Ints, k: int) -> Nearest:
        """Queries whose shared list proves too short get a search of this training set alone."""
        shape = len(queries), k
        flags = np.zeros(shape, dtype=bool), *np.zeros((2, len(queries)), dtype=bool)
        nearest = Nearest(np.zeros(shape, dtype=np.uint32), np.ones(shape), *flags)
        listed = np.flatnonzero(~np.isnan(self.shared.radius[queries]))
        drift = self.geometry.drift(training.space, self.index.space)
        _walk(training, self.shared, drift, queries, queries[listed], listed, nearest)
        if not nearest.proven.all():
            self._search_alone(training, queries, nearest)
        return nearest

    def _search_alone(self, training: Training, queries: Ints, nearest: Nearest) -> None:
        space, k = training.space, nearest.rows.shape[1]
        index = self.index.refilled(self.geometry.design.gaps, space.fills)
        drift = Drift(space.weights, ratio=1.0, shift=0.0, steady=np.ones(len(space.hot), bool))
        # Only a crowd of tied rows outlasts the first length.
        for length in (k + 4, 4 * k + 32):
            for places in pieces(np.flatnonzero(~nearest.proven), length):
                lists = index.lists(space.weights, training.counts > 0, queries[places], length)
                _walk(training, lists, drift, queries, np.arange(len(places)), places, nearest)

    def _forget(self, length: int) -> None:
        shape = self.geometry.design.data.rows, length
        radius = np.full(shape[0], np.nan)
        self.shared = Lists(np.empty(shape, dtype=np.uint32), np.empty(shape), radius)


def _walk(
    training: Training,
    lists: Lists,
    drift: Drift,
    queries: Ints,
    lines: Ints,
    places: Ints,
    nearest: Nearest,
) -> None:
    length = lists.rows.shape[1]
    room = np.empty(length, dtype=np.uint32), np.empty(length)
    walk(training, lists, drift, queries, lines, places, nearest, *room)


def _list_length(k: int, share: float, drifting: bool) -> int:
    """Enough to hold k training rows nearly always, if this share of all rows is in training."""
    length = (k + 2 + 4.5 * math.sqrt(k * (1 - share))) / share
    return math.ceil(length * (1.3 if drifting else 1))


def pieces(queries: Ints, length: int) -> list[Ints]:
    size = max(1, ENTRIES_AT_ONCE // max(length, 1))
    return [queries[start : start + size] for start in range(0, len(queries), size)]


def replay(
    training: Training, copies: Array, query: int, ks: list[int]
) -> list[tuple[Array, Floats]]:
    """For each k, the rows that scikit-learn's brute-force search picks, and their distances.

    Which of some tied rows it keeps depends on all the rows that came before, in table order.
    """
    distances = np.zeros((1, len(copies)))
    measure(training.space, np.array([query]), copies[None], distances)
    picks = []
    for k in ks:
        rows, heap = np.zeros(k, dtype=np.uint32), np.full(k, np.inf)
        first_come(copies, distances[0], rows, heap)
        order = heap.argsort()
        picks.append((rows[None, order], heap[None, order]))
    return picks
