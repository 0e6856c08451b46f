"""The job form as a request, and a refusal as messages beside the form's fields.

Values go on as they were typed: the API's own checks convert them, or refuse them.
"""

import csv
import json
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import zip_longest
from typing import Any, get_args

from starlette.datastructures import QueryParams

from foldwise.client import ClientError
from foldwise.client.notation import fitted_models
from foldwise.contracts.datasets import Dataset
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid, Malformed, Problem
from foldwise.contracts.requests import AnyRequest
from foldwise.engine.catalog import catalog
from foldwise_service import strict_json

Row = dict[str, str]
Json = dict[str, Any]

FITTED = ("estimator", "scaler", "params", "name")
LOGGED = ("prediction", "probabilities", "score", "logged_name")
SCALERS = ("StandardScaler", "MinMaxScaler", "RobustScaler")
MOST_MODELS, LONGEST_PARAMS = 50, 2_000
_FIELDS = {
    get_args(request.model_fields["kind"].annotation)[0]: request.model_fields
    for request in get_args(AnyRequest)
}
KINDS_WITH = {
    "slices": [kind for kind, fields in _FIELDS.items() if "slices" in fields],
    "fitted": [kind for kind, fields in _FIELDS.items() if "exclude" in fields],
    "logged": ["predictions"],
    "folds": ["cross_validation", "learning_curve", "selection", "permutation_test"],
}
"""The parts of the form that only some kinds show. The others ignore what was typed there."""
_FIELD_AT = {"metrics": "metric", "compare": "margin", "resampling": "folds", "features": "exclude"}
_FIELDS_BY_OWN_NAME = {"kind", "target", "positive", "group", "time", "slices", "exclude", "more"}

choices = cache(catalog)


def request_body(form: QueryParams, dataset: Dataset, limits: Limits) -> bytes:
    kind, metrics = form.get("kind"), _listed(form, "metric", "metrics")
    parts = {part for part, kinds in KINDS_WITH.items() if kind in kinds}
    fields = {
        **{name: form.get(name) for name in ("kind", "target", "positive", "group")},
        "dataset": dataset.id,
        "models": models_of(form, dataset),
        "time": _listed(form, "time"),
        "metrics": metrics,
        "compare": _compare(form),
        "slices": "slices" in parts and _listed(form, "slices"),
        "exclude": "fitted" in parts and _listed(form, "exclude"),
        "resampling": "folds" in parts and _resampling(form),
    }
    request = _given(fields) | _more(form, limits)
    if "models" not in request:
        raise Invalid("/models", "Fill in at least one model.")
    return json.dumps(request).encode()


def models_of(form: QueryParams, dataset: Dataset) -> list[Json]:
    return _logged(form, dataset) if form.get("kind") in KINDS_WITH["logged"] else _fitted(form)


def rows_of(form: QueryParams, names: tuple[str, ...]) -> list[Row]:
    """The models that were filled in, in order."""
    cells = zip_longest(*map(form.getlist, names), fillvalue="")
    filled = [dict(zip(names, row, strict=True)) for row in cells if any(row)]
    if len(filled) > MOST_MODELS:
        raise Invalid("", f"The form takes {MOST_MODELS} models. Send more to POST /v1/jobs.")
    return filled


def errors_by_field(form: QueryParams, problem: Problem | None) -> dict[str, list[str]]:
    """Under "", those that belong to no field."""
    if problem is None:
        return {}
    overridden: Json = {}
    with suppress(Invalid):
        overridden = _more(form, Limits())
    messages: dict[str, list[str]] = {} if problem.errors else {"": [problem.detail]}
    for error in problem.errors:
        head, *rest = error.pointer.split("/")[1:] or [""]
        field = "more" if head in overridden else _field_at(form, head, rest)
        messages.setdefault(field, []).append(error.detail)
    return messages


def _field_at(form: QueryParams, head: str, rest: list[str]) -> str:
    if head == "models":
        part = "logged" if form.get("kind") in KINDS_WITH["logged"] else "fitted"
        return "-".join([part, *rest[:1]])
    field = head if head in _FIELDS_BY_OWN_NAME else _FIELD_AT.get(head, "")
    part = "fitted" if field == "exclude" else field
    is_hidden = part in KINDS_WITH and form.get("kind") not in KINDS_WITH[part]
    return "" if is_hidden else field


def _fitted(form: QueryParams) -> list[Json]:
    rows = rows_of(form, FITTED)
    uses = Counter(row["estimator"] for row in rows if not row["name"])
    return [
        _fitted_model(row, f"/models/{position}", uses[row["estimator"]] > 1)
        for position, row in enumerate(rows)
    ]


def _fitted_model(row: Row, pointer: str, has_namesake: bool) -> Json:
    if not row["estimator"]:
        raise Invalid(pointer, "Choose an estimator for this model, or clear its row.")
    if len(row["params"]) > LONGEST_PARAMS:
        raise Invalid(pointer, f"The parameters are over {LONGEST_PARAMS:,} characters long.")
    text = " | ".join(filter(None, [row["scaler"], f"{row['estimator']}({row['params']})"]))
    try:
        [model] = fitted_models([text])
    except (ClientError, MemoryError):  # The second is how Python's parser refuses deep nesting.
        raise Invalid(
            pointer,
            f"Cannot read the parameters {row['params']!r}. "
            "Write them as in `min_samples_leaf=5, max_depth=grid(2, 4, None)`.",
        ) from None
    return model | _given({"name": row["name"] or (has_namesake and text.removesuffix("()"))})


def _logged(form: QueryParams, dataset: Dataset) -> list[Json]:
    columns, models = {column.name for column in dataset.columns}, []
    for position, row in enumerate(rows_of(form, LOGGED)):
        model = {
            "name": row["logged_name"],
            "prediction": row["prediction"],
            "score": row["score"],
            "probabilities": _probabilities(row["probabilities"], columns, f"/models/{position}"),
        }
        models.append(_given(model))
    return models


def _probabilities(text: str, columns: set[str], pointer: str) -> dict[str, str]:
    """`label=column, ...`, where a column alone is named for its label. Either may hold a `=`."""
    try:
        entries = [entry.strip() for entry in next(csv.reader([text], skipinitialspace=True))]
    except csv.Error as error:
        raise Invalid(pointer, f"Cannot read the probabilities: {error}.") from None
    pairs = [_label_and_column(entry, columns) for entry in entries if entry]
    if len(dict(pairs)) < len(pairs):
        raise Invalid(pointer, f"{text[:80]!r} names a label twice. Give each one column.")
    return dict(pairs)


def _label_and_column(entry: str, columns: set[str]) -> tuple[str, str]:
    if entry in columns or "=" not in entry:
        return entry, entry
    cuts = [at for at, character in enumerate(entry) if character == "="][:10]
    cut = next((at for at in cuts if entry[at + 1 :].strip() in columns), cuts[-1])
    return entry[:cut].strip(), entry[cut + 1 :].strip()


def _compare(form: QueryParams) -> Json:
    metric, margin = form.get("metric"), form.get("margin")
    if margin and not metric:
        raise Invalid("/compare", "Choose the main metric too, since a margin is in its units.")
    return {"margins": {metric: margin}} if margin else {}


def _resampling(form: QueryParams) -> Json:
    counts = _given({"folds": form.get("folds"), "repeats": form.get("repeats")})
    return counts and {"scheme": "forward" if _listed(form, "time") else "kfold"} | counts


def _more(form: QueryParams, limits: Limits) -> Json:
    advice = 'Write one object, as in `{"seed": 1}`.'
    try:
        fields = strict_json.parse((form.get("more", "").strip() or "{}").encode(), limits)
    except Malformed as error:
        raise Invalid("/more", f"This is not JSON. {advice}") from error
    if not isinstance(fields, dict):
        raise Invalid("/more", f"This is no JSON object. {advice}")
    return fields


def _listed(form: QueryParams, *names: str) -> list[str]:
    return list(dict.fromkeys(value for name in names for value in form.getlist(name) if value))


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}
