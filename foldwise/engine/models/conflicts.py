"""Parameters that are each valid, but that together would fail every fit."""

from collections.abc import Iterator
from math import inf
from typing import Any

from sklearn.linear_model._logistic import _check_solver
from sklearn.svm._base import _get_liblinear_solver_type

from foldwise.contracts.problems import Invalid
from foldwise.engine.models.building import Built
from foldwise.engine.models.nesting import name_of, walk


def check_conflicts(built: Built) -> None:
    for part in walk(built.estimator):
        for parameters, detail in _conflicts(part):
            origins = [built.origin(part, parameter) for parameter in parameters]
            given = [origin for origin in origins if origin != built.origin(part)]
            raise Invalid((given or origins)[0], f"{name_of(part)}: {detail}")
        if getattr(part, "voting", None) == "soft":
            _check_soft_voters(built, part)


def check_many_classes(built: Built, classes: int) -> None:
    final = built.final
    if classes > 2 and getattr(final, "solver", None) == "liblinear":
        detail = f"The solver 'liblinear' cannot fit {classes} classes at once."
        fix = "Choose another, or put the estimator within OneVsRestClassifier."
        raise Invalid(built.origin(final, "solver"), f"{detail} {fix}")


def _conflicts(part: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    name = name_of(part)
    try:
        if name == "LogisticRegression":
            _check_solver(part.solver, _penalty(part), part.dual)
        if name == "LinearSVC" and part.multi_class == "ovr":
            dual = part.penalty == "l2" if part.dual == "auto" else part.dual
            _get_liblinear_solver_type("ovr", part.penalty, part.loss, dual)
    except ValueError as error:
        fix = " The solver 'saga' takes every penalty." if "penalt" in str(error) else ""
        yield ("solver", "penalty", "l1_ratio", "dual"), f"{error}{fix * (name != 'LinearSVC')}"
    if name.startswith(("RandomForest", "ExtraTrees")) and not part.bootstrap:
        for parameter in ("max_samples", "oob_score"):
            if getattr(part, parameter):
                yield (parameter,), f"{parameter} needs bootstrap to be true. Set that too."
    if name == "PolynomialFeatures" and isinstance(degree := part.degree, list):
        whole = len(degree) == 2 and all(type(each) is int for each in degree)
        if not (whole and 0 <= degree[0] <= degree[1]):
            yield ("degree",), "degree is a whole number, or two of them: the least and the most."


def _penalty(logistic: Any) -> str | None:
    if logistic.penalty != "deprecated":
        return logistic.penalty  # type: ignore[no-any-return]
    named = {0: "l2", 1: "l1"}.get(logistic.l1_ratio or 0, "elasticnet")
    return None if inf == logistic.C else named


def _check_soft_voters(built: Built, ensemble: Any) -> None:
    for _, member in ensemble.estimators:
        if member != "drop" and not hasattr(member, "predict_proba"):
            detail = f"Soft voting needs probabilities, and {name_of(member)} gives none."
            raise Invalid(built.origin(member), f"{detail} Put it within CalibratedClassifierCV.")
