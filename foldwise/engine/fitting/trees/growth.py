"""Grow one CART tree (Breiman et al., 1984) by scikit-learn's rules, and predict as it grows.

Columns are sorted beforehand and stay sorted through stable partitions. A text feature is tallied
once for all its one-hot columns. The rows to predict go down the tree with the training rows, and a
branch that none of them enters is never grown. Each node's randomness comes from its path alone, so
what is skipped changes nothing else.
"""

from typing import Any

import numpy as np

from foldwise.engine.arrays import Array
from foldwise.engine.fitting.compiled import kernel, part
from foldwise.engine.fitting.trees.records import Cut, Features, Node, Room, Rules, Sample

# scikit-learn cuts only between values that differ by more than this, in float32.
FEATURE_THRESHOLD = np.float32(1e-7)
PURE = float(np.finfo(np.float64).eps)
# Scores this close are a tie, which the column that was drawn first wins.
TIE = 1 + 1e-11
GAPS_RIGHT, GAPS_LEFT, GAPS_TO_LARGER = 0, 1, 2
WEIGHT, SIZE, SUMS = 0, 1, 2
ONE = np.uint64(1)


@kernel
def keep_sampled(order: Array, weights: Array, kept: Array) -> None:
    """Copy each line of `order` without the rows of weight 0. `kept` needs one place to spare."""
    for line in range(len(order)):
        place = np.uint64(0)
        for row in order[line]:
            kept[line, place] = row
            place += np.uint64(weights[row] > 0)


@kernel
def grow(
    features: Features,
    sample: Sample,
    rules: Rules,
    room: Room,
    columns: Array,
    sampled: int,
    seed: int,
    predict: Array,
    leaves: Array,
) -> None:
    """Fill `leaves` (predict, classes or 1) with class shares or the mean of each row's leaf."""
    waiting = _push(room.stack, np.int64(0), 0, sampled, 0, len(predict), 0, seed)
    while waiting:
        waiting -= 1
        start, end, first, last, depth, key = room.stack[waiting]
        node = _describe(sample, rules, room, start, end)
        cut = Cut(-1.0, -1, 0.0, 0)
        large = node.size >= max(rules.min_split, 2 * rules.min_leaf)
        if large and depth < rules.max_depth and node.variance > PURE:
            cut = _best_cut(features, sample, rules, room, node, columns, key)
        if cut.column < 0:
            _write_leaf(rules, room, node, room.queries[first:last], leaves)
            continue
        middle, gaps_left = _divide_sample(features, sample, room, node, cut)
        queries = room.queries[first:last]
        border = first + _divide_queries(features, cut, gaps_left, predict, queries)
        more_left = border > first and middle - start > 1
        more_right = border < last and end - middle > 1
        if depth + 1 < rules.max_depth and (more_left or more_right):
            _divide_sorted(features, room, node)
        waiting = _push(room.stack, waiting, middle, end, border, last, depth + 1, _hash(key, -1))
        waiting = _push(
            room.stack, waiting, start, middle, first, border, depth + 1, _hash(key, -2)
        )


@part
def _push(
    stack: Array, waiting: Any, start: int, end: int, first: int, last: int, depth: int, key: int
) -> Any:
    """Queue a node, if any row to predict has reached it."""
    for place, value in enumerate((start, end, first, last, depth, key)):
        stack[waiting, place] = value
    return waiting + (last > first)


@part
def _hash(key: int, step: int) -> int:
    """SplitMix64 (Steele, Lea and Flood, 2014), cut to 63 bits."""
    bits = np.uint64(key) + np.uint64(step) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> ONE)  # type: ignore[return-value]


@part
def _describe(sample: Sample, rules: Rules, room: Room, start: int, end: int) -> Node:
    """Also sets the node's residuals, times its weight so that whole numbers stay whole."""
    rows = room.order[-1, start:end]
    origin = sample.labels[rows[0]]
    weight = size = total = squares = 0.0
    for row in rows:
        label = sample.labels[row] - origin
        weight += sample.weights[row]
        size += sample.sizes[row]
        total += sample.weights[row] * label
        squares += sample.weights[row] * label * label
    for row in rows:
        room.terms[row, 0] = sample.weights[row]
        room.terms[row, 1] = sample.weights[row] * ((sample.labels[row] - origin) * weight - total)
    if rules.by_class:
        _total_classes(sample, rows, room.totals)
    mean = (origin * weight + total) / weight
    return Node(start, end, weight, size, mean, squares / weight - (total / weight) ** 2)


@part
def _total_classes(sample: Sample, rows: Array, totals: Array) -> None:
    totals[:] = 0.0
    for row in rows:
        totals[np.uint32(sample.labels[row])] += sample.weights[row]


@part
def _write_leaf(rules: Rules, room: Room, node: Node, queries: Array, leaves: Array) -> None:
    for query in queries:
        if rules.by_class:
            for label in range(rules.classes):
                leaves[query, label] = room.totals[label] / node.weight
        elif rules.classes:
            ones = np.rint(node.mean * node.weight)
            leaves[query, 0] = (node.weight - ones) / node.weight
            leaves[query, 1] = ones / node.weight
        else:
            leaves[query, 0] = node.mean


@part
def _best_cut(
    features: Features,
    sample: Sample,
    rules: Rules,
    room: Room,
    node: Node,
    columns: Array,
    key: int,
) -> Cut:
    """Try `max_features` columns in random order, and more until one of them is not constant."""
    deck = room.deck
    for place in range(len(columns)):
        deck[place] = columns[place]
    if features.hot.shape[1]:
        _tally_levels(features, sample, rules, room, node)
    best, varied = Cut(-1.0, -1, 0.0, 0), False
    for drawn in range(len(columns)):
        if varied and drawn >= rules.max_features:
            break
        place = drawn + (((_hash(key, drawn + 1) >> 32) * (len(columns) - drawn)) >> 31)
        column = deck[place]
        deck[place] = deck[drawn]
        # In regression a tie gets a second look.
        cut = Cut(best.bar if rules.classes else best.bar / TIE**2, -1, 0.0, 0)
        if column >= len(features.numbers):
            if 0 < room.tallies[column, WEIGHT] < node.weight:
                varied, cut = True, _try_level(rules, room, node, column, cut)
        elif _varies(features.numbers[column], room.order[column, node.start : node.end]):
            varied, cut = True, _try_number(features, sample, rules, room, node, column, cut)
        if cut.column >= 0 and (
            cut.bar > best.bar * TIE or _rounds_higher(features, sample, room, node, cut, best)
        ):
            best = cut
    return best


@part
def _rounds_higher(
    features: Features, sample: Sample, room: Room, node: Node, cut: Cut, other: Cut
) -> bool:
    """Compare tied cuts in scikit-learn's own arithmetic.

    Its rounding often prefers the columns that put a given row on the left. Among correlated
    columns that favours the odd one out, which shows in a tree's variance.
    """
    total = left = other_left = weight = other_weight = 0.0
    for row in room.order[-1, node.start : node.end]:
        amount = sample.weights[row] * sample.labels[row]
        side = _goes_left(features, cut, cut.gaps == GAPS_LEFT, row)
        other_side = _goes_left(features, other, other.gaps == GAPS_LEFT, row)
        total += amount
        left, weight = left + side * amount, weight + side * sample.weights[row]
        other_left += other_side * amount
        other_weight += other_side * sample.weights[row]
    return _proxy(node, total, left, weight) > _proxy(node, total, other_left, other_weight)


@part
def _proxy(node: Node, total: float, left: float, weight: float) -> float:
    return left * left / weight + (total - left) * (total - left) / (node.weight - weight)


@part
def _varies(values: Array, rows: Array) -> bool:
    low, high = values[rows[0]], values[rows[-1]]
    return not (np.isnan(low) or high <= low + FEATURE_THRESHOLD)


@part
def _tally_levels(features: Features, sample: Sample, rules: Rules, room: Room, node: Node) -> None:
    cells = room.tallies.reshape(-1)
    for cell in range(len(cells)):
        cells[cell] = 0.0
    for row in room.order[-1, node.start : node.end]:
        weight, size = sample.weights[row], sample.sizes[row]
        slot = np.uint32(SUMS + sample.labels[row] * rules.by_class)
        amount = weight if rules.by_class else room.terms[row, 1]
        for column in features.hot[row]:
            room.tallies[column, WEIGHT] += weight
            room.tallies[column, SIZE] += size
            room.tallies[column, slot] += amount


@part
def _try_level(rules: Rules, room: Room, node: Node, column: int, best: Cut) -> Cut:
    tally = room.tallies[column]
    if min(tally[SIZE], node.size - tally[SIZE]) < rules.min_leaf:
        return best
    if rules.by_class:
        inside, outside = _purities(room, tally[SUMS:])
        score = _class_score(rules, room, node, tally[WEIGHT], inside, outside)
    else:
        score = tally[SUMS] ** 2 / (tally[WEIGHT] * (node.weight - tally[WEIGHT]))
    return Cut(score * TIE, column, 0.5, 0) if score > best.bar else best


@part
def _try_number(
    features: Features, sample: Sample, rules: Rules, room: Room, node: Node, column: int, best: Cut
) -> Cut:
    """With gaps in the node, every cut is tried with them on the right, then on the left."""
    values, rows = features.numbers[column], room.order[column, node.start : node.end]
    known = len(rows)
    while np.isnan(values[rows[known - 1]]):
        known -= 1
    has_gaps = known < len(rows)
    for side in range(1 + has_gaps):
        ahead = rows[known:] if side == GAPS_LEFT else rows[:0]
        cuts = known if has_gaps and side == GAPS_RIGHT else known - 1
        low, high = _allowed(sample, rules, node, rows, cuts, ahead)
        if rules.by_class:
            bar, place = _scan_classes(
                sample, rules, room, node, values, rows, ahead, low, high, best.bar
            )
        else:
            bar, place = _scan_residuals(room, node, values, rows, ahead, low, high, best.bar)
        if place >= 0:
            halfway = values[rows[place]] / 2.0 + values[rows[place + 1]] / 2.0
            threshold = np.inf if place + 1 == known else halfway
            best = Cut(bar, column, threshold, side if has_gaps else GAPS_TO_LARGER)
    return best


@part
def _allowed(
    sample: Sample, rules: Rules, node: Node, rows: Array, cuts: int, ahead: Array
) -> tuple[int, int]:
    """The range of places after which a cut leaves `min_leaf` rows on each side."""
    if rules.min_leaf == 1:
        return 0, cuts
    size, low, high = 0.0, 0, 0
    for row in ahead:
        size += sample.sizes[row]
    for row in rows[:cuts]:
        size += sample.sizes[row]
        low += size < rules.min_leaf
        high += node.size - size >= rules.min_leaf
    return low, high


@part
def _separable(values: Array, rows: Array, place: int) -> bool:
    return not values[rows[place + 1]] <= values[rows[place]] + FEATURE_THRESHOLD


@part
def _scan_residuals(
    room: Room,
    node: Node,
    values: Array,
    rows: Array,
    ahead: Array,
    low: int,
    high: int,
    bar: float,
) -> tuple[float, int]:
    """A cut lowers squared error in proportion to residual^2 / (left weight * right weight)."""
    weight = residual = 0.0
    for row in ahead:
        weight += room.terms[row, 0]
        residual += room.terms[row, 1]
    found = -1
    for place in range(high):
        weight += room.terms[rows[place], 0]
        residual += room.terms[rows[place], 1]
        balance = weight * (node.weight - weight)
        if residual * residual > bar * balance and place >= low and _separable(values, rows, place):
            bar, found = residual * residual / balance * TIE, place
    return bar, found


@part
def _scan_classes(
    sample: Sample,
    rules: Rules,
    room: Room,
    node: Node,
    values: Array,
    rows: Array,
    ahead: Array,
    low: int,
    high: int,
    bar: float,
) -> tuple[float, int]:
    """Moving a row changes one class on each side, so a step costs the same for any classes."""
    _total_classes(sample, ahead, room.left)
    inside, outside = _purities(room, room.left)
    weight, found = 0.0, -1
    for total in room.left:
        weight += total
    for place in range(high):
        label, moved = np.uint32(sample.labels[rows[place]]), sample.weights[rows[place]]
        left, right = room.left[label], room.totals[label] - room.left[label]
        inside += _purity(room, left + moved) - _purity(room, left)
        outside += _purity(room, right - moved) - _purity(room, right)
        room.left[label] += moved
        weight += moved
        score = _class_score(rules, room, node, weight, inside, outside)
        if score > bar and place >= low and _separable(values, rows, place):
            bar, found = score * TIE, place
    return bar, found


@part
def _purity(room: Room, weight: float) -> float:
    return room.purity[np.uint32(weight)]  # type: ignore[no-any-return]


@part
def _purities(room: Room, left: Array) -> tuple[float, float]:
    inside = outside = 0.0
    for label in range(len(room.totals)):
        inside += _purity(room, left[label])
        outside += _purity(room, room.totals[label] - left[label])
    return inside, outside


@part
def _class_score(
    rules: Rules, room: Room, node: Node, weight: float, inside: float, outside: float
) -> float:
    """The fall in impurity, plus a constant of the node that keeps it well above 0."""
    rest = node.weight - weight
    if rules.entropy:
        sides = _purity(room, weight) + _purity(room, rest)
        return inside + outside - sides + _purity(room, node.weight) + node.weight
    return (inside * rest + outside * weight) / (weight * rest)


@part
def _goes_left(features: Features, cut: Cut, gaps_left: bool, row: int) -> bool:
    if cut.column >= len(features.numbers):
        return features.hot[row, features.feature_of[cut.column]] != cut.column  # type: ignore[no-any-return]
    value = features.numbers[cut.column, row]
    return (value <= cut.threshold) | (gaps_left & np.isnan(value))  # type: ignore[no-any-return]


@part
def _divide_sample(
    features: Features, sample: Sample, room: Room, node: Node, cut: Cut
) -> tuple[int, bool]:
    """Where the right child starts, and whether a row to predict that has a gap goes left."""
    rows, size = room.order[-1, node.start : node.end], 0.0
    for row in rows:
        room.goes_left[row] = _goes_left(features, cut, cut.gaps == GAPS_LEFT, row)
        size += sample.sizes[row] * room.goes_left[row]
    gaps_left = 2 * size > node.size if cut.gaps == GAPS_TO_LARGER else cut.gaps == GAPS_LEFT
    return node.start + _partition(rows, room.goes_left, room.spare), gaps_left


@part
def _divide_queries(
    features: Features, cut: Cut, gaps_left: bool, predict: Array, queries: Array
) -> int:
    left = 0
    for place in range(len(queries)):
        query = queries[place]
        queries[place], queries[left] = queries[left], query
        left += _goes_left(features, cut, gaps_left, predict[query])
    return left


@part
def _divide_sorted(features: Features, room: Room, node: Node) -> None:
    """A constant column is left as it is: any part of its range still shows it to be constant."""
    for column in range(len(features.numbers)):
        rows = room.order[column, node.start : node.end]
        if _varies(features.numbers[column], rows):
            _partition(rows, room.goes_left, room.spare)


@part
def _partition(rows: Array, goes_left: Array, spare: Array) -> int:
    """Stable. Each row is written to both sides, which is quicker than a branch on its side."""
    left = right = np.uint64(0)
    for row in rows:
        side = np.uint64(goes_left[row])
        rows[left] = spare[right] = row
        left += side
        right += ONE - side
    for place in range(right):
        rows[left + place] = spare[place]
    return np.int64(left)  # type: ignore[return-value]
