"""What a run of steps does with gaps, text and sparse matrices."""

from collections.abc import Sequence
from typing import Any

from sklearn.utils import get_tags

from foldwise.engine.data import Feature
from foldwise.engine.models.nesting import chain, children, is_estimator, name_of

ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
_REMOVE_GAPS = ("KNNImputer", "MissingIndicator", "OneHotEncoder", "TargetEncoder")
# These hand their rows, as they are, to each estimator within them.
_FORWARDING = (
    "CalibratedClassifierCV",
    "FeatureUnion",
    "OneVsRestClassifier",
    "StackingClassifier",
    "StackingRegressor",
    "TransformedTargetRegressor",
    "VotingClassifier",
    "VotingRegressor",
)


def members(estimator: Any) -> list[Any]:
    """The estimators within this one that get its features unchanged."""
    if name_of(estimator) not in _FORWARDING or getattr(estimator, "passthrough", False):
        return []
    aside = [getattr(estimator, name, None) for name in ("final_estimator", "transformer")]
    return [child for child in children(estimator) if child not in aside]


def first_to_refuse_gaps(steps: Sequence[Any]) -> int | None:
    """The index of the first step that would meet a NaN and fail. None if no step would."""
    for index, step in enumerate(steps):
        if _removes_gaps(step):
            return None
        if name_of(step) == "FeatureUnion":
            rest = list(steps[index + 1 :])
            branches = [chain(part) + rest for _, part in step.transformer_list if part != "drop"]
            return None if all(first_to_refuse_gaps(each) is None for each in branches) else index
        if not _allows_gaps(step):
            return index
    return None


def takes_text(steps: Sequence[Any], features: Sequence[Feature]) -> bool:
    if steps and _splits_on_text(steps[0], features):
        return True
    deciding = next((step for step in steps if not _passes_text(step)), None)
    return name_of(deciding) in ENCODERS


def takes_sparse(steps: Sequence[Any]) -> bool:
    return all(get_tags(step).input_tags.sparse for step in steps)


def _removes_gaps(step: Any) -> bool:
    """A step told that gaps look like something else is still stopped by NaN."""
    if _is_number(getattr(step, "missing_values", float("nan"))):
        return False
    if name_of(step) == "OrdinalEncoder":
        return _is_number(step.encoded_missing_value)
    if name_of(step) == "SplineTransformer":
        return bool(step.handle_missing == "zeros")
    return name_of(step) in ("SimpleImputer", *_REMOVE_GAPS)


def _is_number(value: Any) -> bool:
    return value is not None and bool(value == value)


def _allows_gaps(step: Any) -> bool:
    if inner := members(step):
        return all(first_to_refuse_gaps(chain(member)) is None for member in inner)
    if name_of(step).startswith(("Bagging", "OneVsOne")) and is_estimator(step.estimator):
        return first_to_refuse_gaps(chain(step.estimator)) is None
    if name_of(step).startswith("Dummy"):
        return True
    if getattr(step, "passthrough", False):
        return False
    return bool(get_tags(step).input_tags.allow_nan) and name_of(step) != "SimpleImputer"


def _passes_text(step: Any) -> bool:
    return name_of(step) == "SimpleImputer" and step.strategy in ("most_frequent", "constant")


def _splits_on_text(step: Any, features: Sequence[Feature]) -> bool:
    name = name_of(step)
    if name.startswith("HistGradientBoosting"):
        chosen = step.categorical_features
        return all(
            len(feature.levels) <= step.max_bins
            and (chosen == "from_dtype" or (isinstance(chosen, list) and index in chosen))
            for index, feature in enumerate(features)
            if feature.levels is not None
        )
    return name.startswith("LGBM") or (name.startswith("XGB") and bool(step.enable_categorical))
