"""A request's own `data`, and the spelling of Python values as cells."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from foldwise.contracts.base import Scalar
from foldwise.contracts.datasets import ReadAs
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid
from foldwise.tables.numbers import shortest
from foldwise.tables.source import Batch, Source, check_shape, shown


def inline_source(data: Mapping[str, Sequence[Scalar | None]], limits: Limits) -> Source:
    lengths = {len(values): name for name, values in data.items()}
    if len(lengths) > 1:
        short, long = min(lengths), max(lengths)
        raise Invalid(
            "/data",
            f"Column {shown(lengths[short])} has {short} values and {shown(lengths[long])} has "
            f"{long}. Give each column one value for every row, with null for a gap.",
        )
    rows = max(lengths, default=0)
    check_shape(rows, len(data), limits, "/data")

    def batch() -> Batch:
        return Batch([_column(values) for values in data.values()], np.arange(1, rows + 1))

    return Source(list(data), lambda: iter([batch()]), ReadAs(format="inline"), unit="row")


def _column(values: Sequence[Scalar | None]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float}:
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(
                values, pa.int64() if kinds == {int} else pa.float64(), from_pandas=True
            )
    return pa.array(values if kinds == {str} else map(spelt, values), pa.string())


def spelt(value: object) -> str | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return None if math.isnan(value) else shortest(value)
    return None if value is None else str(value)
