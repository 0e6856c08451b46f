"""Models as requests describe them: checked, and built at each point of their grids."""

from inspect import Parameter
from typing import Any, Literal

from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier

from foldwise.contracts.base import Params, Task
from foldwise.contracts.catalog import EstimatorEntry
from foldwise.contracts.limits import Limits
from foldwise.contracts.models import Model
from foldwise.contracts.problems import Invalid
from foldwise.engine.data import Data, Feature
from foldwise.engine.fits import Candidate, Procedure, Trainable
from foldwise.engine.models import allowed, parameters
from foldwise.engine.models.assembly import assemble
from foldwise.engine.models.building import Built, check_roles
from foldwise.engine.models.conflicts import check_conflicts, check_many_classes
from foldwise.engine.models.nesting import name_of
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


def candidates(
    model: Model, points: list[Params | None], data: Data, pointer: str, limits: Limits
) -> list[Trainable]:
    """Refuses what the columns and the classes show to be wrong, without reading a feature."""
    assert model.name is not None
    grid = [_checked(model, point, pointer) for point in points]
    if len({is_classifier(built.final) for built in grid}) > 1:
        detail = "The grid mixes classifiers and regressors. Keep to one of the two."
        raise Invalid(f"{pointer}/grid", detail)
    made = []
    for point, built in zip(points, grid, strict=True):
        outputs = _outputs(built.final)
        procedure = assemble(built, data, limits.max_encoded_width)
        check_many_classes(built, len(data.target.classes))
        made.append(Trainable(model.name, model, point, outputs, procedure))
    return made


def task_of(model: Model, pointer: str) -> Task:
    first = {key: values[0] for key, values in model.grid.items() if values}
    final = _checked(model, first, pointer).final
    return "classification" if is_classifier(final) else "regression"


def preprocessing(procedure: Procedure) -> list[str]:
    """What was added to the model's own steps, in words."""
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
    if not isinstance(candidate, Trainable) or len(data.target.classes) != 2:
        return None
    procedure = candidate.procedure
    *steps, final = procedure.steps
    fixed = ("DefaultEncoder", "PolynomialFeatures", *_AFFINE_STEPS)
    linear = name_of(final) in _HYPERPLANES or getattr(final, "kernel", None) == "linear"
    if not linear or procedure.imputed or any(name_of(step) not in fixed for step in steps):
        return None
    return procedure.width + 1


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


def _checked(model: Model, point: Params | None, pointer: str) -> Built:
    built = Built(model, point, pointer)
    check_roles(built)
    check_conflicts(built)
    return built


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
