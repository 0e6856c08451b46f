"""A table's columns as arrays: numbers, categories and ranks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.contracts.base import Scalar
from foldwise.contracts.datasets import Column
from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.table import Table

MICROSECONDS_A_DAY = 86_400e6
TRUTH_VALUES: dict[str | float, float] = {"false": 0.0, "true": 1.0}


@dataclass(frozen=True, eq=False)
class Categories:
    codes: Ints
    """(rows,) int32 indices into `names`, and -1 for a gap."""
    names: tuple[str, ...]
    """As the user spelt them, in the order of their values."""


def numbers(table: Table, column: Column) -> Floats:
    """A number or datetime column as float64, with NaN for gaps. Dates become days since 1970."""
    values = table.read(column.name)
    if column.type == "datetime":
        ticks = values.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        return np.asarray(ticks.to_numpy(), dtype=np.float64) / MICROSECONDS_A_DAY
    return np.asarray(values.to_numpy(), dtype=np.float64)


def categories(table: Table, column: Column) -> Categories:
    codes, distinct = encode([table.read(column.name)])
    return Categories(codes, spell(distinct, [column]))


def encode(parts: Sequence[pa.ChunkedArray]) -> tuple[Ints, pa.Array]:
    """The parts, end to end, as indices into their sorted distinct values. A gap is -1."""
    tables = [pa.table({"values": part}) for part in parts]
    values = pa.concat_tables(tables, promote_options="permissive")["values"]
    if pa.types.is_floating(values.type):
        values = pc.add(values, 0.0)  # Arrow tells -0.0 from 0.0
    distinct = pc.unique(values).drop_null().sort()
    return pc.index_in(values, distinct).fill_null(-1).to_numpy(), distinct


def spell(distinct: pa.Array, columns: Sequence[Column]) -> tuple[str, ...]:
    written = {value: text for column in columns for text, value in column.spellings.items()}
    return tuple(written.get(value) or text_of(value) for value in distinct.to_pylist())


def text_of(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).removesuffix(" 00:00:00")


def label_key(label: Scalar) -> str | float:
    """What spellings of one label share: 1, 1.0 and "+1"; true and "TRUE"."""
    text = text_of(label).strip().casefold()
    try:
        number = float(text)
    except ValueError:
        return text
    return number if np.isfinite(number) else text


def label_index(names: Sequence[str], label: Scalar) -> int | None:
    """Where a label stands among the names: as spelt, or else in its only other spelling.

    True and false are 1 and 0, as logs often hold the target one way and predictions the other.
    """
    if text_of(label) in names:
        return names.index(text_of(label))
    wanted, *keys = (TRUTH_VALUES.get(key, key) for key in map(label_key, [label, *names]))
    matches = [index for index, key in enumerate(keys) if key == wanted]
    return matches[0] if len(matches) == 1 else None


def dense_codes(codes: Ints) -> Ints:
    """Codes from 0 up, renumbered in their order without holes."""
    if codes.max(initial=0) > 16 * len(codes):  # too sparse for counting to beat sorting
        return np.unique(codes, return_inverse=True)[1].astype(np.int32)
    return (np.cumsum(np.bincount(codes) > 0, dtype=np.int32) - 1)[codes]
