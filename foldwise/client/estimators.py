"""scikit-learn objects as the declarative models of a request. Nothing is pickled."""

import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from pydantic import BaseModel

from foldwise.client.errors import NotDeclarable

LIBRARIES = {"sklearn", "xgboost", "lightgbm"}
# These change how a fit is run and never its result, and are the service's to set.
RUNNING_PARAMETERS = {"n_jobs", "memory", "verbose", "verbosity", "cache_size"}


class Estimator(Protocol):
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


ModelLike = str | Mapping[str, Any] | BaseModel | Estimator
Models = Sequence[ModelLike] | Mapping[str, ModelLike]
Grid = Mapping[str, Iterable[Any]]


def declare(
    estimator: Estimator,
    *,
    name: str | None = None,
    grid: Grid | None = None,
    threshold: float | None = None,
) -> dict[str, Any]:
    """The request's form of an estimator or pipeline: its settings, without any fitted state.

    `grid` is keyed as `GridSearchCV` would key it for this object.
    """
    where = name or type(estimator).__name__
    values = {key: _grid_values(each, f"{where}.grid.{key}") for key, each in (grid or {}).items()}
    model = _estimator(estimator, where)
    if model["estimator"] == "Pipeline" and all("__" in key for key in values):
        model, values = _unrolled(model["params"]["steps"], values)
    extras = {"name": name, "grid": values or None, "threshold": threshold}
    return model | {field: value for field, value in extras.items() if value is not None}


def declare_all(models: Models, bare_field: str) -> list[dict[str, Any]]:
    """Models given as a list, or as a dict by name. A bare string is the value of `bare_field`."""
    one_declared = isinstance(models, Mapping) and "estimator" in models
    if one_declared or isinstance(models, str) or hasattr(models, "get_params"):
        raise NotDeclarable("`models` is a list, or a dict by name. Write models=[model].")
    if isinstance(models, Mapping):
        return [_model(model, bare_field) | {"name": name} for name, model in models.items()]
    return [_model(model, bare_field) for model in models]


def step_names(estimators: Sequence[str]) -> list[str]:
    """The names that `make_pipeline` gives to steps of these classes."""
    names = [estimator.lower() for estimator in estimators]
    return [
        f"{name}-{names[: position + 1].count(name)}" if names.count(name) > 1 else name
        for position, name in enumerate(names)
    ]


def with_labels(model: dict[str, Any]) -> dict[str, Any]:
    """In a list of `probabilities`, each column is named for its class."""
    if isinstance(columns := model.get("probabilities"), list):
        return model | {"probabilities": {str(column): str(column) for column in columns}}
    return model


def _model(model: ModelLike, bare_field: str) -> dict[str, Any]:
    if isinstance(model, str):
        return {bare_field: model}
    if isinstance(model, BaseModel):
        return model.model_dump(exclude_unset=True)
    if isinstance(model, Mapping):
        return with_labels({field: _value(value, field) for field, value in model.items()})
    return declare(model)


def _grid_values(values: Any, where: str) -> Any:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise NotDeclarable(f"{where} is {values!r}. Give a list of the values to try.")
    return _value(list(values), where)


def _unrolled(
    steps: list[Any], grid: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """A pipeline as `steps` and a final estimator, with grid keys for the steps' new names."""
    active = {name: step for name, step in steps if isinstance(step, dict)}
    if not active:
        raise NotDeclarable("The pipeline has no estimator.")
    *transformers, final = active.values()
    names = step_names([step["estimator"] for step in active.values()])
    prefixes = dict(zip(active, [*(f"{name}__" for name in names[:-1]), ""], strict=True))
    renamed = {}
    for key, values in grid.items():
        step, _, parameter = key.partition("__")
        if step not in prefixes:
            raise NotDeclarable(f"The grid key {key!r} names none of the steps {list(active)}.")
        renamed[prefixes[step] + parameter] = values
    return final | {"steps": transformers}, renamed


def _estimator(estimator: Any, where: str) -> dict[str, Any]:
    kind = type(estimator)
    if not hasattr(estimator, "get_params") or inspect.isclass(estimator):
        raise NotDeclarable(f"{estimator!r} is not an estimator object, such as Ridge().")
    if _library(kind) not in LIBRARIES:
        raise NotDeclarable(
            f"{where} is of the class {kind.__module__}.{kind.__qualname__}, whose code the "
            "service does not have. Send its predictions to `score`; or, if the operator has added "
            f"it to the catalog, write {{'estimator': {kind.__name__!r}, 'params': ...}}."
        )
    if kind.__name__.endswith("SearchCV"):
        raise NotDeclarable(
            f"{where} is a search. Pass declare(search.estimator, grid=...) to `select`, "
            "which tunes inside each training set and scores the tuned model."
        )
    params = {name: _value(value, f"{where}.{name}") for name, value in _changed(estimator).items()}
    return {"estimator": kind.__name__, "params": params}


def _changed(estimator: Estimator) -> dict[str, Any]:
    """The parameters that differ from their defaults."""
    # XGBoost's classes declare most parameters in their base classes.
    defaults = {
        name: repr(parameter.default)
        for base in reversed(type(estimator).__mro__)
        for name, parameter in inspect.signature(base.__init__).parameters.items()  # type: ignore[misc]
    }
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name not in RUNNING_PARAMETERS and repr(value) != defaults.get(name)
    }


def _value(value: Any, where: str) -> Any:
    if inspect.isclass(value):
        raise _refusal(value, where)
    if hasattr(value, "get_params"):
        return _estimator(value, where)
    if hasattr(value, "tolist"):
        return _value(value.tolist(), where)
    if isinstance(value, Mapping):
        return {str(key): _value(item, f"{where}.{key}") for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_value(item, _place(where, index, item)) for index, item in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if inspect.isfunction(value) and _library(value) == "sklearn":
        return value.__name__
    raise _refusal(value, where)


def _place(where: str, index: int, item: Any) -> str:
    if hasattr(item, "get_params"):
        return f"{where}.{type(item).__name__}"
    named = isinstance(item, tuple) and item and isinstance(item[0], str)
    return f"{where}[{item[0] if named else index!r}]"


def _library(definition: Any) -> str:
    return str(definition.__module__).partition(".")[0]


def _refusal(value: Any, where: str) -> NotDeclarable:
    fixes = {
        "make_column_selector": "Call it on your frame, and pass the list of columns it returns.",
        "RandomState": "Use a whole number as the seed, or leave it out.",
        "slice": "List the columns by name.",
    }
    general = "Use numbers, text, lists and estimators, or work it into the table beforehand."
    shown = getattr(value, "__name__", type(value).__name__)
    return NotDeclarable(
        f"{where} is {shown!r}, which is code or state that a request cannot carry. "
        + fixes.get(type(value).__name__, general)
    )
