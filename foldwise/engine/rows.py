"""Results for each row, as the Arrow batches that callers download."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.engine.arrays import Array
from foldwise.engine.fits import Candidate
from foldwise.engine.outcomes import Prediction, Target
from foldwise.engine.study import Study

Piece = tuple[Candidate, dict[str, Array]]
# Columns whose whole numbers are indices into the classes.
LABEL_COLUMNS = ("target", "prediction", "main_prediction")


def prediction_columns(target: Target, prediction: Prediction) -> dict[str, Array]:
    columns = {} if prediction.values is None else {"prediction": prediction.values}
    if prediction.probabilities is not None:
        names = [f"probability_{label}" for label in target.classes]
        return columns | dict(zip(names, prediction.probabilities.T, strict=True))
    if prediction.scores is not None:
        binary = prediction.scores.ndim == 1
        names = ["score"] if binary else [f"score_{label}" for label in target.classes]
        return columns | dict(zip(names, np.atleast_2d(prediction.scores.T), strict=True))
    return columns


def to_batches(study: Study[Any], pieces: Iterator[Piece]) -> Iterator[pa.RecordBatch]:
    """All with one schema. A column that a piece lacks is null in it."""
    names = _indexed(candidate.name for candidate in study.candidates)
    points = _indexed(json.dumps(each.params) for each in study.candidates if each.params)
    positions = study.data.positions.astype(np.int32)
    tables = []
    for candidate, columns in pieces:
        rows = columns["row"]
        batch = {
            "row": pa.array(positions.take(rows)),
            "model": _repeated(names, candidate.name, len(rows)),
        }
        if len(points):
            point = json.dumps(candidate.params) if candidate.params else None
            batch["params"] = _repeated(points, point, len(rows))
        for name, values in columns.items():
            if name != "row":
                batch[name] = _column(name, values, study.data.target)
        tables.append(pa.table(batch))
    if tables:
        yield from pa.concat_tables(tables, promote_options="permissive").to_batches()


def _indexed(texts: Iterable[str]) -> pa.Array:
    return pa.array(list(dict.fromkeys(texts)), pa.string())


def _repeated(choices: pa.Array, value: str | None, length: int) -> pa.Array:
    if value is None:
        return pa.DictionaryArray.from_arrays(pa.nulls(length, pa.int16()), choices)
    indices = np.full(length, choices.index(value).as_py(), np.int16)
    return pa.DictionaryArray.from_arrays(indices, choices, safe=False)


def _column(name: str, values: Array, target: Target) -> pa.Array:
    if values.dtype.kind in "OU":
        return pa.array(values)
    if target.classes and name in LABEL_COLUMNS and values.dtype.kind in "iu":
        codes = pa.array(values.astype(np.int16), mask=values < 0)
        return pa.DictionaryArray.from_arrays(codes, list(target.classes))
    # Arrow's own search for NaN is several times slower than numpy's.
    gaps = values.dtype.kind == "f" and bool(np.isnan(values).any())
    return pa.array(np.ascontiguousarray(values), from_pandas=gaps)
