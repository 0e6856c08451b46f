"""64-bit hashes of many rows at once. They are the same in every process."""

import zlib
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foldwise.engine.arrays import Floats

Hashes = NDArray[np.uint64]


def mixed(bits: Hashes) -> Hashes:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def of_numbers(values: Floats) -> Hashes:
    """Equal for 0.0 and -0.0, and for every NaN."""
    plain = values + 0.0
    plain[np.isnan(plain)] = np.nan
    return mixed(plain.view(np.uint64))


def of_rows(values: Floats) -> Hashes:
    """(rows,) from (rows, columns)."""
    factors = mixed(np.arange(values.shape[1], dtype=np.uint64)) | np.uint64(1)
    return of_numbers(values) @ factors


def of_text(values: pa.ChunkedArray) -> Hashes:
    """By CRC-32, which is enough to tell one set of ids from another."""
    cells = values.cast(pa.large_string()).fill_null("").cast(pa.large_binary())
    pieces = (cells[start : start + 2**16].to_pylist() for start in range(0, len(cells), 2**16))
    return mixed(np.fromiter(map(zlib.crc32, chain.from_iterable(pieces)), np.uint64, len(cells)))
