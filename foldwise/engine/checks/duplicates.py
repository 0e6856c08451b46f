"""Rows that occur more than once, in the dataset or on both sides of a test split.

With a few categorical features, equal rows are natural and leak nothing. So rows count as copies
only if there are far more than chance gives, and their targets agree too.
"""

from weakref import WeakKeyDictionary

import numpy as np

from foldwise.contracts.findings import Finding, warning
from foldwise.engine.arrays import Ints
from foldwise.engine.checks import hashing, samples
from foldwise.engine.data import Data

SCREENED_COLUMNS = 3
CELLS_AT_ONCE = 2**15
SMALLEST_SHARE = 0.01
TIMES_CHANCE = 10
AGREEING_TARGETS = 0.9
SAMPLED_PAIRS = 2000
SAMPLED_COLUMNS = 100

_twins: WeakKeyDictionary[Data, Ints] = WeakKeyDictionary()


def twins(data: Data) -> Ints:
    """(rows,) for each row, the first row with the same features. A gap equals a gap."""
    if data not in _twins:
        _twins[data] = _first_equal_rows(data)
    return _twins[data]


def _first_equal_rows(data: Data) -> Ints:
    firsts = np.arange(data.rows)
    rows = _screened(data)
    if not len(rows):
        return firsts
    pieces = _pieces(len(rows), len(data.features))
    hashes = np.concatenate([hashing.of_rows(data.matrix[rows[piece]]) for piece in pieces])
    order = np.argsort(hashes)
    starts = np.flatnonzero(np.append(True, np.diff(hashes[order]) != 0))
    lowest = np.minimum.reduceat(rows[order], starts)
    firsts[rows[order]] = np.repeat(lowest, np.diff(starts, append=len(rows)))
    return firsts


def _screened(data: Data) -> Ints:
    """The rows that may have a twin. A few varied columns usually show that none has."""
    start = np.sort(data.matrix[: samples.FEWEST_ROWS], axis=0)
    varied = np.argsort((start[1:] > start[:-1]).sum(axis=0))[-SCREENED_COLUMNS:]
    pieces = _pieces(data.rows, len(varied))
    hashes = np.concatenate([hashing.of_rows(data.matrix[piece, varied]) for piece in pieces])
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if 4 * len(repeated) > data.rows or not len(repeated):
        return np.arange(data.rows if len(repeated) else 0)
    nearest = repeated[np.searchsorted(repeated, hashes).clip(max=len(repeated) - 1)]
    return np.flatnonzero(nearest == hashes)


def _pieces(rows: int, width: int) -> list[slice]:
    """Small enough to stay in the cache, so the matrix is never copied whole."""
    step = max(CELLS_AT_ONCE // max(width, 1), 1)
    return [slice(start, start + step) for start in range(0, rows, step)]


def duplicate_rows(data: Data) -> list[Finding]:
    firsts = twins(data)[: data.trainable]
    repeats = np.flatnonzero(firsts != np.arange(data.trainable))
    if data.groups is not None:
        # Twins in one group never fall on both sides of a split.
        repeats = repeats[data.groups[repeats] != data.groups[firsts[repeats]]]
    pairs = data.trainable * (data.trainable - 1) / 2
    copies = _copies(data, repeats, data.trainable, pairs)
    if len(copies) < 2:
        return []
    row, original = data.positions[[copies[0], firsts[copies[0]]]]
    message = (
        f"{len(copies):,} of the {data.trainable:,} rows repeat an earlier row, far more than "
        f"chance would give: row {row:,} equals row {original:,}, counting from 0. A model that is "
        "tested on a copy of a training row scores too well. Remove the copies, or give them one "
        "`group`."
    )
    return [warning("duplicate_rows", message)]


def overlap(data: Data) -> list[Finding]:
    if not data.appended:
        return []
    seen: Ints = data.trainable + np.flatnonzero(twins(data)[data.trainable :] < data.trainable)
    if not _is_the_same_table(data):
        seen = _copies(data, seen, data.appended, data.trainable * data.appended)
    if not len(seen):
        return []
    row, original = data.positions[[seen[0], twins(data)[seen[0]]]]
    message = (
        f"{len(seen):,} of the {data.appended:,} rows of `test_dataset` are also in the dataset: "
        f"test row {row:,} equals the dataset's row {original:,}, counting from 0. The models were "
        "trained on them, so the test score is too good. Remove them from one of the two tables."
    )
    return [warning("test_overlap", message)]


def _is_the_same_table(data: Data) -> bool:
    if data.appended != data.trainable or data.appended < samples.FEWEST_ROWS:
        return False
    rows = hashing.of_rows(np.column_stack([twins(data), data.target.values]).astype(float))
    return bool(rows[: data.trainable].sum() == rows[data.trainable :].sum())


def _copies(data: Data, repeats: Ints, among: int, pairs: float) -> Ints:
    """Those of the repeats whose target is a copy too, or none if chance can explain them."""
    originals = twins(data)[repeats]
    copies: Ints = repeats[data.target.values[repeats] == data.target.values[originals]]
    if len(copies) < max(1, SMALLEST_SHARE * among, AGREEING_TARGETS * len(repeats)):
        return copies[:0]
    # One common row, such as all zeros, is one coincidence however often it recurs.
    copied = np.count_nonzero(np.bincount(twins(data)[copies]))
    expected = pairs * _chance_of_equal_rows(data)
    beyond_chance = copied >= 4 + TIMES_CHANCE * expected or expected < 1e-4
    return copies if beyond_chance and (copied > 1 or len(copies) == 1) else copies[:0]


def _chance_of_equal_rows(data: Data) -> float:
    """The chance that two unrelated rows agree on every feature and on the target.

    It multiplies each column's chance to agree, given that the most telling earlier column does,
    so that columns which restate each other count once.
    """
    one, other = np.random.default_rng(0).integers(data.trainable, size=(2, SAMPLED_PAIRS))
    one, other = one[one != other], other[one != other]
    columns = samples.random_rows(len(data.features), SAMPLED_COLUMNS)
    ours, theirs = (data.matrix[np.ix_(rows, columns)] for rows in (one, other))
    equal = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    same_target = data.target.values[one] == data.target.values[other]
    agree = np.column_stack([equal, same_target]).astype(float)
    agree = agree[:, np.argsort(agree.sum(axis=0), kind="stable")]
    both = agree.T @ agree
    # Pairs of copies would make any two continuous columns seem to restate each other.
    copies = np.count_nonzero(agree.all(axis=1))
    given = np.diag(both)[:, None] - copies
    conditional = np.where(given >= 10, (both - copies) / np.maximum(given, 1), 0)
    alone = (np.diag(both) + 1) / (len(one) + 1)
    return float(np.maximum(alone, np.triu(conditional, 1).max(axis=0)).prod())
