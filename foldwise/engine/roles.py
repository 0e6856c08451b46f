"""Which column plays which part: exact names for all that a request mentions."""

from collections.abc import Iterator
from typing import Any

from foldwise.contracts.models import LoggedModel, Model, RetrainedModel, Run
from foldwise.contracts.problems import Invalid, pointer_to
from foldwise.contracts.requests import AnyRequest, FittingRequest
from foldwise.contracts.resampling import Predefined
from foldwise.engine.table import Table


def resolve_columns(request: AnyRequest, table: Table) -> AnyRequest:
    changes: dict[str, Any] = {}
    for field in ("target", "group", "truth"):
        if name := getattr(request, field, None):
            changes[field] = table.column(name, f"/{field}").name
    for field in ("time", "slices", "features", "exclude"):
        if names := getattr(request, field, None):
            changes[field] = _exact_names(table, field, names)
    if isinstance(scheme := getattr(request, "resampling", None), Predefined):
        column = table.column(scheme.column, "/resampling/column").name
        changes["resampling"] = scheme.model_copy(update={"column": column})
    request = request.model_copy(update=changes)
    _check_target_has_one_role(request)
    if isinstance(request, FittingRequest) and any(isinstance(m, Model) for m in request.models):
        return request.model_copy(update={"features": _features(request, table)})
    return request


def runs_of(request: AnyRequest) -> Iterator[tuple[str, Run]]:
    """Every set of logged prediction columns, with its pointer."""
    for index, model in enumerate(request.models):
        if isinstance(model, LoggedModel):
            yield f"/models/{index}", model
        elif isinstance(model, RetrainedModel):
            for number, run in enumerate(model.runs):
                yield f"/models/{index}/runs/{number}", run


def logged_columns(request: AnyRequest) -> Iterator[tuple[str, str]]:
    """Every column of logged predictions, after the pointer to its name."""
    for pointer, run in runs_of(request):
        for field in ("prediction", "score"):
            if name := getattr(run, field, None):
                yield f"{pointer}/{field}", name
        for label, name in (run.probabilities or {}).items():
            yield pointer + pointer_to(["probabilities", label]), name


def _exact_names(table: Table, field: str, names: str | list[str]) -> list[str]:
    if isinstance(names, str):
        return [table.column(names, f"/{field}").name]
    exact = (table.column(name, f"/{field}/{index}").name for index, name in enumerate(names))
    return list(dict.fromkeys(exact))


def _check_target_has_one_role(request: AnyRequest) -> None:
    roles = {
        "group": [request.group],
        "time": request.time,
        "features": getattr(request, "features", None),
    }
    for field, names in roles.items():
        if request.target in (names or []):
            raise Invalid(
                f"/{field}", f"{request.target!r} is the target, so it cannot be in `{field}` too."
            )


def _features(request: Any, table: Table) -> list[str]:
    truth = getattr(request, "truth", None)
    if truth in (request.features or []):
        raise Invalid(
            "/features", f"{truth!r} is the noise-free target. Take it out of `features`."
        )
    taken = set(request.exclude) if request.features else _otherwise_used(request, table)
    offered = request.features or [column.name for column in table.profile.columns]
    if features := [name for name in offered if name not in taken]:
        return features
    raise Invalid("/features", "No column is left to be a feature. Name some in `features`.")


def _otherwise_used(request: Any, table: Table) -> set[str | None]:
    used = {request.target, request.group, getattr(request, "truth", None), *request.exclude}
    used.add(getattr(request.resampling, "column", None))
    used.update(name for name in request.time or [] if table.column(name, "/time").type != "number")
    used.update(table.column(name, pointer).name for pointer, name in logged_columns(request))
    return used
