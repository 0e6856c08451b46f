"""Splits that an estimator makes within its training set must keep groups, time and copies apart.

A leak there does not reach the held-out rows. It spoils the model: a penalty tuned on copies of
the training rows is too weak, so the report would describe a model that no user would get.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from foldwise.contracts.findings import Finding, warning
from foldwise.engine.arrays import Array, Ints
from foldwise.engine.data import Data
from foldwise.engine.models.nesting import children, name_of

Folds = list[tuple[Ints, Ints]]

_DEFAULT_FOLDS = 5
_HISTOGRAM_STOPS_EARLY_ABOVE = 10_000
# These give the estimators within them only some of the rows, so row numbers mean nothing there.
_SUBSAMPLING = ("AdaBoostRegressor", "Bagging", "OneVsOne", "RANSAC")


def protect(steps: Sequence[Any], data: Data, rows: Ints, labels: Array) -> list[Finding]:
    """Give proper folds to each estimator that takes them, and report those that do not.

    `rows` are the training rows in order, repeated by their counts, and `labels` their targets.
    """
    parts = [pair for step in steps for pair in _splitting_parts(step, len(rows), whole=True)]
    if not parts or not (hazard := _hazard(data, rows)):
        return []
    findings = []
    for part, sees_all_rows in parts:
        if sees_all_rows and hasattr(part, "cv"):
            if name_of(part) == "RidgeCV" and part.cv is None:
                # Given folds, it would otherwise change from squared error to each fold's R².
                part.scoring = part.scoring or "neg_mean_squared_error"
            forward = data.times is not None and not _predicts_every_row(part)
            part.cv = _folds(part.cv or _DEFAULT_FOLDS, data, rows, labels, forward)
            if forward or data.times is None:
                continue
        findings.append(_leak(part, hazard))
    return findings


def _hazard(data: Data, rows: Ints) -> str | None:
    if data.times is not None:
        return "the order in time"
    if data.groups is not None:
        return "the groups"
    return "the copies in a bootstrap sample" if (rows[1:] == rows[:-1]).any() else None


def _splitting_parts(part: Any, rows: int, whole: bool) -> Iterator[tuple[Any, bool]]:
    """Estimators that hold rows back, each with whether it is given the whole training set."""
    if hasattr(part, "cv") or _holds_rows_back(part, rows):
        yield part, whole
    divides = hasattr(part, "cv") or name_of(part).startswith(_SUBSAMPLING)
    for child in children(part):
        undivided = not divides or child is getattr(part, "final_estimator", None)
        yield from _splitting_parts(child, rows, whole and undivided)


def _holds_rows_back(part: Any, rows: int) -> bool:
    if name_of(part).startswith("GradientBoosting"):
        return part.n_iter_no_change is not None
    stops = getattr(part, "early_stopping", False)
    stops = rows > _HISTOGRAM_STOPS_EARLY_ABOVE if stops == "auto" else stops
    validates = stops and getattr(part, "validation_fraction", None) is not None
    return bool(validates) or getattr(part, "probability", False) is True


def _predicts_every_row(part: Any) -> bool:
    """Forward folds never test the earliest rows, so these cannot use them."""
    name = name_of(part)
    return name.startswith(("Stacking", "TargetEncoder")) or getattr(part, "ensemble", 1) is False


def _folds(folds: int, data: Data, rows: Ints, labels: Array, forward: bool) -> Folds:
    if data.times is not None:
        return _folds_in_time(folds, data, rows, forward)
    together = rows if data.groups is None else data.groups[rows]
    _, first, units, sizes = np.unique_all(together)
    # Dealing in order of class and size balances both. StratifiedGroupKFold does a little better,
    # but takes seconds over the thousands of units in a bootstrap sample.
    order = np.lexsort((sizes, labels[first]) if data.target.classes else (sizes,))
    dealt = (order.argsort() % folds)[units]
    return [(np.flatnonzero(dealt != k), np.flatnonzero(dealt == k)) for k in np.unique(dealt)]


def _folds_in_time(folds: int, data: Data, rows: Ints, forward: bool) -> Folds:
    assert data.times is not None
    times, ranks = np.unique(data.times[rows], return_inverse=True)
    if forward:
        spans = [test for _, test in TimeSeriesSplit(min(folds, len(times) - 1)).split(times)]
    else:
        spans = np.array_split(np.arange(len(times)), min(folds, len(times)))
    made: Folds = []
    for span in spans:
        test = (ranks >= span[0]) & (ranks <= span[-1])
        train = ranks < span[0] if forward else ~test
        if data.groups is not None:
            apart = train & ~np.isin(data.groups[rows], data.groups[rows][test])
            # Where every group runs through the whole period, time is all that can be kept apart.
            train = apart if apart.any() else train
        made.append((np.flatnonzero(train), np.flatnonzero(test)))
    return made


def _leak(part: Any, hazard: str) -> Finding:
    if hasattr(part, "cv"):
        fix = "Tune with a `grid` in a selection job, or use an estimator without inner folds."
    elif getattr(part, "probability", False) is True:
        fix = "Wrap it in CalibratedClassifierCV, which is given proper folds."
    else:
        fix = "Turn early stopping off, and try numbers of iterations in a `grid`."
    return warning(
        "inner_split_leak",
        f"{name_of(part)} holds back some of its own training rows without regard to {hazard}, "
        f"so it may overfit. The scores are still from rows that it never saw. {fix}",
    )
