"""Rows whose order looks like that of a time series."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import rankdata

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
PANEL_ROWS = 50_000
MOST_PANEL_COLUMNS = 3


def ordered_rows(study: Study[Any]) -> list[Finding]:
    if study.data.times is not None:
        return []
    for column, series in _series(study):
        if correlation := _serial_correlation(study, series, must_drift=column is not None):
            within = "" if column is None else f" of the same {column!r}"
            message = (
                f"Neighbouring rows{within} have similar values of {study.request.target!r} "
                f"(serial correlation {correlation:.2f}), as in a time series, yet the splits were "
                "shuffled. Each test row's neighbours were then trained on, and the scores may be "
                "too good for new rows. If the rows are in time order, run a `cross_validation` "
                "with `time`. If they come in clusters, set `group`."
            )
            return [warning("ordered_rows", message)]
    return []


def _series(study: Study[Any]) -> Iterator[tuple[str | None, Ints]]:
    """(3, pairs) sampled rows, their next ones and those `FAR` on: in the file, then in a panel.

    A panel lists every stock for one day, then for the next. It shows in a feature whose values
    recur, yet follow themselves less often than chance would have it.
    """
    data = study.data
    yield None, _with_neighbours(data.trainable)
    counts = {column.name: column.distinct for column in study.table.profile.columns}
    distinct = np.array([counts[feature.name] for feature in data.features])
    head = data.matrix[: min(samples.sample_size(len(distinct)), data.trainable)]
    repeating = (head[1:] == head[:-1]).sum(axis=0) * distinct / len(head)
    rotating = (repeating < 0.6) & (distinct > 1) & (2 * FAR * distinct <= data.trainable)
    likeliest = np.lexsort((distinct, repeating))
    for at in likeliest[rotating[likeliest]][:MOST_PANEL_COLUMNS]:
        members = data.matrix[: min(data.trainable, PANEL_ROWS), at]
        series = np.argsort(members, kind="stable")[_with_neighbours(len(members))]
        series = series[:, members[series[0]] == members[series[2]]]
        yield data.features[at].name, series[:, np.argsort(series[0])]


def _with_neighbours(rows: int) -> Ints:
    return np.add.outer([0, 1, FAR], np.sort(samples.random_rows(max(rows - FAR, 0), MOST_PAIRS)))


def _serial_correlation(study: Study[Any], series: Ints, must_drift: bool) -> float:
    """0 unless it is clear and no sort explains it. Rows of one stock are alike in any order."""
    data = study.data
    if data.groups is not None:
        # Neighbours in one group are never split.
        series = series[:, data.groups[series[0]] != data.groups[series[1]]]
    if series.shape[1] < FEWEST_PAIRS:
        return 0
    near, far, unrelated = _distances(data, series)
    # For a rare class, the evidence is in its few rows.
    cases = series.shape[1] * (min(1, 2 * unrelated) if data.target.classes else 1)
    if cases < FEWEST_PAIRS:
        return 0
    correlation = 1 - near / unrelated if unrelated else 0
    if correlation < max(LOWEST_CORRELATION, STANDARD_ERRORS / np.sqrt(cases)):
        return 0
    drifts = far > near * max(1.5 if must_drift else 1.25, 1 + STANDARD_ERRORS * np.sqrt(2 / cases))
    if must_drift and not drifts:
        return 0
    explained = _is_sorted_by_target(data) or _is_sorted_by_feature(study, series[0], drifts)
    return 0 if explained else correlation


def _distances(data: Data, series: Ints) -> tuple[float, float, float]:
    """How far apart targets are for neighbours, for rows `FAR` apart, and for any two rows.

    That is the chance of another class, or the mean squared difference in rank.
    """
    values = data.target.values[series]
    if data.target.classes:
        near, far = (values[1:] != values[0]).mean(axis=1)
        return near, far, samples.chance_of_differing(values[0])
    ranked = rankdata(values).reshape(values.shape)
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
