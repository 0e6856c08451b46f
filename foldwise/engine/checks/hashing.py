"""64-bit hashes of many rows at once. They are the same in every process."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foldwise.engine.arrays import Floats

Hashes = NDArray[np.uint64]
LOW_BYTES = np.array([256**count - 1 for count in range(9)], dtype=np.uint64)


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
    """From the length and the first and last eight bytes, which is enough to tell ids apart."""
    text = values.cast(pa.large_string()).fill_null("").combine_chunks()
    _, offset_buffer, content = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[text.offset : text.offset + len(text) + 1]
    padded = np.concatenate([np.frombuffer(content or b"", np.uint8), np.zeros(8, np.uint8)])
    words: Hashes = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    starts, lengths = offsets[:-1], np.diff(offsets)
    wanted = LOW_BYTES[np.minimum(lengths, 8)]
    first, last = words[starts] & wanted, words[starts + np.maximum(lengths - 8, 0)] & wanted
    return mixed(mixed(first + lengths.astype(np.uint64)) ^ last)
