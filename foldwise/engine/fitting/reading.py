"""Read a prediction out of a fitted scikit-learn estimator."""

from typing import Any

import numpy as np

from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.fitting.predictions import scores_of, widen
from foldwise.engine.models.nesting import name_of
from foldwise.engine.outcomes import Outputs, Prediction, Target

# Their `predict` is the largest of `predict_proba`, and would double the work.
_LIKELIEST = (
    "BaggingClassifier",
    "DecisionTreeClassifier",
    "ExtraTreesClassifier",
    "KNeighborsClassifier",
    "LGBMClassifier",
    "MLPClassifier",
    "RandomForestClassifier",
    "XGBClassifier",
)
# With two classes, their `predict` is the sign of `decision_function`. They differ over a zero.
_SECOND_CLASS_IF = {
    "GradientBoostingClassifier": np.greater_equal,
    "HistGradientBoostingClassifier": np.greater,
    "SVC": np.greater_equal,
}


def read_numbers(estimator: Any, rows: Any, outputs: Outputs) -> Prediction:
    members = None
    if Outputs.MEMBERS in outputs:
        members = np.column_stack([each.predict(own) for each, own in _members(estimator, rows)])
    values = np.asarray(estimator.predict(rows), dtype=np.float64).reshape(-1)
    return Prediction(values=values, members=members)


def read_classes(
    estimator: Any, rows: Any, outputs: Outputs, seen: Ints, target: Target
) -> Prediction:
    """`seen` are the classes that it was trained on, which it knows as 0, 1, 2..."""
    classes = len(target.classes)
    decisions = probabilities = scores = members = None
    if wants_scores(estimator, outputs, classes):
        if hasattr(estimator, "decision_function_shape"):
            estimator.decision_function_shape = "ovr"
        decisions = np.asarray(estimator.decision_function(rows), dtype=np.float64)
        scores = scores_of(decisions, seen, target)
    if Outputs.PROBABILITIES in outputs or (Outputs.SCORES in outputs and scores is None):
        probabilities = widen(estimator.predict_proba(rows), seen, classes)
    if Outputs.MEMBERS in outputs:
        votes = [_votes(each, own, len(seen)) for each, own in _members(estimator, rows)]
        members = widen(np.stack(votes, axis=1), seen, classes)
    if probabilities is not None and name_of(estimator) in _LIKELIEST:
        values = probabilities.argmax(axis=1)
    elif decisions is not None and len(seen) == 2 and name_of(estimator) in _SECOND_CLASS_IF:
        values = seen[_SECOND_CLASS_IF[name_of(estimator)](decisions, 0).astype(np.intp)]
    else:
        values = seen[np.ravel(estimator.predict(rows)).astype(np.intp)]
    return Prediction(values.astype(np.int32), probabilities, scores, members)


def only_class(
    estimator: Any, rows: int, outputs: Outputs, label: int, target: Target
) -> Prediction:
    """What a training set of one class teaches, in the shape of the estimator's other fits."""
    classes = len(target.classes)
    certain = widen(np.ones((rows, 1)), np.array([label]), classes)
    probabilities = scores = members = None
    if wants_scores(estimator, outputs, classes):
        signed = 2 * certain - 1
        scores = signed if target.positive is None else signed[:, target.positive]
    if Outputs.PROBABILITIES in outputs or (Outputs.SCORES in outputs and scores is None):
        probabilities = certain
    if Outputs.MEMBERS in outputs:
        members = np.repeat(certain[:, None], estimator.n_estimators, axis=1)
    return Prediction(np.full(rows, label, dtype=np.int32), probabilities, scores, members)


def wants_scores(estimator: Any, outputs: Outputs, classes: int) -> bool:
    """As scikit-learn's scorers rank rows: by probabilities first if there are many classes."""
    if Outputs.SCORES not in outputs or not hasattr(estimator, "decision_function"):
        return False
    return classes == 2 or not hasattr(estimator, "predict_proba")


def _members(ensemble: Any, rows: Any) -> list[tuple[Any, Any]]:
    """Each member, with the columns that it was trained on."""
    if not hasattr(ensemble, "estimators_features_"):
        return [(member, rows) for member in ensemble.estimators_]
    pairs = zip(ensemble.estimators_, ensemble.estimators_features_, strict=True)
    return [(member, rows[:, columns]) for member, columns in pairs]


def _votes(member: Any, rows: Any, classes: int) -> Floats:
    if not hasattr(member, "predict_proba"):
        return np.eye(classes)[member.predict(rows)]  # type: ignore[no-any-return]
    return widen(member.predict_proba(rows), member.classes_.astype(np.intp), classes)
