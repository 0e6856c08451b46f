"""The fitter for any model: repeat rows by their counts, and call scikit-learn."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold

from foldwise.contracts.findings import Finding
from foldwise.engine.arrays import Array, Ints
from foldwise.engine.data import Data
from foldwise.engine.fits import Fit, Procedure, Split, Trainable
from foldwise.engine.fitting import inner_splits, notices, reading
from foldwise.engine.fitting.predictions import is_finite
from foldwise.engine.models.assembly import assemble
from foldwise.engine.models.building import Built
from foldwise.engine.models.encoding import as_frame
from foldwise.engine.models.nesting import name_of, walk
from foldwise.engine.outcomes import Outputs, Prediction

NAME = "sklearn"


def fit_predict(data: Data, candidate: Trainable, split: Split, outputs: Outputs) -> Fit:
    """Rows reach the model in table order, so a user can reproduce every number."""
    findings: list[Finding] = []
    # Parameters were checked at submission, and checking again costs as much as a small fit.
    with notices.catching() as caught, config_context(skip_parameter_validation=True):
        try:
            prediction = _predict(data, candidate, split, outputs & candidate.outputs, findings)
        except MemoryError:
            raise
        except Exception as error:
            return Fit(None, NAME, f"{type(error).__name__}: {notices.first_lines(error)}")
    findings += notices.findings_from(caught, candidate.name, candidate.procedure.steps)
    if not is_finite(prediction):
        return Fit(None, NAME, "The model predicted NaN or infinity.", tuple(findings))
    return Fit(prediction, NAME, None, tuple(findings))


def _predict(
    data: Data, candidate: Trainable, split: Split, outputs: Outputs, findings: list[Finding]
) -> Prediction:
    target, procedure = data.target, candidate.procedure
    train = np.repeat(np.arange(len(split.counts)), split.counts)
    labels = target.values[train if split.label_order is None else split.label_order[train]]
    if not target.classes:
        final, rows = _fit(data, procedure, train, labels, split, findings)
        return reading.read_numbers(final, rows, outputs)
    seen = np.flatnonzero(np.bincount(labels))
    if len(seen) == 1 and getattr(procedure.steps[-1], "strategy", None) != "constant":
        findings.append(notices.one_class(candidate.name))
        size = len(split.predict)
        return reading.only_class(procedure.steps[-1], size, outputs, int(seen[0]), target)
    if len(seen) < len(target.classes):
        # Boosters insist on classes numbered without holes.
        labels = np.searchsorted(seen, labels)
        procedure = assemble(Built(candidate.model, candidate.params), data, seen=seen.tolist())
    final, rows = _fit(data, procedure, train, labels, split, findings)
    return reading.read_classes(final, rows, outputs, seen, target)


def _fit(
    data: Data,
    procedure: Procedure,
    train: Ints,
    labels: Array,
    split: Split,
    findings: list[Finding],
) -> tuple[Any, Any]:
    """The fitted last estimator, and the rows to predict as its steps transform them."""

    def take(rows: Ints) -> Any:
        matrix = data.matrix.take(rows, axis=0)
        return as_frame(matrix, data.features) if procedure.reads_text else matrix

    steps = [clone(step) for step in procedure.steps]
    findings += inner_splits.protect(steps, data, train, labels)
    _seed(steps, split, classify=bool(data.target.classes))
    *transformers, final = steps
    rows = take(train)
    for step in transformers:
        rows = step.fit_transform(rows, labels)
    final.fit(rows, labels)
    rows = take(split.predict)
    for step in transformers:
        rows = step.transform(rows)
    return final, rows


def _seed(steps: Sequence[Any], split: Split, classify: bool) -> None:
    """The last estimator gets the split's seed, and each other part one of its own after that."""
    parts = [part for step in reversed(steps) for part in walk(step)]
    for offset, part in enumerate(parts):
        if getattr(part, "random_state", 0) is None:
            part.random_state = split.seed + offset
        elif name_of(part) == "TargetEncoder" and _shuffles_unseeded(part):
            folds = StratifiedKFold if classify else KFold
            part.cv = folds(part.cv, shuffle=True, random_state=split.seed + offset)
        elif getattr(getattr(part, "score_func", None), "__name__", "").startswith("mutual_info"):
            part.score_func = partial(part.score_func, random_state=split.seed + offset)


def _shuffles_unseeded(encoder: Any) -> bool:
    seedless = encoder.random_state == "deprecated" and encoder.shuffle is not False
    return seedless and isinstance(encoder.cv, int)
