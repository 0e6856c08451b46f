"""Recognise fixed test rows when they come again, and warn once they have been used often."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.contracts.datasets import Column
from foldwise.contracts.findings import Finding, warning
from foldwise.engine import columns
from foldwise.engine.arrays import Ints
from foldwise.engine.checks import hashing
from foldwise.engine.checks.hashing import Hashes
from foldwise.engine.outcomes import Target
from foldwise.engine.study import Study
from foldwise.engine.table import Table

OFTEN = 10
MANY_VALUES = 30
RARE_COINCIDENCE = 1e-3
LARGE_BATCH = 3000
FEWEST_CHANGES = 8
MOST_COLUMNS_READ = 6
PREDICTION_NAME = re.compile(r"pred|prob|score|logit|model|forecast|_hat|yhat", re.IGNORECASE)


def reuse_finding(evaluations: int) -> list[Finding]:
    message = (
        f"These test rows have been evaluated {evaluations:,} times in this project. If earlier "
        "results guided the choice of model, its score is too good and the interval does not "
        "allow for that. Confirm it on a fresh test set."
    )
    return [warning("test_set_reused", message)] if evaluations >= OFTEN else []


def test_fingerprint(study: Study[Any]) -> str | None:
    """What the same test rows share under any upload; None if they are not fixed, or too plain.

    It is a hash, free of row order, of the targets and of as few other columns as it takes to tell
    these rows from an unrelated batch. If the table has no such column, all that sets a small
    batch of labels apart is their order, so that is used.
    """
    data = study.data
    if study.test_table is None and study.request.kind != "predictions":
        return None
    table = study.test_table or study.table
    rows = slice(data.trainable if study.test_table else 0, None)
    target = data.target.take(rows)
    hashes = _of_target(target)
    if _is_telling_target(target, table.column(study.request.target, "/target")):
        return _digest(hashes)
    # Ids may start from 1 in every batch, so the labels must vary too.
    changes = np.count_nonzero(target.values[1:] != target.values[:-1])
    for column, more in _other_columns(study, table, data.positions[rows]):
        hashes = hashing.mixed(hashes) ^ more
        if column.distinct >= MANY_VALUES and changes:
            return _digest(hashes)
    # Large batches are few, so a likelier coincidence still seldom happens ten times.
    tolerated = RARE_COINCIDENCE * (10 if len(hashes) >= LARGE_BATCH else 1)
    if changes and _are_telling(np.unique(hashes, return_counts=True)[1], tolerated):
        return _digest(hashes)
    if changes >= FEWEST_CHANGES:
        return _digest(hashes ^ hashing.of_numbers(np.arange(float(len(hashes)))))
    return None


def _of_target(target: Target) -> Hashes:
    if not target.classes:
        return hashing.of_numbers(target.values)
    labels = pa.chunked_array([[str(columns.label_key(name)) for name in target.classes]])
    return hashing.of_text(labels)[target.values]


def _is_telling_target(target: Target, column: Column) -> bool:
    if target.classes:
        return _are_telling(np.bincount(target.values))
    return column.distinct >= MANY_VALUES or _are_telling(
        np.unique(target.values, return_counts=True)[1]
    )


def _are_telling(counts: Ints, tolerated: float = RARE_COINCIDENCE) -> bool:
    """Whether another batch of this size and source would seldom have the very same counts.

    The chance is that of two multinomial draws being equal, by the normal approximation. Equal
    counts were probably drawn to be so, and prove nothing.
    """
    counts = counts[counts > 0]
    if counts.min() == counts.max() > 1:
        return False
    log_chance = (np.log(4 * np.pi * counts.sum()) - np.log(4 * np.pi * counts).sum()) / 2
    return bool(log_chance < np.log(tolerated))


def _other_columns(study: Study[Any], table: Table, rows: Ints) -> Iterator[tuple[Column, Hashes]]:
    """Those that describe the rows, likeliest first.

    A table of predictions may hold some that this job does not use, so whatever could be one is
    passed over: by its name, as a column of labels, or as one of probabilities.
    """
    logged = study.test_table is None
    models = study.request.model_dump(include={"models"}) if logged else {}
    taken = {study.request.target, *_named_in(models)}
    fewest = table.column(study.request.target, "/target").distinct + 1 if logged else 2
    candidates = [
        column
        for column in table.profile.columns
        if column.distinct >= fewest
        and column.name not in taken
        and not (logged and PREDICTION_NAME.search(column.name))
    ]
    candidates.sort(key=lambda column: (-column.distinct, column.name.casefold()))
    fractional = []
    for column in candidates[:MOST_COLUMNS_READ]:
        if column.type == "text":
            yield column, hashing.of_text(table.read(column.name))[rows]
            continue
        values = columns.numbers(table, column)
        if column.type == "datetime" or not np.nan_to_num(values % 1).any():
            yield column, hashing.of_numbers(values[rows])
        elif not logged or np.nanmin(values) < 0 or np.nanmax(values) > 1:
            fractional.append((column, values))
    for column, values in fractional:
        yield column, hashing.of_numbers(values[rows])


def _named_in(document: object) -> Iterator[str]:
    if isinstance(document, str):
        yield document
    elif isinstance(document, dict | list):
        for part in document.values() if isinstance(document, dict) else document:
            yield from _named_in(part)


def _digest(hashes: Hashes) -> str:
    return hashlib.sha256(f"{len(hashes)} {hashing.mixed(hashes).sum()}".encode()).hexdigest()
