"""A pool of rows, and random draws from it that keep groups whole and classes in proportion."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from foldwise.engine.arrays import Ints, Mask, random_stream
from foldwise.engine.columns import dense_codes
from foldwise.engine.data import Data
from foldwise.engine.fixed.draws import unit_counts


@dataclass(frozen=True, eq=False)
class Pool:
    """Rows to draw from. Its units are its groups or, without groups, its rows."""

    rows: Ints
    """Ascending indices into the data. The other arrays run parallel to this one."""
    data_rows: int
    classes: Ints | None = None
    groups: Ints | None = None
    """Codes from 0 without holes."""
    times: Ints | None = None

    def take(self, chosen: Ints | Mask) -> "Pool":
        """A smaller pool, by a mask over this one's rows or by ascending positions among them."""
        return Pool(
            self.rows[chosen],
            self.data_rows,
            None if self.classes is None else self.classes[chosen],
            None if self.groups is None else dense_codes(self.groups[chosen]),
            None if self.times is None else dense_codes(self.times[chosen]),
        )

    def unstratified(self) -> "Pool":
        return replace(self, classes=None)

    @cached_property
    def units(self) -> int:
        return len(self.rows) if self.groups is None else int(self.groups.max()) + 1

    @property
    def unit_name(self) -> str:
        return "rows" if self.groups is None else "groups"

    @cached_property
    def strata(self) -> Ints | None:
        """(units,) the class of each, from the rarest up. A group counts as the rarest in it.

        Equally rare classes go by first appearance, so that the labels' names change no split.
        """
        if self.classes is None:
            return None
        present, firsts, sizes = np.unique(self.classes, return_index=True, return_counts=True)
        rarity = np.zeros(present[-1] + 1, np.int16)
        rarity[present[np.lexsort((firsts, sizes))]] = np.arange(len(present))
        if self.groups is None:
            return rarity[self.classes]
        strata = np.full(self.units, len(present), np.int16)
        np.minimum.at(strata, self.groups, rarity[self.classes])
        return strata

    def spread(self, by_unit: Ints) -> Ints:
        """From a value for each unit to one for each row of the pool."""
        return by_unit if self.groups is None else by_unit[self.groups]

    def counts(self, by_row: Ints | Mask) -> Ints:
        """From a count for each row of the pool to the training counts of a split."""
        if len(self.rows) == self.data_rows:
            return by_row.astype(np.uint8)
        counts = np.zeros(self.data_rows, np.uint8)
        counts[self.rows] = by_row.astype(np.uint8, copy=False)
        return counts


def pool_of(data: Data) -> Pool:
    """The rows that may be trained on: all but those of a test dataset."""
    classes = data.target.values if data.target.classes else None
    everything = Pool(np.arange(data.rows), data.rows, classes, data.groups, data.times)
    return everything.take(np.arange(data.trainable)) if data.appended else everything


def shuffled_ranks(pool: Pool, rng: np.random.Generator) -> Ints:
    """(pool rows,) the place of each row's unit in a random order of the units.

    Classes are spread evenly along the order, so any stretch of it is a stratified sample.
    """
    order = rng.permutation(pool.units)
    if pool.strata is not None:
        order = order[np.argsort(pool.strata[order], kind="stable")]
        strata = pool.strata[order]
        sizes = np.bincount(strata)
        within = np.arange(pool.units) - (np.cumsum(sizes) - sizes)[strata]
        spread = (within + rng.random(len(sizes))[strata]) / sizes[strata]
        order = order[np.argsort(spread, kind="stable")]
    ranks = np.empty(pool.units, np.int64)
    ranks[order] = np.arange(pool.units)
    return pool.spread(ranks)


def deal(pool: Pool, parts: int, rng: np.random.Generator) -> Ints:
    """(pool rows,) the part that each row falls in. Parts differ by at most one unit."""
    return shuffled_ranks(pool, rng) * parts // pool.units


def hold_out(pool: Pool, fraction: float, rng: np.random.Generator) -> Mask:
    """(pool rows,) true for a random share of the units."""
    return shuffled_ranks(pool, rng) < held_out_units(pool.units, fraction)


def held_out_units(units: int, fraction: float) -> int:
    """Rounded up, as scikit-learn does, yet leaving something to train on."""
    return min(int(np.ceil(round(units * fraction, 9))), units - 1)


def bootstrap_sampler(
    pool: Pool, seed: int, rounds: int, balanced: bool = False
) -> Callable[[int], Ints]:
    """From a round's index to its training counts, over the rows of the data."""

    def ordinary(index: int) -> Ints:
        [[counts]] = unit_counts(pool.units, 1, random_stream(seed, 1, index))
        return np.asarray(counts)

    draw = _balanced_sampler(pool.units, seed, rounds) if balanced else ordinary
    return lambda index: pool.counts(pool.spread(draw(index)))


def _balanced_sampler(units: int, seed: int, rounds: int) -> Callable[[int], Ints]:
    """Shuffle `rounds` copies of each unit and cut them into rounds (Davison and others, 1986).

    The copies are shared out between halves of the rounds, then quarters and so on, so that any
    round can be drawn without the others, and the copies are never laid out.
    """

    @lru_cache(maxsize=2 * rounds.bit_length())
    def first_half(start: int, stop: int) -> tuple[Ints, Ints]:
        """The copies that these rounds hold, and those of them that their first half gets."""
        copies = share(start, stop)
        rng = random_stream(seed, 2, start, stop)
        return copies, rng.multivariate_hypergeometric(copies, units * ((stop - start) // 2))

    def share(first: int, last: int) -> Ints:
        start, stop = 0, rounds
        copies: Ints = np.full(units, rounds)
        while (start, stop) != (first, last):
            whole, half = first_half(start, stop)
            middle = start + (stop - start) // 2
            if first < middle:
                copies, stop = half, middle
            else:
                copies, start = whole - half, middle
        return copies

    return lambda index: share(index, index + 1)
