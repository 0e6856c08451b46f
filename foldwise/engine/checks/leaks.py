"""Features that give the target away, alone or in a linear mix."""

import numpy as np
from scipy.stats import rankdata

from foldwise.contracts.findings import Finding, info, warning
from foldwise.engine.arrays import Floats, Ints, Mask
from foldwise.engine.checks import samples
from foldwise.engine.data import Data
from foldwise.engine.prose import listed

FEWEST_ROWS = 20
FEWEST_CHANGES = 14
"""That chance would give. With 28 balanced rows, 1 useless feature in 20 million separates them."""
SLACK = 0.03
"""The share of chance's changes of target that a leaking feature may leave."""
RANK_CORRELATION = 0.998
UNEXPLAINED = 1e-3
MOST_MIXED = 100


def target_leak(data: Data, name: str) -> list[Finding]:
    rows = _sample(data)
    if len(rows) < FEWEST_ROWS:
        return []
    values, target = data.matrix[rows].T, data.target.values[rows]
    if (target == target[0]).all():
        return []
    numeric = np.array([feature.levels is None for feature in data.features])
    classes = bool(data.target.classes)
    by_levels, by_order = _telling(values, target, numeric, classes)
    alone = np.flatnonzero(by_levels | by_order)
    found = alone if alone.size else _mix(values, target, numeric, classes)
    if not found.size:
        return []
    names = listed([data.features[at].name for at in found])
    # A lone measurement did not slip in among others: it is the relation that was asked about.
    if len(data.features) == 1 and (by_order & numeric).all():
        message = (
            f"{name!r} follows almost exactly from the only feature, {names}. That is as expected "
            "of a formula or a simulation without noise. If instead the feature was derived from "
            "the target, the scores say nothing about real predictions."
        )
        return [info("exact_relation", message)]
    if alone.size:
        subject = f"{names} alone" if alone.size == 1 else f"Each of {names}"
    else:
        subject = f"A linear mix of {names}"
    message = (
        f"{subject} gives {name!r} almost exactly. A feature that is derived from the target, or "
        "is not known at the time of prediction, makes the scores far too good: list it in "
        "`exclude`. If the target is just a noise-free function of the features, the scores stand."
    )
    return [warning("target_leak", message)]


def _sample(data: Data) -> Ints:
    """Rows in random order, with rare classes well represented."""
    size = samples.sample_size(len(data.features))
    target = data.target.values
    rows = samples.random_rows(data.trainable, 8 * size)
    if data.groups is not None:
        # A group with one target is one case, however many rows it has.
        _, first, group = np.unique(data.groups[rows], return_index=True, return_inverse=True)
        if (target[rows] == target[rows[first]][group]).all():
            rows = rows[np.sort(first)]
    if not data.target.classes or len(rows) <= size:
        return rows[:size]
    shares = np.bincount(target[rows]) / len(rows)
    # Each class gets about as many places, and the order stays random within the sample.
    turns = np.arange(len(rows)) * shares[target[rows]]
    chosen = rows[np.argpartition(turns, size)[:size]]
    return np.sort(chosen)[samples.random_rows(size, size)]


def _telling(values: Floats, target: Floats, numeric: Mask, classes: bool) -> tuple[Mask, Mask]:
    """Which features, of (features, rows), settle the target by their levels, and by their order.

    Sorted by the first kind, the target changes only where the feature does. By the second, it
    changes only between classes, or rises or falls throughout. A gap counts as one more value.
    """
    filled = np.where(np.isnan(values), np.inf, values)
    order = np.argsort(filled, axis=1)
    ordered, along = np.take_along_axis(filled, order, axis=1), target[order]
    tied, changes = ordered[:, 1:] == ordered[:, :-1], along[:, 1:] != along[:, :-1]
    by_chance = samples.chance_of_differing(target) * len(target)
    enough = by_chance >= FEWEST_CHANGES
    ties = tied.mean(axis=1)
    looked_up = (ties >= 0.8) & ((tied & changes).sum(axis=1) <= SLACK * by_chance * ties)
    if classes:
        borders = len(np.unique(target)) - 1
        separated = changes.sum(axis=1) <= borders + SLACK * by_chance
        return looked_up & enough, separated & (4 * borders < by_chance) & enough
    middle = (len(target) + 1) / 2
    ours, theirs = rankdata(ordered, axis=1) - middle, rankdata(target) - middle
    agreement = np.einsum("ij,ij->i", ours, theirs[order])
    spread = np.sqrt(np.einsum("ij,ij->i", ours, ours) * (theirs @ theirs))
    monotone = numeric & (np.abs(agreement) > RANK_CORRELATION * spread)
    return looked_up & enough, monotone & enough


def _mix(values: Floats, target: Floats, numeric: Mask, classes: bool) -> Ints:
    """The features of a least-squares fit that leaves nothing of the target, if there is one."""
    gaps = np.isnan(values)
    outcomes = np.unique(target)[:20, None] == target if classes else target[None]
    shares = gaps.mean(axis=1)
    for tolerated in (0, 0.2) if shares.any() else (0,):
        columns = np.flatnonzero(numeric & (shares <= tolerated))
        complete = ~gaps[columns].any(axis=0)
        if columns.size and complete.sum() >= FEWEST_ROWS:
            found = _exact_fit(values[columns][:, complete], outcomes[:, complete].astype(float))
            if found.size:
                return columns[found]
    return np.array([], dtype=int)


def _exact_fit(values: Floats, outcomes: Floats) -> Ints:
    values, outcomes = _standardised(values), _standardised(outcomes)
    products = values @ outcomes.T
    most = min(MOST_MIXED, values.shape[1] // 3)
    chosen = np.sort(np.argsort(-np.abs(products).max(axis=1))[:most])
    values = values[chosen]
    gram = values @ values.T + 1e-10 * np.eye(len(chosen))
    weights = np.linalg.solve(gram, products[chosen])
    left = outcomes - weights.T @ values
    exact = np.vdot(left, left) < UNEXPLAINED * np.vdot(outcomes, outcomes)
    # One far outlier is fitted exactly too, and holds nearly all the variance.
    if not exact or not _spread_out(outcomes, left):
        return chosen[:0]
    return np.asarray(chosen[np.abs(weights).max(axis=1) > 0.01])


def _spread_out(outcomes: Floats, left: Floats) -> bool:
    ordinary = np.argsort(np.abs(outcomes).max(axis=0))[:-5]
    return bool(
        left[:, ordinary].var(axis=1).sum() < 0.01 * outcomes[:, ordinary].var(axis=1).sum()
    )


def _standardised(values: Floats) -> Floats:
    """Each row centred and of length 1, or 0 if it is constant."""
    scaled = values / np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-300)
    centred = scaled - scaled.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ij,ij->i", centred, centred))[:, None]
    return np.asarray(centred / np.where(lengths > 1e-12, lengths, np.inf))
