"""Models as requests describe them: checked, expanded over their grids, and built."""

from inspect import Parameter
from itertools import product
from math import prod
from typing import Any, Literal

from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier

from foldwise.contracts.base import Params, Task
from foldwise.contracts.catalog import EstimatorEntry
from foldwise.contracts.limits import Limits
from foldwise.contracts.models import Model
from foldwise.contracts.problems import Invalid, pointer_to
from foldwise.engine.data import Data, Feature
from foldwise.engine.fits import Candidate
from foldwise.engine.models import allowed, parameters
from foldwise.engine.models.assembly import assemble
from foldwise.engine.models.building import Built, check_roles
from foldwise.engine.models.conflicts import check_conflicts, check_many_classes
from foldwise.engine.models.nesting import chain, name_of
from foldwise.engine.models.width import encoded_width
from foldwise.engine.outcomes import Outputs

_AVERAGING = ("Bagging", "RandomForest", "ExtraTrees")
_HYPERPLANES = (
    "LinearDiscriminantAnalysis",
    "LinearSVC",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Perceptron",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "SGDClassifier",
)
_AFFINE_STEPS = ("MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler")


def candidates(model: Model, name: str, pointer: str, limits: Limits) -> list[Candidate]:
    """One for each point of the grid, with the last key changing fastest."""
    points = _grid_points(model, pointer, limits)
    finals = [_final_estimator(model, point, pointer) for point in points]
    if len({is_classifier(final) for final in finals}) > 1:
        detail = "The grid mixes classifiers and regressors. Keep to one of the two."
        raise Invalid(f"{pointer}/grid", detail)
    pairs = zip(points, finals, strict=True)
    return [Candidate(name, model, point, _outputs(final)) for point, final in pairs]


def task_of(model: Model, pointer: str) -> Task:
    first = {key: values[0] for key, values in model.grid.items() if values}
    final = _final_estimator(model, first, pointer)
    return "classification" if is_classifier(final) else "regression"


def check_against(candidate: Candidate, data: Data, pointer: str, limits: Limits) -> None:
    """Refuse what the columns and the classes show to be wrong, without reading a feature."""
    procedure = assemble(candidate, data, pointer)
    check_many_classes(procedure.built, len(data.target.classes))
    encoded_width(procedure, data.features, limits.max_encoded_width)


def preprocessing(candidate: Candidate, data: Data) -> list[str]:
    """What was added to the model's own steps, in words."""
    if not any(feature.has_gaps or feature.levels for feature in data.features):
        return []
    procedure = assemble(candidate, data)
    added = {
        "Gaps filled with the training mean": procedure.imputed,
        "One-hot encoded": procedure.encoded,
    }
    return [f"{what}: {_listed(features)}" for what, features in added.items() if features]


def vc_dimension(candidate: Candidate, data: Data) -> int | None:
    """Columns plus one, for a hyperplane between two classes. None for any other model.

    A hyperplane in rescaled columns is one in the raw columns. Other steps that learn from the
    training set, imputing among them, enlarge the class of rules, so they give None.
    """
    if not isinstance(candidate.model, Model) or len(data.target.classes) != 2:
        return None
    procedure = assemble(candidate, data)
    *steps, final = procedure.steps
    fixed = ("DefaultEncoder", "PolynomialFeatures", *_AFFINE_STEPS)
    linear = name_of(final) in _HYPERPLANES or getattr(final, "kernel", None) == "linear"
    if not linear or procedure.imputed or any(name_of(step) not in fixed for step in steps):
        return None
    return encoded_width(procedure, data.features, limit=2**31) + 1


def estimator_entries() -> list[EstimatorEntry]:
    kinds = {name: allowed.estimator_class(name, "") for name in allowed.names()}
    return [
        EstimatorEntry(
            name=name,
            role=_role(kind),
            params={
                key: parameters.as_json(default)
                for key, default in parameters.defaults(kind).items()
                if not (isinstance(default, str) and default == "deprecated")
            },
        )
        for name, kind in kinds.items()
    ]


def _grid_points(model: Model, pointer: str, limits: Limits) -> list[Params | None]:
    for key, values in model.grid.items():
        origin = f"{pointer}/grid{pointer_to([key])}"
        if not values:
            raise Invalid(origin, "Received no values. List one or more, or leave the key out.")
    if (size := prod(map(len, model.grid.values()))) > limits.max_grid_points:
        detail = f"The grid has {size:,} points, and max_grid_points is {limits.max_grid_points:,}."
        raise Invalid(f"{pointer}/grid", f"{detail} Try fewer values.")
    _refuse_bulk(model, size, pointer, limits)
    for key, values in model.grid.items():
        _refuse_repeats(values, f"{pointer}/grid{pointer_to([key])}")
    points = product(*model.grid.values())
    return [dict(zip(model.grid, values, strict=True)) or None for values in points]


def _refuse_bulk(model: Model, points: int, pointer: str, limits: Limits) -> None:
    """Each point is built and checked whole, so a large model may not have a large grid too."""
    largest_point = sum(max(len(repr(value)) for value in values) for values in model.grid.values())
    size = points * (len(repr((model.steps, model.params))) + largest_point)
    if size > (most := limits.max_request_bytes // 4):
        detail = f"Written out for each point of its grid, the model takes {size:,} characters."
        fix = f"The most is {most:,}, a quarter of max_request_bytes. Make either smaller."
        raise Invalid(pointer, f"{detail} {fix}")


def _refuse_repeats(values: list[Any], pointer: str) -> None:
    """A report tells candidates apart by their grid points."""
    first: dict[str, int] = {}
    for index, value in enumerate(values):
        if first.setdefault(repr(value), index) != index:
            detail = f"{parameters.shown(value)} is listed twice. List each value once."
            raise Invalid(f"{pointer}/{index}", detail)


def _final_estimator(model: Model, point: Params | None, pointer: str) -> Any:
    built = Built(model, point, pointer)
    check_roles(built)
    check_conflicts(built)
    return chain(built.estimator)[-1]


def _outputs(final: Any) -> Outputs:
    outputs = Outputs.VALUES
    if name_of(final).removesuffix("Classifier").removesuffix("Regressor") in _AVERAGING:
        outputs |= Outputs.MEMBERS
    if is_classifier(final) and hasattr(final, "predict_proba"):
        outputs |= Outputs.PROBABILITIES | Outputs.SCORES
    if is_classifier(final) and hasattr(final, "decision_function"):
        outputs |= Outputs.SCORES
    return outputs


def _role(kind: Any) -> Literal["classifier", "regressor", "transformer", "composite"]:
    if issubclass(kind, ClassifierMixin):
        return "classifier"
    if issubclass(kind, RegressorMixin):
        return "regressor"
    settings = parameters.defaults(kind)
    required = {name for name, default in settings.items() if default is Parameter.empty}
    return "composite" if required - {"estimator"} else "transformer"


def _listed(features: list[Feature]) -> str:
    names = ", ".join(feature.name for feature in features[:20])
    return names if len(features) <= 20 else f"{names} and {len(features) - 20:,} more"
