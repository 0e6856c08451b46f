"""How the training sets of a decomposition are drawn, and which rows they are tested on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from foldwise.contracts.findings import Finding, info, warning
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import DecompositionRequest
from foldwise.contracts.resampling import Bootstrap, Disjoint
from foldwise.engine.arrays import Ints, random_stream
from foldwise.engine.data import Data
from foldwise.engine.fits import Split
from foldwise.engine.splitting.choosing import given_test_rows
from foldwise.engine.splitting.pool import (
    Pool,
    bootstrap_sampler,
    deal,
    held_out_units,
    hold_out,
    pool_of,
    shuffled_ranks,
)

FOLDS = 5
MOST_BLOCKS = 25
TEST_FRACTION = 0.2

BOOTSTRAP_CAVEAT = warning(
    "variance_understated",
    "Bootstrap samples share most of their rows, so part of the variance is counted as bias, most "
    "of all for flexible models. Disjoint training sets do not have this fault.",
)


@dataclass(frozen=True)
class Size:
    rows: int | None
    """In one training set; the mean, if groups differ in size. None if it is not known."""
    blocks: int = 1
    """How many training sets of a round share no row."""
    share: float = 1.0
    """Of the table, in one training set."""


@dataclass(frozen=True, eq=False)
class Retraining:
    """A round is some fits that predict the same rows. Rounds take the sizes in turn."""

    kind: Literal["folds", "test_dataset", "bootstrap", "runs"]
    test_rows: Ints
    """The rows that some round predicts. Every round predicts them all, except with `folds`."""
    scheme: Disjoint | Bootstrap | None = None
    sizes: tuple[Size, ...] = (Size(None),)
    rounds: int = 0
    fits: int = 0
    splits: Callable[[int], list[Split]] = lambda index: []
    overlap: float = 0.0
    """The share of the variance between rounds that more rounds would not average away."""
    findings: tuple[Finding, ...] = ()

    @property
    def disjoint(self) -> bool:
        return isinstance(self.scheme, Disjoint)


def retraining_for(request: DecompositionRequest, data: Data) -> Retraining:
    scheme = request.resampling or Disjoint(scheme="disjoint")
    if request.train_sizes and (isinstance(scheme, Bootstrap) or scheme.train_size):
        raise Invalid(
            "/train_sizes",
            "`resampling` already fixes the training size. Give `train_sizes` alone, or with a "
            "`disjoint` scheme that has no `train_size`.",
        )
    pool = pool_of(data)
    if pool.units < 3:
        raise Invalid(
            "/dataset" if pool.groups is None else "/group",
            f"A decomposition needs at least 3 {pool.unit_name}, and received {pool.units}.",
        )
    given = given_test_rows(data).partition(0).test if data.appended else None
    if isinstance(scheme, Bootstrap):
        return _bootstrap(scheme, pool, given, request.seed)
    return _disjoint(scheme, request, data, pool, given)


def _disjoint(
    scheme: Disjoint, request: DecompositionRequest, data: Data, pool: Pool, given: Ints | None
) -> Retraining:
    seed, folds = request.seed, min(FOLDS, pool.units)
    available = pool.units - (held_out_units(pool.units, 1 / folds) if given is None else 0)
    block_units = _block_units(scheme, request, pool, available)
    sizes = tuple(
        Size(
            round(units * len(pool.rows) / pool.units),
            min(available // units, MOST_BLOCKS),
            units / pool.units,
        )
        for units in block_units
    )
    # Class shares differ between real training sets, and that is part of the variance.
    plain = pool.unstratified()

    @lru_cache(maxsize=1)
    def dealt(repeat: int) -> Ints:
        return deal(plain, folds, random_stream(seed, 10, repeat))

    def splits(index: int) -> list[Split]:
        number, size = divmod(index, len(sizes))
        training, test = plain, given
        if test is None:
            in_fold = dealt(number // folds) == number % folds
            training, test = training.take(~in_fold), pool.rows[in_fold]
        block_of = shuffled_ranks(training, random_stream(seed, 11, number)) // block_units[size]
        return [
            Split(training.counts(block_of == block), test, (seed, number, block))
            for block in range(sizes[size].blocks)
        ]

    shuffles = scheme.repeats * folds
    return Retraining(
        "folds" if given is None else "test_dataset",
        pool.rows if given is None else given,
        scheme,
        sizes,
        rounds=shuffles * len(sizes),
        fits=shuffles * sum(size.blocks for size in sizes),
        splits=splits,
        # Without folds every round uses the whole table, so none of its luck averages away.
        overlap=1 / (folds - 1) if given is None else 1,
        findings=_rare_class_findings(data, pool, block_units[0]),
    )


def _block_units(
    scheme: Disjoint, request: DecompositionRequest, pool: Pool, available: int
) -> list[int]:
    """Rows, or groups, in a training set of each size, in rising order."""
    asked = {f"/train_sizes/{index}": rows for index, rows in enumerate(request.train_sizes or [])}
    if scheme.train_size:
        asked["/resampling/train_size"] = scheme.train_size
    most, unit_rows = available // 2, len(pool.rows) / pool.units
    units = set()
    for pointer, rows in asked.items():
        units.add(wanted := max(1, round(rows / unit_rows)))
        if wanted > most:
            raise Invalid(
                pointer,
                f"Two disjoint training sets of {rows:,} rows do not fit beside the test rows. "
                f"Ask for at most {round(most * unit_rows):,}.",
            )
    return sorted(units) or [most]


def _rare_class_findings(data: Data, pool: Pool, block_units: int) -> tuple[Finding, ...]:
    if pool.classes is None:
        return ()
    holders = _holders(pool.classes, pool.groups)
    rarest = int(np.where(holders > 0, holders, pool.units + 1).argmin())
    lacking = (1 - block_units / pool.units) ** holders[rarest]
    message = (
        f"The class {data.target.classes[rarest]!r} is in only {holders[rarest]:,} of the "
        f"{pool.unit_name}, so about {lacking:.0%} of the smallest training sets lack it, and give "
        "it probability 0. They were kept, since new training sets of that size would lack it too."
    )
    return (info("rare_class", message),) if lacking >= 0.01 else ()


def _holders(classes: Ints, groups: Ints | None) -> Ints:
    """(classes,) how many rows are of each, or how many groups have such a row."""
    if groups is None:
        return np.bincount(classes)
    count = int(classes.max()) + 1
    return np.bincount(np.unique(groups.astype(np.int64) * count + classes) % count)


def _by_first_row(pool: Pool) -> Pool:
    """With classes numbered as they first appear, so that their names do not decide a draw."""
    if pool.classes is None:
        return pool
    _, firsts, codes = np.unique(pool.classes, return_index=True, return_inverse=True)
    return replace(pool, classes=firsts.argsort().argsort()[codes])


def _bootstrap(scheme: Bootstrap, pool: Pool, given: Ints | None, seed: int) -> Retraining:
    """Samples come in pairs, whose terms show how much a finite number of them leaves to chance."""
    if given is not None and scheme.test_fraction is not None:
        raise Invalid(
            "/resampling/test_fraction",
            "The `test_dataset` holds the test rows. Leave `test_fraction` out.",
        )
    training, test = pool, given
    if test is None:
        scheme = scheme.model_copy(update={"test_fraction": scheme.test_fraction or TEST_FRACTION})
        held = hold_out(_by_first_row(pool), scheme.test_fraction or 0, random_stream(seed, 12))
        training, test = pool.take(~held), pool.rows[held]
    sample = bootstrap_sampler(training, seed, scheme.rounds, scheme.balanced)
    pairs = scheme.rounds // 2

    def splits(index: int) -> list[Split]:
        stop = scheme.rounds if index == pairs - 1 else 2 * index + 2
        return [Split(sample(number), test, (seed, number)) for number in range(2 * index, stop)]

    return Retraining(
        "bootstrap",
        test,
        scheme,
        (Size(len(training.rows)),),
        rounds=pairs,
        fits=scheme.rounds,
        splits=splits,
        overlap=1 / (FOLDS - 1),
        findings=(BOOTSTRAP_CAVEAT,),
    )
