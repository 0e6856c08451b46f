"""Parameters that name classes. Estimators are fitted on class indices, so labels are mapped."""

import math
from collections.abc import Sequence
from typing import Any

from foldwise.contracts.problems import Invalid, pointer_to, suggest
from foldwise.engine.models.building import Built
from foldwise.engine.models.nesting import name_of, walk
from foldwise.engine.models.parameters import shown


def bind_labels(built: Built, classes: Sequence[str], seen: Sequence[int]) -> None:
    """Replace each label by its class's place in `seen`, the classes of the training set."""
    place = {index: position for position, index in enumerate(seen)}
    for part in walk(built.estimator):
        if isinstance(getattr(part, "class_weight", None), dict | list):
            weights = _class_weights(part.class_weight, classes, built.origin(part, "class_weight"))
            part.class_weight = {place[index]: weights.get(index, 1.0) for index in seen}
        elif name_of(part) == "DummyClassifier" and part.strategy == "constant":
            index = _index(part.constant, classes, built.origin(part, "constant"))
            # An index that no row has makes scikit-learn refuse the fit, as it would for the user.
            part.constant = place.get(index, -1)
        if getattr(part, "outlier_label", None) not in (None, "most_frequent"):
            index = _index(part.outlier_label, classes, built.origin(part, "outlier_label"))
            part.outlier_label = place.get(index, "most_frequent")
        if name_of(part) in ("OneVsRestClassifier", "OneVsOneClassifier") and len(classes) > 2:
            _refuse_weights_by_label(built, part)


def _class_weights(weights: Any, classes: Sequence[str], pointer: str) -> dict[int, float]:
    if not isinstance(weights, dict):
        raise Invalid(pointer, f"Received {shown(weights)}. Write {{label: weight}} or 'balanced'.")
    by_index = {}
    for label, weight in weights.items():
        origin = f"{pointer}{pointer_to([label])}"
        if type(weight) not in (int, float) or not 0 <= weight < math.inf:
            raise Invalid(origin, f"Received {shown(weight)}. A weight is a number, 0 or more.")
        by_index[_index(label, classes, origin)] = float(weight)
    return by_index


def _index(label: Any, classes: Sequence[str], pointer: str) -> int:
    """The class spelt so or, failing that, the one with the same value: 1, "1.0" and "+1" agree."""
    if label in classes:
        return classes.index(label)
    matches = [index for index, each in enumerate(classes) if _meaning(each) == _meaning(label)]
    if len(matches) != 1:
        hint = suggest(str(label), classes)
        raise Invalid(pointer, f"The target has no class {shown(label)}. {hint}")
    return matches[0]


def _meaning(label: Any) -> float | str:
    text = str(label)
    try:
        return float(text)
    except ValueError:
        return text.lower() if text.lower() in ("true", "false") else text


def _refuse_weights_by_label(built: Built, wrapper: Any) -> None:
    for part in walk(wrapper):
        if isinstance(getattr(part, "class_weight", None), dict):
            detail = f"Within {name_of(wrapper)} no estimator sees the labels. Use 'balanced'."
            raise Invalid(built.origin(part, "class_weight"), detail)
