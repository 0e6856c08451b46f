"""Arrange the table for searching, and list the nearest rows of any of its rows."""

from dataclasses import dataclass

import numpy as np

from foldwise.engine.arrays import Array, Floats, Ints, Mask
from foldwise.engine.fitting.neighbours.records import Blocks, Lens, Lists, Space
from foldwise.engine.fitting.neighbours.search import BLOCK, search
from foldwise.engine.fitting.neighbours.walk import measure

SINGLE_EPSILON = float(np.finfo(np.float32).eps)
# Squares of larger coordinates could overflow float32.
LARGEST_COORDINATE = 1e15
CACHE_LINE = 64


@dataclass(frozen=True, eq=False)
class Index:
    space: Space
    """Coordinates are scaled by its weights, and measured from the fills it was built with."""
    blocks: Blocks
    places: Ints
    """(rows,) where each row stands in the blocks."""

    def lists(self, weights: Floats, eligible: Mask, queries: Ints, length: int) -> Lists:
        """The nearest eligible rows of each query, under these weights and the index's fills."""
        lens, order = self._lens(weights, eligible), np.argsort(self.places[queries])
        places = self.places[queries[order]]
        points = np.ascontiguousarray(self.blocks.coordinates[places // BLOCK, :, places % BLOCK])
        rows = np.zeros((len(queries), length), dtype=np.uint32)
        heaps = np.full(rows.shape, np.inf, dtype=np.float32)
        room = _aligned(np.zeros(BLOCK, np.float32)), _aligned(np.zeros(BLOCK, np.uint8))
        search(self.blocks, lens, places, points, rows, heaps, *room)
        radius = _radius(heaps[:, 0], points * lens.stretch, self.space.hot.shape[1])
        distances = heaps.astype(np.float64)
        measure(self.space._replace(weights=weights), queries[order], rows, distances)
        back = np.argsort(order)
        ranked = distances.argsort(axis=1)[back] + back[:, None] * length
        return Lists(rows.take(ranked), distances.take(ranked), radius[back])

    def refilled(self, gaps: tuple[Ints, ...], fills: Floats) -> "Index":
        """With other values in the gaps, which are given as rows and columns."""
        rows, columns = gaps
        if not len(rows):
            return self
        moves = (fills - self.space.fills) * np.sqrt(self.space.weights[: len(fills)])
        places, coordinates = self.places[rows], _aligned(self.blocks.coordinates)
        coordinates[places // BLOCK, columns, places % BLOCK] = moves[columns]
        blocks = self.blocks._replace(coordinates=coordinates, boxes=_boxes(coordinates))
        return Index(self.space._replace(fills=fills), blocks, self.places)

    def _lens(self, weights: Floats, eligible: Mask) -> Lens:
        numeric = len(self.space.fills)
        stretch = np.zeros(self.blocks.coordinates.shape[1], dtype=np.float32)
        stretch[:numeric] = np.sqrt(weights[:numeric] / self.space.weights[:numeric])
        levels = np.zeros(len(weights), dtype=np.float32)
        levels[numeric:] = weights[numeric:]
        barred = np.full(self.blocks.rows.shape, np.inf, dtype=np.float32)
        barred.ravel()[self.places[eligible]] = 0
        return Lens(stretch, levels, levels.take(self.blocks.hot), barred)


def build_index(space: Space) -> Index | None:
    """None if float32 cannot hold the distances."""
    rows, numeric = space.numbers.shape
    points = np.zeros((rows, 4 * max(1, -(-numeric // 4))), dtype=np.float32)
    for start in range(0, rows, 2**16):
        piece = slice(start, start + 2**16)
        scaled = (space.numbers[piece] - space.fills) * np.sqrt(space.weights[:numeric])
        scaled[np.isnan(space.numbers[piece])] = 0
        if not (np.abs(scaled) < LARGEST_COORDINATE).all():
            return None
        points[piece, :numeric] = scaled
    order = _arrange(points, np.arange(rows))
    places = np.empty(rows, dtype=np.int64)
    places[order] = np.arange(rows)
    members = np.pad(order, (0, -rows % BLOCK), mode="edge").reshape(-1, BLOCK)
    coordinates, hot = _by_block(points, members), _by_block(space.hot, members)
    blocks = Blocks(members.astype(np.uint32), coordinates, hot, _boxes(coordinates))
    return Index(space, blocks, places)


def _boxes(coordinates: Array) -> Array:
    return np.stack([coordinates.min(axis=2), coordinates.max(axis=2)], axis=1)


def _arrange(points: Array, rows: Ints) -> Ints:
    """Order rows as the leaves of a k-d tree (Bentley, 1975) whose left branches are all full."""
    if len(rows) <= BLOCK:
        return rows
    sample = points[rows[:: len(rows) // 64]]
    widest = np.abs(sample - sample.mean(axis=0)).sum(axis=0).argmax()
    left = 1 << ((len(rows) - 1).bit_length() - 1)
    rows = rows[np.argpartition(points[rows, widest], left)]
    return np.concatenate([_arrange(points, rows[:left]), _arrange(points, rows[left:])])


def _by_block(table: Array, members: Ints) -> Array:
    return _aligned(table.take(members, axis=0).transpose(0, 2, 1))


def _aligned(array: Array) -> Array:
    """A copy that starts on a cache line, so that no vector load straddles two."""
    room = np.empty(array.nbytes + CACHE_LINE, dtype=np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _radius(farthest: Array, points: Array, text_features: int) -> Floats:
    """The distance of the farthest listed row, less all that float32 may have added to others."""
    terms = points.shape[1] + text_features + 16
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points, dtype=np.float64))
    root = np.sqrt(farthest.astype(np.float64)) * (1 - terms * SINGLE_EPSILON)
    return np.maximum(root - 8 * SINGLE_EPSILON * lengths - 1e-18, 0) ** 2  # type: ignore[no-any-return]
