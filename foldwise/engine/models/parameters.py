"""Which parameters a request may set, and the check of each value that it gives."""

import json
import math
import re
from collections.abc import Callable
from functools import cache
from inspect import Parameter, signature
from typing import Any

from sklearn import feature_selection
from sklearn.metrics import get_scorer_names
from sklearn.utils._param_validation import Interval, make_constraint

from foldwise.contracts.problems import Invalid, suggest
from foldwise.engine.models import boosters

_OUTSIDE = "it reaches outside the fit"
_CODE = "it takes a function, and a request cannot carry code"
_FITTED = "every estimator is fitted inside the training set"
_RESERVED = {
    **dict.fromkeys(("memory", "device", "verbose", "verbosity", "solver_options"), _OUTSIDE),
    **dict.fromkeys(("n_jobs", "nthread", "num_threads"), "the service spreads fits over cores"),
    **dict.fromkeys(("func", "inverse_func", "pooling_func", "kernel_params"), _CODE),
    **dict.fromkeys(("callbacks", "is_data_valid", "is_model_valid", "transform_input"), _CODE),
    "prefit": _FITTED,
}
SCORE_FUNCTIONS = (
    "chi2",
    "f_classif",
    "f_regression",
    "mutual_info_classif",
    "mutual_info_regression",
    "r_regression",
)
_NOT_FINITE = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}
_IMPORTANCE = re.compile(r"auto|(named_steps\.[a-z][\w-]*\.)?(coef_|feature_importances_)")
_LISTS_OF_NAMES = ("categorical_features", "categories", "drop")
_DISTANCE_SETTINGS = {"p", "w", "V", "VI"}
_NUMBER_TYPES = ("float64", "float32", "int64", "int32", "int8", "uint8", "float", "int")

# Narrower than scikit-learn, which would take row numbers, attribute paths or format strings here.
_NARROWED: dict[str, tuple[Callable[[Any], bool], str]] = {
    "cv": (
        lambda value: value is None or (type(value) is int and value >= 2),
        "a number of folds, 2 or more",
    ),
    "dtype": (lambda value: value in _NUMBER_TYPES, "a number type such as 'float64'"),
    "fill_value": (lambda value: not isinstance(value, list | dict), "a number or text"),
    "importance_getter": (
        lambda value: isinstance(value, str) and bool(_IMPORTANCE.fullmatch(value)),
        "'auto', 'coef_' or 'feature_importances_', perhaps after 'named_steps.STEP.'",
    ),
    "metric_params": (
        lambda value: value is None or (type(value) is dict and set(value) <= _DISTANCE_SETTINGS),
        "an object with any of 'p', 'w', 'V' and 'VI'",
    ),
    "precompute": (lambda value: not isinstance(value, list), "true, false or 'auto'"),
    "verbose_feature_names_out": (lambda value: isinstance(value, bool), "true or false"),
}


@cache
def defaults(kind: Any) -> dict[str, Any]:
    """The parameters of a class that a request may set. Required ones have `Parameter.empty`."""
    if kind.__name__ in boosters.CONSTRAINTS:
        own = kind().get_params()
        return {name: own.get(name) for name in sorted(boosters.CONSTRAINTS[kind.__name__])}
    return {
        name: parameter.default
        for name, parameter in signature(kind.__init__).parameters.items()
        if name not in ("self", *_RESERVED)
        and parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    }


def check_not_reserved(name: str, pointer: str) -> None:
    if name in _RESERVED:
        raise Invalid(pointer, f"{name!r} is not yours to set: {_RESERVED[name]}. Leave it out.")


def check_name(kind: Any, name: str, pointer: str) -> None:
    check_not_reserved(name, pointer)
    if name not in defaults(kind):
        hint = suggest(name, defaults(kind))
        raise Invalid(pointer, f"{kind.__name__} has no parameter {name!r} that can be set. {hint}")


def checked_value(kind: Any, name: str, value: Any, pointer: str) -> Any:
    """The value as the estimator wants it, where JSON has no way to say that."""
    if name == "score_func":
        _check_choice(value, SCORE_FUNCTIONS, "scoring function", pointer)
        return getattr(feature_selection, value)
    if name == "scoring" and isinstance(value, str) and value != "loss":
        _check_choice(value, get_scorer_names(), "scorer", pointer)
    if name in ("kernel", "metric") and value in ("precomputed", "pyfunc"):
        raise Invalid(pointer, f"{value!r} cannot be computed from features. Name another {name}.")
    if name in _NARROWED and not _NARROWED[name][0](value):
        raise _refusal(kind, name, value, _NARROWED[name][1], pointer)
    if kind.__name__ == "DummyClassifier" and name == "constant":
        return value  # A label, which is checked against the target's.
    constraints = _constraints(kind, name)
    for reading in _readings(value):
        if not constraints or any(_satisfies(name, reading, each) for each in constraints):
            return reading
    raise _refusal(kind, name, value, _describe(constraints, value), pointer)


def as_json(default: Any) -> Any:
    """A default, as a request would spell it."""
    if default is Parameter.empty:
        return None
    if isinstance(default, float) and not math.isfinite(default):
        return str(default)
    if isinstance(default, tuple | list):
        return [as_json(item) for item in default]
    if default is None or isinstance(default, str | int | float | dict):
        return default
    return getattr(default, "__name__", None)


def shown(value: Any) -> str:
    text = json.dumps(value, default=lambda part: type(part).__name__, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _satisfies(name: str, value: Any, constraint: Any) -> bool:
    """Stricter than scikit-learn, to which true is a number and anything with a length an array."""
    if str(constraint) == "an array-like" or isinstance(value, tuple):
        filled = name in _LISTS_OF_NAMES or _holds_numbers(value)
        return isinstance(value, list | tuple) and filled and constraint.is_satisfied_by(value)
    if isinstance(value, bool) and isinstance(constraint, Interval):
        return False
    return bool(constraint.is_satisfied_by(value))


def _holds_numbers(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_holds_numbers, value))
    return isinstance(value, int | float)


def _readings(value: Any) -> list[Any]:
    if isinstance(value, str) and value in _NOT_FINITE:
        return [_NOT_FINITE[value], value]
    return [value, tuple(value)] if isinstance(value, list) else [value]


@cache
def _constraints(kind: Any, name: str) -> list[Any]:
    declared = boosters.CONSTRAINTS.get(kind.__name__) or getattr(
        kind, "_parameter_constraints", {}
    )
    allowed = declared.get(name, [])
    return [] if allowed == "no_validation" else [make_constraint(each) for each in allowed]


def _describe(constraints: list[Any], value: Any) -> str:
    options = sorted(
        option
        for each in constraints
        for option in getattr(each, "options", ())
        if isinstance(option, str) and option not in ("deprecated", "precomputed", "pyfunc", "warn")
    )
    described = [str(each) for each in constraints if not each.hidden and str(each) != "a callable"]
    wanted = " or ".join(described).replace("None", "null").replace("an array-like", "a list")
    wanted = re.sub("an object implementing '\\w+'((, | and )'\\w+')*", "an estimator", wanted)
    if options and isinstance(value, str):
        return f"{wanted}. {suggest(value, options)}"
    return wanted


def _check_choice(value: Any, choices: Any, what: str, pointer: str) -> None:
    if value not in choices:
        raise Invalid(pointer, f"{shown(value)} is not a {what}. {suggest(str(value), choices)}")


def _refusal(kind: Any, name: str, value: Any, wanted: str, pointer: str) -> Invalid:
    ending = "" if wanted.endswith((".", "?")) else "."
    detail = f"{kind.__name__} received {name} = {shown(value)}, which must be {wanted}{ending}"
    return Invalid(pointer, detail)
