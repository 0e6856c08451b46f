"""Turn what a classifier computes into a prediction over all the classes of the target."""

import numpy as np

from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.outcomes import Outputs, Prediction, Target

UNSEEN_SCORE = -1e30
"""The score of a class that was not in the training set: finite, and below any other."""


def from_probabilities(
    probabilities: Floats, outputs: Outputs, members: Floats | None = None
) -> Prediction:
    """For a classifier that predicts its likeliest class and has no decision function."""
    wanted = outputs & (Outputs.PROBABILITIES | Outputs.SCORES)
    return Prediction(
        values=probabilities.argmax(axis=1).astype(np.int32),
        probabilities=probabilities if wanted else None,
        members=members,
    )


def widen(columns: Floats, seen: Ints, classes: int, absent: float = 0.0) -> Floats:
    """(..., seen) to (..., classes)."""
    if len(seen) == classes:
        return np.asarray(columns, dtype=np.float64)
    widened = np.full((*columns.shape[:-1], classes), absent)
    widened[..., seen] = columns
    return widened


def scores_of(decisions: Floats, seen: Ints, target: Target) -> Floats:
    """From a decision function, which with two classes speaks for the second of them."""
    if len(target.classes) == 2:
        return decisions if target.positive == 1 else -decisions
    if decisions.ndim == 1:
        decisions = np.column_stack([-decisions, decisions])
    return widen(decisions, seen, len(target.classes), UNSEEN_SCORE)


def is_finite(prediction: Prediction) -> bool:
    parts = prediction.values, prediction.probabilities, prediction.scores, prediction.members
    return all(part is None or np.isfinite(part).all() for part in parts)
