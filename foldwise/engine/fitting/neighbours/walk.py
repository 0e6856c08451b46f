"""Walk each list of candidates by a split's counts, and prove that no nearer row was left off."""

import numpy as np

from foldwise.engine.arrays import Array
from foldwise.engine.fitting.compiled import kernel, part, vector_part
from foldwise.engine.fitting.neighbours.records import (
    Drift,
    Lists,
    Nearest,
    Rounding,
    Space,
    Training,
)

EPSILON = float(np.finfo(np.float64).eps)
# Two ways to sum a variance differ by less than this share of it.
SCALE_ERROR = 1e-10
# Errors are bounded for the worst case, some hundred times those that occur.
VISIBLE_ERROR = 1e-7


@kernel
def measure(space: Space, queries: Array, rows: Array, distances: Array) -> None:
    """The exact distance from each query to each of its rows, unless it is infinite already."""
    for query in range(len(queries)):
        for place in range(rows.shape[1]):
            if distances[query, place] < np.inf:
                distances[query, place] = _distance(space, queries[query], rows[query, place])


@kernel
def walk(
    training: Training,
    lists: Lists,
    drift: Drift,
    queries: Array,
    lines: Array,
    places: Array,
    nearest: Nearest,
    rows: Array,
    distances: Array,
) -> None:
    """For the queries at these places, read these lines of the lists and write `nearest`."""
    space, rounding, counts, _ = training
    k = nearest.rows.shape[1]
    for index in range(len(places)):
        query, line, place = queries[places[index]], lines[index], places[index]
        norm, excess = _norm(space, rounding, query), _dropped_weight(space, drift, query)
        held, weight, enough = 0, 0, np.inf
        for entry in range(lists.rows.shape[1]):
            row, listed = lists.rows[line, entry], lists.distances[line, entry]
            if listed >= enough:
                break
            if counts[row]:
                steady = drift.steady[query] and drift.steady[row] and not excess
                distance = listed if steady else _distance(space, query, row)
                _insert(rows, distances, held, row, distance)
                held, weight = held + 1, weight + counts[row]
                if weight >= k:
                    reach = _kth_distance(counts, rows, distances, k)
                    enough = _listed_bound(drift, reach + _error(rounding, norm, reach)) + excess
        nearest.proven[place] = weight >= k and lists.radius[line] >= enough
        if nearest.proven[place]:
            _write(training, norm, rows[:held], distances[:held], nearest, place)


@kernel
def vote(
    rows: Array, distances: Array, labels: Array, k: int, by_distance: bool, votes: Array
) -> None:
    """Add to zeros: each class's share of the weight, or the weighted mean if there is one column.

    Under distance weights, rows at no distance share all the weight, as in scikit-learn.
    """
    for query in range(len(rows)):
        total = 0.0
        for place in range(k):
            weight, label = 1.0, labels[rows[query, place]]
            if by_distance:
                distance = distances[query, place]
                weight = 1 / np.sqrt(distance) if distances[query, 0] else 1.0 * (distance == 0)
            total += weight
            if votes.shape[1] == 1:
                votes[query, 0] += weight * label
            else:
                votes[query, np.uint32(label)] += weight
        for column in range(votes.shape[1]):
            votes[query, column] /= total


@part
def _value(space: Space, row: int, column: int) -> float:
    value, fill = space.numbers[row, column], space.fills[column]
    return fill if np.isnan(value) else value  # type: ignore[no-any-return]


@vector_part
def _distance(space: Space, query: int, row: int) -> float:
    total = 0.0
    for column in range(space.numbers.shape[1]):
        apart = _value(space, query, column) - _value(space, row, column)
        total += space.weights[column] * apart * apart
    for feature in range(space.hot.shape[1]):
        one, other = space.hot[query, feature], space.hot[row, feature]
        total += (one != other) * (space.weights[one] + space.weights[other])
    return total


@vector_part
def _norm(space: Space, rounding: Rounding, query: int) -> float:
    """At least the squared length of the query in scikit-learn's coordinates."""
    total = rounding.level_norm
    for column in range(space.numbers.shape[1]):
        total += (
            space.weights[column] * (_value(space, query, column) - rounding.origin[column]) ** 2
        )
    for level in space.hot[query]:
        total += space.weights[level]
    return total


@part
def _error(rounding: Rounding, norm: float, distance: float) -> float:
    """Two distances that differ by more than this are in the same order for scikit-learn."""
    blur = rounding.blur + 4 * EPSILON * np.sqrt(norm)
    relative = SCALE_ERROR * distance + 4 * blur * np.sqrt(distance)
    return rounding.expansion * (norm + distance) + relative  # type: ignore[no-any-return]


@part
def _dropped_weight(space: Space, drift: Drift, query: int) -> float:
    """What the query's levels add to listed distances although the training set lacks them."""
    total = 0.0
    for level in space.hot[query]:
        total += drift.weights[level] * (space.weights[level] == 0)
    return total


@part
def _listed_bound(drift: Drift, distance: float) -> float:
    """A row listed this far away or more lies beyond `distance`, by the triangle inequality."""
    bound = (np.sqrt(distance) + drift.shift) ** 2 / drift.ratio if drift.ratio else np.inf
    return bound * (1 + SCALE_ERROR) + 1e-300


@part
def _insert(rows: Array, distances: Array, place: int, row: int, distance: float) -> None:
    while place and distances[place - 1] > distance:
        rows[place], distances[place] = rows[place - 1], distances[place - 1]
        place -= 1
    rows[place], distances[place] = row, distance


@part
def _kth_distance(counts: Array, rows: Array, distances: Array, k: int) -> float:
    entry, weight = 0, np.int64(counts[rows[0]])
    while weight < k:
        entry += 1
        weight += counts[rows[entry]]
    return distances[entry]  # type: ignore[no-any-return]


@part
def _write(
    training: Training, norm: float, rows: Array, distances: Array, nearest: Nearest, place: int
) -> None:
    _, rounding, counts, labels = training
    k, written = nearest.rows.shape[1], 0
    nearest.blurred[place] = _error(rounding, norm, distances[0]) > VISIBLE_ERROR * distances[0]
    error = _error(rounding, norm, _kth_distance(counts, rows, distances, k))
    for entry in range(len(rows)):
        mixed, followed = _ties(labels, rows, distances, entry, error)
        for remaining in range(np.int64(counts[rows[entry]]) - 1, -1, -1):
            nearest.rows[place, written] = rows[entry]
            nearest.distances[place, written] = distances[entry]
            nearest.tied[place, written] = mixed and (followed or remaining > 0)
            written += 1
            if written == k:
                return


@part
def _ties(
    labels: Array, rows: Array, distances: Array, entry: int, error: float
) -> tuple[bool, bool]:
    """Whether a row tied with this entry has another label, and whether any tied row follows it."""
    first = last = entry
    while first and distances[entry] - distances[first - 1] <= error:
        first -= 1
    while last + 1 < len(rows) and distances[last + 1] - distances[entry] <= error:
        last += 1
    mixed = False
    for other in range(first, last):
        mixed |= labels[rows[other]] != labels[rows[other + 1]]
    return mixed, last > entry
