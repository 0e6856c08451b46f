"""One module or package for each kind of job. Each turns a study into a plan."""

from collections.abc import Callable, Mapping
from typing import Any

from foldwise.engine.kinds import (
    bootstrap,
    cross_validation,
    decomposition,
    learning_curve,
    permutation_test,
    predictions,
    selection,
)
from foldwise.engine.study import Plan, Study

PLANNERS: Mapping[str, Callable[[Study[Any]], Plan]] = {
    "decomposition": decomposition.plan,
    "cross_validation": cross_validation.plan,
    "bootstrap": bootstrap.plan,
    "predictions": predictions.plan,
    "learning_curve": learning_curve.plan,
    "selection": selection.plan,
    "permutation_test": permutation_test.plan,
}
