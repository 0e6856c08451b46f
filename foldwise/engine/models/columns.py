"""Parameters that name columns. Names become positions, so no library sees a user's text."""

from collections.abc import Sequence
from typing import Any

from foldwise.contracts.problems import Invalid, pointer_to, suggest
from foldwise.engine.data import Feature
from foldwise.engine.models.building import Built
from foldwise.engine.models.nesting import name_of
from foldwise.engine.models.parameters import shown

Names = dict[str, int]

_NAMING = ("transformers", "categorical_features", "monotonic_cst")


def _positions(selection: Any, names: Names, pointer: str) -> list[int]:
    """From a name, a position, or a list of names, of positions or of booleans."""
    if not isinstance(selection, list):
        return [_position(selection, names, pointer)]
    if selection and all(isinstance(each, bool) for each in selection):
        if len(selection) != len(names):
            detail = f"Received {len(selection)} booleans for {len(names)} features."
            raise Invalid(pointer, f"{detail} Give one for each, or name the columns.")
        return [index for index, chosen in enumerate(selection) if chosen]
    return [_position(each, names, f"{pointer}/{index}") for index, each in enumerate(selection)]


def bind_columns(built: Built, estimator: Any, features: Sequence[Feature]) -> None:
    """For an estimator that is given the features as they stand in the table."""
    if not any(isinstance(getattr(estimator, key, None), list | dict) for key in _NAMING):
        return
    names = {feature.name: index for index, feature in enumerate(features)}
    if name_of(estimator) == "ColumnTransformer":
        origin = built.origin(estimator, "transformers")
        estimator.transformers = [
            (name, part, _positions(selection, names, f"{origin}/{index}/2"))
            for index, (name, part, selection) in enumerate(estimator.transformers)
        ]
    if isinstance(getattr(estimator, "categorical_features", None), list):
        origin = built.origin(estimator, "categorical_features")
        estimator.categorical_features = _positions(estimator.categorical_features, names, origin)
    if isinstance(getattr(estimator, "monotonic_cst", None), dict):
        origin = built.origin(estimator, "monotonic_cst")
        signs = {
            _position(name, names, f"{origin}{pointer_to([name])}"): sign
            for name, sign in estimator.monotonic_cst.items()
        }
        estimator.monotonic_cst = [signs.get(index, 0) for index in range(len(features))]


def refuse_lost_columns(built: Built, estimator: Any, shifted: bool) -> None:
    """For an estimator behind other steps, where names are gone and positions may have moved."""
    for parameter in _NAMING:
        value = getattr(estimator, parameter, None)
        if not isinstance(value, list | dict):
            continue
        listed = [entry[2] for entry in value] if parameter == "transformers" else [list(value)]
        chosen = [each for part in listed for each in (part if isinstance(part, list) else [part])]
        if shifted or not all(isinstance(each, int) for each in chosen):
            cause = "One-hot encoding moves" if shifted else "An earlier step drops the names of"
            fix = "encode the text yourself" if shifted else "give positions"
            detail = f"{cause} the columns that {parameter!r} refers to."
            detail += f" Make {name_of(estimator)} the first step and {fix}."
            raise Invalid(built.origin(estimator, parameter), detail)


def _position(column: Any, names: Names, pointer: str) -> int:
    if type(column) is int and -len(names) <= column < len(names):
        return column % len(names)
    if not isinstance(column, str):
        detail = f"Give a feature's name, or a position from 0 to {len(names) - 1}."
        raise Invalid(pointer, f"Received {shown(column)} for a column. {detail}")
    if column in names:
        return names[column]
    matches = [index for name, index in names.items() if name.casefold() == column.casefold()]
    if len(matches) != 1:
        raise Invalid(pointer, f"{column!r} is not among the features. {suggest(column, names)}")
    return matches[0]
