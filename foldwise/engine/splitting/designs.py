"""Designs: the training and test rows of each split, under each resampling scheme."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from foldwise.contracts.findings import Finding
from foldwise.contracts.problems import Invalid
from foldwise.contracts.resampling import Forward, Holdout, KFold, LeaveOneOut, Predefined
from foldwise.engine.arrays import Ints, Mask, random_stream
from foldwise.engine.splitting.pool import Pool, deal, held_out_units, hold_out

Scheme = Holdout | KFold | LeaveOneOut | Forward | Predefined


@dataclass(frozen=True, slots=True, eq=False)
class Partition:
    counts: Ints
    """(data rows,) 1 for the training rows."""
    test: Ints


@dataclass(frozen=True, eq=False)
class Design:
    scheme: Scheme | None
    """With its defaults filled in. None for a test dataset."""
    partition: Callable[[int], Partition]
    folds: int = 1
    repeats: int = 1
    findings: tuple[Finding, ...] = ()

    @property
    def count(self) -> int:
        return self.folds * self.repeats

    @property
    def shuffled(self) -> bool:
        return isinstance(self.scheme, Holdout | KFold | LeaveOneOut)

    @cached_property
    def outline(self) -> tuple[list[Ints], Ints]:
        """The test rows of every split, and how many rows each trains on."""
        tests, sizes = [], []
        for index in range(self.count):
            partition = self.partition(index)
            tests.append(partition.test)
            sizes.append(np.count_nonzero(partition.counts))
        return tests, np.array(sizes)


def by_mask(pool: Pool, test: Mask, train: Mask | None = None) -> Partition:
    return Partition(pool.counts(~test if train is None else train), pool.rows[test])


def kfold(pool: Pool, folds: int, repeats: int, seed: int) -> Design:
    if folds > pool.units:
        raise Invalid(
            "/resampling/folds",
            f"{folds} folds need as many {pool.unit_name}, and there are {pool.units}.",
        )

    @cache
    def assigned() -> list[Ints]:
        if pool.groups is None:
            return _sklearn_folds(pool, folds, repeats, seed)
        return [deal(pool, folds, random_stream(seed, 3, repeat)) for repeat in range(repeats)]

    def partition(index: int) -> Partition:
        return by_mask(pool, assigned()[index // folds] == index % folds)

    return Design(KFold(scheme="kfold", folds=folds, repeats=repeats), partition, folds, repeats)


def _sklearn_folds(pool: Pool, folds: int, repeats: int, seed: int) -> list[Ints]:
    stratified = pool.classes is not None and np.bincount(pool.classes).max() >= folds
    splitter = RepeatedStratifiedKFold if stratified else RepeatedKFold
    assigned = np.empty((repeats, len(pool.rows)), np.int16)
    splits = splitter(n_splits=folds, n_repeats=repeats, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # of a rare class, which has its own finding
        for index, (_, test) in enumerate(splits.split(pool.rows, pool.classes)):
            assigned[index // folds, test] = index % folds
    return list(assigned)


def holdout(pool: Pool, fraction: float, repeats: int, seed: int) -> Design:
    scheme = Holdout(scheme="holdout", test_fraction=fraction, repeats=repeats)
    if pool.times is not None:
        if repeats > 1:
            raise Invalid(
                "/resampling/repeats",
                "With `time` there is one holdout split, the latest rows. Use `forward` for more.",
            )
        periods = int(pool.times.max()) + 1
        start = periods - held_out_units(periods, fraction)
        latest = _period(pool, start, periods, gap=0)
        return Design(scheme, lambda index: latest)
    return Design(
        scheme,
        lambda index: by_mask(pool, hold_out(pool, fraction, random_stream(seed, 4, index))),
        repeats=repeats,
    )


def leave_one_out(pool: Pool) -> Design:
    everything = pool.counts(np.ones(len(pool.rows), bool))

    def partition(index: int) -> Partition:
        test = (
            pool.rows[index : index + 1] if pool.groups is None else pool.rows[pool.groups == index]
        )
        counts = everything.copy()
        counts[test] = 0
        return Partition(counts, test)

    return Design(LeaveOneOut(scheme="leave_one_out"), partition, folds=pool.units)


def forward(pool: Pool, folds: int, gap: int) -> Design:
    """scikit-learn's `TimeSeriesSplit`, over distinct times, so that equal times stay together."""
    assert pool.times is not None
    periods = int(pool.times.max()) + 1
    length = periods // (folds + 1)
    first = periods - folds * length
    if length == 0 or first <= gap:
        raise Invalid(
            "/resampling",
            f"{periods:,} distinct times are too few for {folds} forward folds with a gap of "
            f"{gap}. Lower `folds` or `gap`.",
        )

    def partition(index: int) -> Partition:
        start = first + index * length
        return _period(pool, start, start + length, gap)

    if pool.groups is not None:
        for index in range(folds):
            partition(index)  # refuses now what would fail later
    return Design(Forward(scheme="forward", folds=folds, gap=gap), partition, folds)


def _period(pool: Pool, start: int, stop: int, gap: int) -> Partition:
    assert pool.times is not None
    test = (pool.times >= start) & (pool.times < stop)
    train = pool.times < start - gap
    if not test.any():
        raise Invalid("/time", "All the rows have the same time, so none comes after the others.")
    if pool.groups is not None:
        train &= ~np.isin(pool.groups, pool.groups[test])
    if not train.any():
        raise Invalid(
            "/group",
            "Every earlier row belongs to a group that is also tested, so no split can be both "
            "forward in time and whole by group. Keep `time` to judge later rows of known groups, "
            "or `group` to judge new groups.",
        )
    return by_mask(pool, test, train)
