"""Predictions that were made elsewhere, read from the table's columns and checked."""

import numpy as np

from foldwise.contracts.models import LoggedModel, Run
from foldwise.contracts.problems import Invalid, pointer_to, suggest
from foldwise.contracts.requests import BaseRequest
from foldwise.engine.arrays import Array, Floats, Ints, Mask
from foldwise.engine.columns import categories, label_index, numbers
from foldwise.engine.outcomes import Outputs, Prediction, Target, at_threshold
from foldwise.engine.study import Study

FLOAT_ERROR = 1e-6
ROUNDING_PER_CLASS = 0.005
"""A probability that was logged to two decimals is off by at most this."""
MOST_ROUNDING = 0.1


def outputs_of(run: Run) -> Outputs:
    if run.probabilities:
        return Outputs.VALUES | Outputs.SCORES | Outputs.PROBABILITIES
    outputs = Outputs.VALUES if run.prediction else Outputs(0)
    if isinstance(run, LoggedModel) and run.score:
        outputs |= Outputs.SCORES if run.threshold is None else Outputs.SCORES | Outputs.VALUES
    return outputs


def read_prediction(study: Study[BaseRequest], run: Run, pointer: str) -> Prediction:
    """On the data's rows. Labels come from the threshold, the column, or else the probabilities."""
    target = study.data.target
    score, threshold = (run.score, run.threshold) if isinstance(run, LoggedModel) else (None, None)
    _check_fields(target, run, score, pointer)
    prediction = Prediction(
        _values(study, run.prediction, f"{pointer}/prediction") if run.prediction else None,
        _probabilities(study, run.probabilities, pointer) if run.probabilities else None,
        _numbers(study, score, f"{pointer}/score") if score else None,
    )
    if threshold is not None:
        return at_threshold(prediction, target, threshold)
    if prediction.values is not None or prediction.probabilities is None:
        return prediction
    if target.positive is not None:
        return at_threshold(prediction, target, 0.5)
    return Prediction(
        prediction.probabilities.argmax(axis=1).astype(np.int32), prediction.probabilities
    )


def _check_fields(target: Target, run: Run, score: str | None, pointer: str) -> None:
    if not outputs_of(run):
        also = ", `score`" if isinstance(run, LoggedModel) else ""
        raise Invalid(pointer, f"No column is named. Give `prediction`{also} or `probabilities`.")
    if not target.classes and (run.probabilities or score):
        field = "probabilities" if run.probabilities else "score"
        raise Invalid(
            f"{pointer}/{field}",
            f"`{field}` is for classes, and the task is regression. "
            "Give `prediction`, or set `task` to classification.",
        )
    if score and target.positive is None:
        raise Invalid(
            f"{pointer}/score",
            f"One score, {score!r}, can rank two classes, and there are {len(target.classes)}. "
            "Give `probabilities`, with a column for each class.",
        )


def _values(study: Study[BaseRequest], name: str, pointer: str) -> Array:
    classes = study.data.target.classes
    if not classes:
        return _numbers(study, name, pointer)
    found = categories(study.table, study.table.column(name, pointer))
    codes = found.codes[study.data.positions]
    indices = np.zeros(len(found.names), np.int32)
    for code in np.flatnonzero(np.bincount(codes)):
        indices[code] = _class_of(classes, found.names[code], f"Column {name!r}", pointer)
    return indices[codes]


def _class_of(classes: tuple[str, ...], label: str, holder: str, pointer: str) -> int:
    index = label_index(classes, label)
    if index is None:
        raise Invalid(
            pointer,
            f"{holder} has the label {label!r}, which is not a class. {suggest(label, classes)}",
        )
    return index


def _probabilities(study: Study[BaseRequest], columns: dict[str, str], pointer: str) -> Floats:
    classes = study.data.target.classes
    given: dict[int, Floats] = {}
    for label, name in columns.items():
        where = pointer + pointer_to(["probabilities", label])
        index = _class_of(classes, label, "`probabilities`", where)
        if index in given:
            raise Invalid(where, f"Class {classes[index]!r} is listed twice. Give it one column.")
        given[index] = _chances(study, name, where)
    if len(classes) == 2 and len(given) == 1:
        [(index, chances)] = given.items()
        given[1 - index] = 1 - chances
    if missing := [label for index, label in enumerate(classes) if index not in given]:
        raise Invalid(
            f"{pointer}/probabilities",
            f"There is no column for {len(missing)} of the {len(classes)} classes, such as "
            f"{missing[0]!r}. Give one for each class.",
        )
    _check_sums(study, np.asarray(sum(given.values())), f"{pointer}/probabilities")
    return np.column_stack([given[index] for index in range(len(classes))])


def _chances(study: Study[BaseRequest], name: str, pointer: str) -> Floats:
    chances = _numbers(study, name, pointer)
    if (outside := np.abs(chances - 0.5) > 0.5 + FLOAT_ERROR).any():
        raise Invalid(
            pointer,
            f"Column {name!r} is outside 0 to 1 {_where(study.data.positions, outside)}, which "
            f"holds {chances[outside][0]:g}. Give probabilities, or name the column as `score`.",
        )
    return np.clip(chances, 0, 1)


def _check_sums(study: Study[BaseRequest], sums: Floats, pointer: str) -> None:
    rounding = min(ROUNDING_PER_CLASS * len(study.data.target.classes), MOST_ROUNDING)
    if (off := np.abs(sums - 1) > rounding + FLOAT_ERROR).any():
        raise Invalid(
            pointer,
            f"The probabilities do not sum to 1 {_where(study.data.positions, off)}, where they "
            f"make {sums[off][0]:g}. Name each class's own column, or divide them by their sum.",
        )


def _numbers(study: Study[BaseRequest], name: str, pointer: str) -> Floats:
    column = study.table.column(name, pointer)
    if column.type != "number":
        raise Invalid(pointer, f"Column {name!r} holds {column.type}. Name a column of numbers.")
    return numbers(study.table, column)[study.data.positions]


def _where(positions: Ints, faulty: Mask) -> str:
    first, count = f"row {positions[faulty][0]} (counting from 0)", np.count_nonzero(faulty)
    return f"in {first}" if count == 1 else f"in {count:,} rows, first in {first}"
