"""From the scheme that a request names, or leaves out, to a design that suits its rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.contracts.findings import Finding, info, warning
from foldwise.contracts.problems import Invalid
from foldwise.contracts.resampling import Forward, Holdout, KFold, LeaveOneOut, Predefined
from foldwise.engine import columns
from foldwise.engine.data import Data
from foldwise.engine.splitting import designs
from foldwise.engine.splitting.designs import Design, Partition, Scheme
from foldwise.engine.splitting.pool import Pool, pool_of
from foldwise.engine.study import Study

DEFAULT_SPLITS = 50
SMALL_CLASS = 50
NEVER_TESTED = ("train", "training", -1.0)


def choose_design(study: Study[Any], scheme: Scheme | None) -> Design:
    data = study.data
    if data.appended:
        if scheme is not None:
            raise Invalid("/resampling", "A `test_dataset` is the split. Leave `resampling` out.")
        return given_test_rows(data)
    pool = pool_of(data)
    if isinstance(scheme, Predefined):
        return _predefined(study, pool, scheme)
    design = design_for(pool, scheme, study.request.seed)
    return replace(design, findings=_rare_class_findings(data, pool, design))


def design_for(pool: Pool, scheme: Scheme | None, seed: int) -> Design:
    if pool.units < 2:
        field = "/dataset" if pool.groups is None else "/group"
        raise Invalid(field, f"Splitting needs at least 2 {pool.unit_name}, and there is 1.")
    if scheme is None:
        scheme = KFold(scheme="kfold") if pool.times is None else Forward(scheme="forward")
    _check_time(pool, scheme)
    match scheme:
        case Holdout():
            fraction = scheme.test_fraction or (0.2 if scheme.repeats == 1 else 0.1)
            return designs.holdout(pool, fraction, scheme.repeats, seed)
        case KFold():
            folds = scheme.folds or _default_folds(pool)
            repeats = scheme.repeats or (1 if scheme.folds else round(DEFAULT_SPLITS / folds))
            return designs.kfold(pool, folds, repeats, seed)
        case Forward():
            return designs.forward(pool, scheme.folds, scheme.gap)
        case _:
            return designs.leave_one_out(pool)


def given_test_rows(data: Data) -> Design:
    counts = (np.arange(data.rows) < data.trainable).astype(np.uint8)
    partition = Partition(counts, np.arange(data.trainable, data.rows))
    _check_apart(data, partition, "/test_dataset", "the test dataset")
    return Design(None, lambda index: partition)


def _check_time(pool: Pool, scheme: Scheme) -> None:
    if pool.times is None and isinstance(scheme, Forward):
        raise Invalid("/time", "`forward` splits need `time`, the columns that order the rows.")
    if pool.times is not None and isinstance(scheme, KFold | LeaveOneOut):
        raise Invalid(
            "/resampling/scheme",
            f"`{scheme.scheme}` would train on rows later than those it tests. With `time`, use "
            "`forward` or `holdout`.",
        )


def _default_folds(pool: Pool) -> int:
    folds = 10
    if pool.classes is not None:
        sizes = np.bincount(pool.classes)
        rarest = int(sizes[sizes > 0].min())
        if rarest < SMALL_CLASS:
            # No number of folds puts a class of one row on both sides.
            folds = 5 if rarest == 1 else min(5, rarest)
    return min(folds, pool.units)


def _rare_class_findings(data: Data, pool: Pool, design: Design) -> tuple[Finding, ...]:
    if pool.classes is None or not isinstance(design.scheme, KFold):
        return ()
    sizes = np.bincount(pool.classes)
    rarest = int(np.where(sizes > 0, sizes, len(pool.rows) + 1).argmin())
    size = int(sizes[rarest])
    fact = f"The class {data.target.classes[rarest]!r} has {size} row{'s' * (size > 1)}"
    if size < design.folds:
        message = (
            f"{fact}, fewer than the {design.folds} folds. The folds were kept, so some test folds "
            "lack it; a score that needs it is undefined there, and is counted and left out."
        )
        return (warning("rare_class", message),)
    if size < 5:
        message = f"{fact}, so the folds are as few as {design.folds}, which puts it in each."
        return (info("rare_class", message),)
    return ()


def _predefined(study: Study[Any], pool: Pool, scheme: Predefined) -> Design:
    pointer = "/resampling/column"
    marks = columns.categories(study.table, study.table.column(scheme.column, pointer))
    codes = marks.codes[study.data.positions]
    if (codes < 0).any():
        raise Invalid(
            pointer,
            f"{scheme.column!r} is missing in {(codes < 0).sum():,} of the rows. Give each a fold, "
            "or `train` if it is never to be tested.",
        )
    used = np.unique(codes)
    folds = [code for code in used if columns.label_key(marks.names[code]) not in NEVER_TESTED]
    if not folds or len(used) < 2:
        raise Invalid(pointer, f"{scheme.column!r} must mark rows to test and rows to train on.")
    design = Design(scheme, lambda index: designs.by_mask(pool, codes == folds[index]), len(folds))
    if pool.groups is not None or pool.times is not None:
        for index, code in enumerate(folds):
            _check_apart(
                study.data, design.partition(index), pointer, f"fold {marks.names[code]!r}"
            )
    return design


def _check_apart(data: Data, partition: Partition, pointer: str, tested: str) -> None:
    """A split that the user made must still honour `group` and `time`."""
    train = partition.counts > 0
    if data.groups is not None:
        shared = np.intersect1d(data.groups[train], data.groups[partition.test])
        if shared.size:
            raise Invalid(
                pointer,
                f"{shared.size:,} of the groups are both in {tested} and in its training rows. "
                "Keep each group on one side, or leave `group` out.",
            )
    if data.times is not None and data.times[train].max() >= data.times[partition.test].min():
        raise Invalid(
            pointer,
            f"Some training rows are no earlier than rows of {tested}. Test on later rows only, "
            "or leave `time` out.",
        )
