"""Rows whose order looks like that of a time series."""

from typing import Any

import numpy as np

from foldwise.contracts.findings import Finding, warning
from foldwise.engine.arrays import Floats, Ints, Mask
from foldwise.engine.checks import samples
from foldwise.engine.data import Data
from foldwise.engine.study import Study

MOST_PAIRS = 1000
FEWEST_PAIRS = 25
FAR = 4
"""The lag that neighbours are compared with."""
LOWEST_CORRELATION = 0.3
STANDARD_ERRORS = 4


def ordered_rows(study: Study[Any]) -> list[Finding]:
    data = study.data
    rows = _first_of_pairs(data)
    if data.times is not None or len(rows) < FEWEST_PAIRS:
        return []
    near, far, unrelated = _distances(data, rows)
    # For a rare class, the evidence is in its few rows.
    cases = len(rows) * (min(1, 2 * unrelated) if data.target.classes else 1)
    if cases < FEWEST_PAIRS:
        return []
    correlation = 1 - near / unrelated if unrelated else 0
    if correlation < max(LOWEST_CORRELATION, STANDARD_ERRORS / np.sqrt(cases)):
        return []
    drifts = far > near * max(1.25, 1 + STANDARD_ERRORS * np.sqrt(2 / cases))
    if _is_sorted_by_target(data) or _is_sorted_by_feature(study, rows, drifts):
        return []
    message = (
        f"Neighbouring rows have similar values of {study.request.target!r} (serial correlation "
        f"{correlation:.2f}), as in a time series, yet the splits were shuffled. Each test row's "
        "neighbours were then trained on, and the scores may be too good for later rows. Set "
        "`time` if the rows are in time order, or `group` if they come in clusters."
    )
    return [warning("ordered_rows", message)]


def _first_of_pairs(data: Data) -> Ints:
    count = max(data.trainable - FAR, 0)
    rows = np.sort(samples.random_rows(count, MOST_PAIRS))
    # Neighbours in one group are never split.
    return rows if data.groups is None else rows[data.groups[rows] != data.groups[rows + 1]]


def _distances(data: Data, rows: Ints) -> tuple[float, float, float]:
    """How far apart targets are for neighbours, for rows `FAR` apart, and for any two rows.

    That is the chance of another class, or the mean squared difference in rank.
    """
    values = data.target.values[np.add.outer([0, 1, FAR], rows)]
    if data.target.classes:
        near, far = (values[1:] != values[0]).mean(axis=1)
        return near, far, samples.chance_of_differing(values[0])
    ranked = samples.ranks(values.ravel()).reshape(values.shape)
    near, far = ((ranked[1:] - ranked[0]) ** 2).mean(axis=1)
    return near, far, float(2 * ranked.var())


def _is_sorted_by_target(data: Data) -> bool:
    """Also if a few files, each sorted, were joined."""
    steps = np.diff(data.target.values[: data.trainable])
    if data.target.classes:
        return bool(np.count_nonzero(steps) < 3 * len(data.target.classes))
    return bool(min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) < 3)


def _is_sorted_by_feature(study: Study[Any], rows: Ints, drifts: bool) -> bool:
    """Whether a sort explains the likeness of neighbours, as a model would see from the feature.

    A sort by a date is time itself. One by a whole number, such as a day, is taken for time if the
    target also drifts from row to row.
    """
    data = study.data
    values = data.matrix[rows[:: len(rows) // samples.sample_size(len(data.features)) + 1]]
    columns = np.flatnonzero(_are_sorted(values, data))
    dates = {column.name for column in study.table.profile.columns if column.type == "datetime"}
    if not columns.size or any(data.features[at].name in dates for at in columns):
        return False
    measured = (np.nan_to_num(values[:, columns]) % 1).any(axis=0)
    return bool(measured.all()) or not drifts


def _are_sorted(values: Floats, data: Data) -> Mask:
    rises, falls = (values[1:] > values[:-1]).sum(axis=0), (values[1:] < values[:-1]).sum(axis=0)
    levels = np.array([len(feature.levels or ()) for feature in data.features])
    in_blocks = (rises + falls < levels) & (2 * levels < len(values))
    return np.asarray((rises + falls > 0) & ((np.minimum(rises, falls) == 0) | in_blocks))
