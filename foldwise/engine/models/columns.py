"""Parameters that name columns. Names become positions, so no library sees a user's text."""

from collections.abc import Sequence
from typing import Any

from foldwise.contracts.problems import Invalid, suggest
from foldwise.engine.data import Feature
from foldwise.engine.models.building import Built, escaped
from foldwise.engine.models.nesting import name_of
from foldwise.engine.models.parameters import shown


def positions(selection: Any, features: Sequence[Feature], pointer: str) -> list[int]:
    """From a name, a position, or a list of names, of positions or of booleans."""
    if not isinstance(selection, list):
        return [_position(selection, features, pointer)]
    if selection and all(isinstance(each, bool) for each in selection):
        if len(selection) != len(features):
            detail = f"Received {len(selection)} booleans for {len(features)} features."
            raise Invalid(pointer, f"{detail} Give one for each, or name the columns.")
        return [index for index, chosen in enumerate(selection) if chosen]
    return [_position(each, features, f"{pointer}/{index}") for index, each in enumerate(selection)]


def bind_columns(built: Built, estimator: Any, features: Sequence[Feature]) -> None:
    """For an estimator that is given the features as they stand in the table."""
    if name_of(estimator) == "ColumnTransformer":
        origin = built.origin(estimator, "transformers")
        estimator.transformers = [
            (name, part, positions(selection, features, f"{origin}/{index}/2"))
            for index, (name, part, selection) in enumerate(estimator.transformers)
        ]
    if isinstance(getattr(estimator, "categorical_features", None), list):
        origin = built.origin(estimator, "categorical_features")
        estimator.categorical_features = positions(estimator.categorical_features, features, origin)
    if isinstance(getattr(estimator, "monotonic_cst", None), dict):
        origin = built.origin(estimator, "monotonic_cst")
        signs = {
            _position(name, features, f"{origin}/{escaped(name)}"): sign
            for name, sign in estimator.monotonic_cst.items()
        }
        estimator.monotonic_cst = [signs.get(index, 0) for index in range(len(features))]


def refuse_lost_columns(built: Built, estimator: Any, shifted: bool) -> None:
    """For an estimator behind other steps, where names are gone and positions may have moved."""
    for parameter in ("transformers", "categorical_features", "monotonic_cst"):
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


def _position(column: Any, features: Sequence[Feature], pointer: str) -> int:
    names = [feature.name for feature in features]
    if type(column) is int and -len(names) <= column < len(names):
        return column % len(names)
    if not isinstance(column, str):
        detail = f"Give a feature's name, or a position from 0 to {len(names) - 1}."
        raise Invalid(pointer, f"Received {shown(column)} for a column. {detail}")
    if column in names:
        return names.index(column)
    matches = [index for index, name in enumerate(names) if name.casefold() == column.casefold()]
    if len(matches) != 1:
        raise Invalid(pointer, f"{column!r} is not among the features. {suggest(column, names)}")
    return matches[0]
