"""From a model's JSON to unfitted scikit-learn objects, remembering where each part was written."""

from collections.abc import Mapping
from inspect import Parameter
from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from foldwise.contracts.base import Params
from foldwise.contracts.models import Model
from foldwise.contracts.problems import Invalid, pointer_to, suggest
from foldwise.engine.models import boosters, parameters
from foldwise.engine.models.allowed import estimator_class
from foldwise.engine.models.nesting import NAMED_LISTS, chain, is_estimator, name_of, part_at, walk
from foldwise.engine.models.parameters import shown

_STAND_INS = {
    "steps": ("passthrough", None),
    "transformers": ("passthrough", "drop"),
    "transformer_list": ("passthrough", "drop"),
    "estimators": ("drop",),
}
# Working in place changes no number when done right, and changes them all if rows are reused.
_IGNORED = ("copy", "copy_X")
_SPEC = '{"estimator": ..., "params": ...}'


class Built:
    """A model at one point of its grid."""

    def __init__(self, model: Model, point: Params | None, pointer: str = "") -> None:
        self._origins: dict[tuple[Any, str], str] = {}
        self.pointer = pointer
        steps = [
            self._make(step.estimator, step.params, f"{pointer}/steps/{index}")
            for index, step in enumerate(model.steps)
        ]
        self.estimator = make_pipeline(*steps, self._make(model.estimator, model.params, pointer))
        # Shallow keys first: one may replace the estimator that a deeper one sets.
        for key, value in sorted((point or {}).items(), key=lambda item: item[0].count("__")):
            values = model.grid.get(key, [])
            index = next((index for index, each in enumerate(values) if each is value), 0)
            self._apply(key, value, f"{pointer}/grid{pointer_to([key])}", index)
        for part in walk(self.estimator):
            if name_of(part) == "StackingClassifier" and part.final_estimator is None:
                # Its own default, spelt out: until then it hides that it gives probabilities.
                part.final_estimator = LogisticRegression()

    @property
    def final(self) -> Any:
        """The estimator that predicts."""
        return chain(self.estimator)[-1]

    def origin(self, estimator: Any, parameter: str = "") -> str:
        """The pointer to a parameter's value or, if the request left it out, to the estimator."""
        named = self._origins.get((estimator, ""), self.pointer)
        return self._origins.get((estimator, parameter), named)

    def _make(self, name: str, params: Mapping[str, Any], pointer: str) -> Any:
        kind = estimator_class(name, f"{pointer}/estimator")
        origins = {key: f"{pointer}/params{pointer_to([key])}" for key in params}
        settings = {key: self._value(kind, key, params[key], origins[key]) for key in params}
        for key, default in parameters.defaults(kind).items():
            if default is Parameter.empty and key not in params:
                raise Invalid(f"{pointer}/params", f"{name} needs the parameter {key!r}. Add it.")
        estimator = kind(**settings, **boosters.FIXED.get(name, {}))
        origins[""] = f"{pointer}/estimator"
        self._origins.update({(estimator, key): origin for key, origin in origins.items()})
        return estimator

    def _value(self, kind: Any, name: str, value: Any, pointer: str) -> Any:
        parameters.check_name(kind, name, pointer)
        if name in NAMED_LISTS:
            return self._named_list(name, value, pointer)
        if isinstance(value, dict) and isinstance(value.get("estimator"), str):
            value = self._nested(value, pointer)
        value = parameters.checked_value(kind, name, value, pointer)
        return parameters.defaults(kind)[name] if name in _IGNORED else value

    def _nested(self, spec: Any, pointer: str, stand_ins: tuple[str | None, ...] = ()) -> Any:
        if spec in stand_ins:
            return spec
        if not isinstance(spec, dict) or not isinstance(spec.get("estimator"), str):
            raise Invalid(pointer, f"Received {shown(spec)} for an estimator. Write {_SPEC}.")
        for key in sorted(set(spec) - {"estimator", "params"}):
            raise Invalid(f"{pointer}{pointer_to([key])}", f"Unknown field {key!r}. Write {_SPEC}.")
        if not isinstance(params := spec.get("params", {}), dict):
            raise Invalid(f"{pointer}/params", f"Received {shown(params)}. Write an object.")
        return self._make(spec["estimator"], params, pointer)

    def _named_list(self, name: str, entries: Any, pointer: str) -> list[tuple[Any, ...]]:
        size = 3 if name == "transformers" else 2
        form = "[name, estimator, columns]" if size == 3 else "[name, estimator]"
        if not isinstance(entries, list) or not entries:
            raise Invalid(pointer, f"Received {shown(entries)}. Write a list of {form}.")
        made: list[tuple[Any, ...]] = []
        taken = {name, "remainder"}
        for index, entry in enumerate(entries):
            if not isinstance(entry, list) or len(entry) != size or not isinstance(entry[0], str):
                raise Invalid(f"{pointer}/{index}", f"Received {shown(entry)}. Write {form}.")
            if "__" in entry[0] or entry[0] in taken:
                detail = f"The name {entry[0]!r} is taken, or has '__' in it. Choose another."
                raise Invalid(f"{pointer}/{index}/0", detail)
            part = self._nested(entry[1], f"{pointer}/{index}/1", _STAND_INS[name])
            taken.add(entry[0])
            made.append((entry[0], part, *entry[2:]))
        return made

    def _apply(self, key: str, value: Any, pointer: str, index: int) -> None:
        """Set a grid key: a parameter of the final estimator, or a path as `set_params` takes."""
        path, _, name = key.rpartition("__")
        final = self.estimator.steps[-1][1]
        for root in (final, self.estimator):
            owner = part_at(root, path)
            if not is_estimator(owner):
                continue
            kind: Any = type(owner)
            if holder := _list_holding(owner, name):
                part = self._nested(value, f"{pointer}/{index}", _STAND_INS[holder])
                owner.set_params(**{name: part})
                return
            if owner is not self.estimator and name in parameters.defaults(kind):
                _set(owner, name, self._value(kind, name, value, f"{pointer}/{index}"))
                self._origins[owner, name] = f"{pointer}/{index}"
                return
        raise self._unknown_key(key, pointer)

    def _unknown_key(self, key: str, pointer: str) -> Invalid:
        final, name = self.estimator.steps[-1][1], key.rpartition("__")[2]
        parameters.check_not_reserved(name, pointer)
        keys = list(final.get_params()) if is_estimator(final) else []
        paths = [each for each in self.estimator.get_params() if "__" in each]
        exact = [each for each in paths if each.endswith(f"__{name}") and each != key]
        hint = (
            f"Did you mean {exact[0]!r}?"
            if exact
            else suggest(key, sorted({*keys, *paths} - {key}))
        )
        return Invalid(pointer, f"The model has no parameter {key!r} that can be set. {hint}")


def check_roles(built: Built) -> None:
    """Transformers transform, the last estimator predicts, and an ensemble has one task."""
    if not is_estimator(built.estimator.steps[-1][1]) or not chain(built.estimator.steps[-1][1]):
        raise Invalid(f"{built.pointer}/estimator", "Nothing predicts. End with an estimator.")
    final = built.final
    if not (is_classifier(final) or is_regressor(final)):
        detail = "does not predict. Put it in `steps`, and end with a classifier or regressor."
        raise Invalid(built.origin(final), f"{name_of(final)} {detail}")
    for part in walk(built.estimator):
        for step in _transformers_in(part):
            if not hasattr(step, "transform"):
                detail = "is not a transformer, so it can only be a model's last estimator."
                raise Invalid(built.origin(step), f"{name_of(step)} {detail}")
        for member in _predictors_in(part):
            if not (is_classifier if is_classifier(final) else is_regressor)(member):
                role = "classifier" if is_classifier(final) else "regressor"
                detail = f"{name_of(part)} needs a {role} here, and {name_of(member)} is not one."
                raise Invalid(built.origin(member), detail)


def _set(estimator: Any, name: str, value: Any) -> None:
    """`set_params` is slow enough to show in a large grid, and only the boosters need it."""
    if name_of(estimator) in boosters.CONSTRAINTS:
        estimator.set_params(**{name: value})
    else:
        setattr(estimator, name, value)


def _list_holding(owner: Any, name: str) -> str | None:
    holders = (key for key in NAMED_LISTS for entry in vars(owner).get(key, ()) if entry[0] == name)
    return next(holders, None)


def _transformers_in(part: Any) -> list[Any]:
    settings = vars(part)
    entries = [*settings.get("transformers", ()), *settings.get("transformer_list", ())]
    held = [entry[1] for entry in entries] + [
        settings.get("remainder"),
        settings.get("transformer"),
    ]
    return chain(part)[:-1] + [step for each in held for step in chain(each)]


def _predictors_in(part: Any) -> list[Any]:
    if not hasattr(part, "predict") or name_of(part) in ("RFE", "RFECV"):
        return []
    settings = vars(part)
    held = [entry[1] for entry in settings.get("estimators", ())]
    held += [settings.get(name) for name in ("estimator", "final_estimator", "regressor")]
    return [step for each in held for step in chain(each)[-1:]]
