"""Results for each row, as the Arrow batches that callers download."""

import json
from collections.abc import Iterator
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
    names = list(dict.fromkeys(candidate.name for candidate in study.candidates))
    points = [json.dumps(candidate.params) for candidate in study.candidates if candidate.params]
    points = list(dict.fromkeys(points))
    tables = []
    for candidate, columns in pieces:
        length = len(columns["row"])
        batch = {
            "row": pa.array(study.data.positions[columns["row"]], pa.int32()),
            "model": _repeated(names, candidate.name, length),
        }
        if points:
            point = json.dumps(candidate.params) if candidate.params else None
            batch["params"] = _repeated(points, point, length)
        for name, values in columns.items():
            if name != "row":
                batch[name] = _column(name, values, study.data.target)
        tables.append(pa.table(batch))
    if tables:
        yield from pa.concat_tables(tables, promote_options="permissive").to_batches()


def _repeated(choices: list[str], value: str | None, length: int) -> pa.Array:
    if value is None:
        return pa.DictionaryArray.from_arrays(pa.nulls(length, pa.int16()), choices)
    indices = np.full(length, choices.index(value), np.int16)
    return pa.DictionaryArray.from_arrays(indices, choices, safe=False)


def _column(name: str, values: Array, target: Target) -> pa.Array:
    if values.dtype.kind in "OU":
        return pa.array(values)
    if target.classes and name in LABEL_COLUMNS and values.dtype.kind in "iu":
        codes = pa.array(values.astype(np.int16), mask=values < 0)
        return pa.DictionaryArray.from_arrays(codes, list(target.classes))
    return pa.array(np.ascontiguousarray(values), from_pandas=True)
