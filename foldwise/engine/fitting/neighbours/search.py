"""Find candidate neighbours: a search in float32 that skips the blocks which lie too far."""

import numpy as np

from foldwise.engine.arrays import Array
from foldwise.engine.fitting.compiled import kernel, part, vector_part
from foldwise.engine.fitting.neighbours.records import Blocks, Lens

BLOCK = 256


@kernel
def search(
    blocks: Blocks,
    lens: Lens,
    places: Array,
    points: Array,
    found: Array,
    distances: Array,
    sums: Array,
    flags: Array,
) -> None:
    """Fill a heap for each query. Queries are ascending places in the blocks, and their points.

    Queries that share a block go together, so that each block is read into cache once for all.
    """
    count, first = len(blocks.rows), 0
    while first < len(places):
        home, last = places[first] // BLOCK, first + 1
        while last < len(places) and places[last] // BLOCK == home:
            last += 1
        reach = np.float32(np.inf)
        # Blocks are the leaves of a k-d tree, so this order moves outwards through its branches.
        for step in range(2 * count):
            block = home ^ step
            if block >= count:
                continue
            box = blocks.boxes[block]
            if _gap(blocks.boxes[home, 0], blocks.boxes[home, 1], box, lens.stretch) >= reach:
                continue
            reach = np.float32(0)
            for query in range(first, last):
                if _gap(points[query], points[query], box, lens.stretch) < distances[query, 0]:
                    levels = blocks.hot[home, :, places[query] % BLOCK]
                    _measure(blocks, lens, block, points[query], levels, sums)
                    _admit(blocks.rows[block], sums, flags, found[query], distances[query])
                reach = max(reach, distances[query, 0])
        first = last


@kernel
def first_come(rows: Array, distances: Array, found: Array, heap: Array) -> None:
    """The rows that scikit-learn's brute-force search keeps, when they reach it in this order."""
    for place in range(len(rows)):
        if distances[place] < heap[0]:
            _replace_farthest(found, heap, rows[place], distances[place])


@vector_part
def _gap(low: Array, high: Array, box: Array, stretch: Array) -> np.float32:
    total = np.float32(0)
    for axis in range(len(stretch)):
        apart = max(box[0, axis] - high[axis], low[axis] - box[1, axis], np.float32(0))
        total += (apart * stretch[axis]) ** 2
    return total


@vector_part
def _measure(
    blocks: Blocks, lens: Lens, block: int, point: Array, levels: Array, sums: Array
) -> None:
    barred, stretch = lens.barred[block], lens.stretch
    for place in range(BLOCK):
        sums[place] = barred[place]
    # Four axes at a time, to load and store the sums less often.
    for axis in range(0, len(point), 4):
        lines = blocks.coordinates[block, axis : axis + 4]
        at = point[axis], point[axis + 1], point[axis + 2], point[axis + 3]
        by = stretch[axis], stretch[axis + 1], stretch[axis + 2], stretch[axis + 3]
        for place in range(BLOCK):
            sums[place] += (
                (lines[0, place] * by[0] - at[0] * by[0]) ** 2
                + (lines[1, place] * by[1] - at[1] * by[1]) ** 2
                + (lines[2, place] * by[2] - at[2] * by[2]) ** 2
                + (lines[3, place] * by[3] - at[3] * by[3]) ** 2
            )
    for feature in range(len(levels)):
        level, weight = levels[feature], lens.levels[levels[feature]]
        others, penalties = blocks.hot[block, feature], lens.penalties[block, feature]
        for place in range(BLOCK):
            penalty = weight + penalties[place]
            sums[place] += penalty if others[place] != level else np.float32(0)


@part
def _admit(rows: Array, sums: Array, flags: Array, found: Array, heap: Array) -> None:
    """Few rows are near enough, so their flags are read eight at a time."""
    farthest = heap[0]
    for place in range(BLOCK):
        flags[place] = sums[place] < farthest
    words, near = flags.view(np.uint64), np.uint64(0)
    for word in range(BLOCK // 8):
        if words[word]:
            # The flags that have been read make room for the places of the near rows.
            for place in range(8 * word, 8 * word + 8):
                flag, flags[near] = flags[place], place
                near += np.uint64(flag)
    for place in flags[:near]:
        if sums[place] < heap[0]:
            _replace_farthest(found, heap, rows[place], sums[place])


@part
def _replace_farthest(found: Array, heap: Array, row: int, distance: float) -> None:
    """Sift down a max-heap. Between equal children the left one rises, as in scikit-learn."""
    one, size = np.uint64(1), np.uint64(len(heap))
    place, child = np.uint64(0), one
    while child < size:
        child += np.uint64(heap[min(child + one, size - one)] > heap[child])
        if distance >= heap[child]:
            break
        heap[place], found[place] = heap[child], found[child]
        place, child = child, child + child + one
    heap[place], found[place] = distance, row
