"""Bootstrap samples of test rows, as counts, in batches that fit the processor's cache."""

from collections.abc import Iterator

import numpy as np

from foldwise.engine.arrays import Array, Floats, Ints
from foldwise.engine.metrics.compiled import compiled

BATCH_WEIGHTS = 2**19
BLOCK_BITS = 12
BLOCK = 2**BLOCK_BITS
DRAWS_PER_WORD = 64 // BLOCK_BITS


def batch_sizes(resamples: int, width: int) -> list[int]:
    most = max(1, BATCH_WEIGHTS // width)
    return [min(most, resamples - done) for done in range(0, resamples, most)]


def unit_counts(units: int, resamples: int, rng: np.random.Generator) -> Iterator[Ints]:
    """(batch, units) uint8: how often each unit comes up in so many draws with replacement.

    The counts are exactly multinomial. The draws are first shared among blocks whose sizes are
    powers of two, so that a draw within a block is a few raw bits and stays in the nearest cache.
    """
    remainder = [2**bit for bit in range(BLOCK_BITS) if units >> bit & 1]
    sizes = np.array([BLOCK] * (units // BLOCK) + remainder[::-1])
    seeds = rng.integers(2**64, size=resamples, dtype=np.uint64)
    done = 0
    for batch in batch_sizes(resamples, units):
        draws = rng.multinomial(units, sizes / units, batch)
        counts = np.zeros((batch, units), np.uint8)
        _scatter(counts, sizes, draws, seeds[done : done + batch])
        done += batch
        yield counts


def cell_counts(sizes: Ints, resamples: int, rng: np.random.Generator) -> Iterator[Floats]:
    """(batch, cells): the same for rows that are alike within cells, at no cost for each row."""
    for batch in batch_sizes(resamples, len(sizes)):
        yield rng.multinomial(sizes.sum(), sizes / sizes.sum(), batch).astype(np.float64)


@compiled
def _scatter(counts: Array, sizes: Ints, draws: Ints, seeds: Ints) -> None:
    for resample in range(len(counts)):
        state, start = seeds[resample], 0
        for index in range(len(sizes)):
            block = counts[resample, start : start + sizes[index]]
            state = _scatter_block(block, draws[resample, index], state)
            start += sizes[index]


@compiled
def _scatter_block(block: Array, draws: int, state: np.uint64) -> np.uint64:
    mask = np.uint64(len(block) - 1)
    for _ in range(draws // DRAWS_PER_WORD):
        state, word = _split_mix(state)
        for draw in range(DRAWS_PER_WORD):
            block[(word >> np.uint64(draw * BLOCK_BITS)) & mask] += 1
    for _ in range(draws % DRAWS_PER_WORD):
        state, word = _split_mix(state)
        block[word & mask] += 1
    return state


@compiled
def _split_mix(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The next state and 64 random bits of SplitMix64 (Steele, Lea and Flood, 2014)."""
    state += np.uint64(0x9E3779B97F4A7C15)
    word = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, word ^ (word >> np.uint64(31))
