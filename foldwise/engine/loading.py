"""From a request's tables to the arrays that it works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from foldwise.contracts.datasets import Column
from foldwise.contracts.findings import Finding, warning
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import AnyRequest
from foldwise.engine import columns
from foldwise.engine.arrays import Floats, Ints, Mask
from foldwise.engine.data import Data, Feature, Slicing
from foldwise.engine.prose import listed
from foldwise.engine.roles import logged_columns
from foldwise.engine.table import Table
from foldwise.engine.targets import read_target

# Columns are written to the matrix in blocks, since one at a time would touch every cache line.
COLUMNS_AT_ONCE = 8


@dataclass(frozen=True, eq=False)
class Rows:
    """The dataset and the test dataset end to end, without the rows that were left out."""

    tables: Sequence[Table]
    present: Mask

    def profiles(self, name: str) -> list[Column]:
        return [table.column(name, "/test_dataset") for table in self.tables]

    def encode(self, name: str) -> tuple[Ints, pa.Array]:
        pairs = zip(self.tables, self.profiles(name), strict=True)
        # A column of nothing but gaps has no type of its own.
        parts = [
            table.read(column.name)
            if column.distinct
            else pa.chunked_array([pa.nulls(table.profile.rows)])
            for table, column in pairs
        ]
        if all(pa.types.is_null(part.type) for part in parts):
            return np.full(int(self.present.sum()), -1, np.int32), pa.array([], pa.string())
        codes, distinct = columns.encode(parts)
        return codes[self.present], distinct

    def numbers(self, name: str) -> Floats:
        pairs = zip(self.tables, self.profiles(name), strict=True)
        parts = [
            columns.numbers(table, column)
            if column.distinct
            else np.full(table.profile.rows, np.nan)
            for table, column in pairs
        ]
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return values if self.present.all() else values[self.present]


def load(request: AnyRequest, table: Table, test_table: Table | None, limits: Limits) -> Data:
    tables = [table] if test_table is None else [table, test_table]
    names = getattr(request, "features", None) or []
    slices = getattr(request, "slices", [])
    if test_table is not None:
        shared = [*names, *slices, *(request.time or []), *filter(None, [request.group])]
        _check_same_columns(table, test_table, request.target, shared)
    read = read_target(request, tables, limits)
    predicted, unpredicted = _predicted(request, table, read.present)
    present = read.present & predicted
    rows = Rows(tables, present)
    positions = np.concatenate([np.arange(each.profile.rows) for each in tables])[present]
    appended = int(present[table.profile.rows :].sum())
    if test_table is not None and not appended:
        raise Invalid("/test_dataset", f"No row of the test dataset has a {request.target!r}.")
    features = tuple(_feature(rows, name) for name in names)
    unlabelled = _missing_target(request.target, int((~read.present).sum()))
    return Data(
        target=read.target.take(predicted[read.present]) if unpredicted else read.target,
        features=features,
        read_matrix=partial(_matrix, rows, features),
        positions=positions,
        appended=appended,
        groups=_groups(rows, request.group, positions) if request.group else None,
        times=_times(rows, request.time, positions) if request.time else None,
        slicings=tuple(_slicing(rows, name, limits) for name in slices),
        dropped=int((~present).sum()),
        findings=(*read.findings, *unlabelled, *unpredicted),
    )


def _predicted(request: AnyRequest, table: Table, labelled: Mask) -> tuple[Mask, list[Finding]]:
    """The rows that every logged model has predicted, so that all are scored on the same ones."""
    predicted = np.ones(len(labelled), bool)
    gaps = {}
    for pointer, name in logged_columns(request):
        if (column := table.column(name, pointer)).missing:
            absent = np.flatnonzero(table.read(column.name).is_null().to_numpy())
            predicted[absent] = False
            gaps[column.name] = np.count_nonzero(labelled[absent])
            if not (predicted & labelled).any():
                raise Invalid(
                    pointer,
                    f"Column {name!r} has no value in any row that has a target and the other "
                    "predictions. Name another column, or score each model in a job of its own.",
                )
    if not (lost := np.count_nonzero(labelled & ~predicted)):
        return predicted, []
    message = (
        f"{lost:,} of the {labelled.sum():,} rows with a target have a gap in "
        f"{listed([name for name in gaps if gaps[name]])}, and were left out for every model. "
        "If a model gives no prediction on the hard rows, its score is too good: fill the gaps "
        "with what you do in that case."
    )
    return predicted, [warning("missing_prediction", message)]


def _check_same_columns(table: Table, test_table: Table, target: str, names: list[str]) -> None:
    for name in [target, *names]:
        try:
            theirs = test_table.column(name, "/test_dataset")
        except Invalid as error:
            raise Invalid("/test_dataset", f"In the test dataset: {error}") from None
        ours = table.column(name, "/dataset")
        if ours.type != theirs.type and ours.distinct and theirs.distinct:
            raise Invalid(
                "/test_dataset",
                f"{name!r} is {ours.type} in the dataset and {theirs.type} in the test dataset. "
                "Upload one of them again with the `types` option.",
            )


def _feature(rows: Rows, name: str) -> Feature:
    profiles = rows.profiles(name)
    has_gaps = any(column.missing for column in profiles)
    if any(column.type == "text" and column.distinct for column in profiles):
        return Feature(name, has_gaps, tuple(rows.encode(name)[1].to_pylist()))
    return Feature(name, has_gaps)


def _matrix(rows: Rows, features: tuple[Feature, ...]) -> Floats:
    matrix = np.empty((int(rows.present.sum()), len(features)))
    for start in range(0, len(features), COLUMNS_AT_ONCE):
        block = [_values(rows, feature) for feature in features[start : start + COLUMNS_AT_ONCE]]
        matrix[:, start : start + len(block)] = np.array(block).T
    return matrix


def _values(rows: Rows, feature: Feature) -> Floats:
    if feature.levels is None:
        return rows.numbers(feature.name)
    codes = rows.encode(feature.name)[0]
    return np.where(codes < 0, np.nan, codes)


def _complete_codes(rows: Rows, name: str, field: str, positions: Ints) -> Ints:
    codes = rows.encode(name)[0]
    if (gaps := np.flatnonzero(codes < 0)).size:
        raise Invalid(
            f"/{field}",
            f"{name!r} is missing in {gaps.size:,} of the rows, first in row {positions[gaps[0]]} "
            f"(counting from 0). Every row needs its `{field}`: fill or remove those rows.",
        )
    return codes


def _groups(rows: Rows, name: str, positions: Ints) -> Ints:
    return columns.dense_codes(_complete_codes(rows, name, "group", positions))


def _times(rows: Rows, names: Sequence[str], positions: Ints) -> Ints:
    ranks: Ints = np.zeros(len(positions), np.int64)
    for name in names:
        for column in rows.profiles(name):
            if column.type == "text":
                why = column.unordered or "Use a column of dates or numbers."
                raise Invalid("/time", f"{name!r} is text, which has no order in time. {why}")
        codes = _complete_codes(rows, name, "time", positions)
        ranks = columns.dense_codes(ranks.astype(np.int64) * (int(codes.max()) + 1) + codes)
    return ranks


def _slicing(rows: Rows, name: str, limits: Limits) -> Slicing:
    profiles = rows.profiles(name)
    if (distinct := max(column.distinct for column in profiles)) > limits.max_slice_values:
        raise Invalid(
            "/slices",
            f"{name!r} has {distinct:,} distinct values, and the limit max_slice_values is "
            f"{limits.max_slice_values:,}. Slice by a coarser column.",
        )
    codes, values = rows.encode(name)
    names = (*columns.spell(values, profiles), None)
    used, codes = np.unique(np.where(codes < 0, len(values), codes), return_inverse=True)
    return Slicing(name, tuple(names[index] for index in used), codes.astype(np.int32))


def _missing_target(target: str, dropped: int) -> list[Finding]:
    message = f"{target!r} is missing in {dropped:,} of the rows, which were left out."
    return [warning("missing_target", message)] if dropped else []
