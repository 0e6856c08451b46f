"""The job form, filled in with an earlier job's target, models and columns."""

import json
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from starlette.datastructures import QueryParams

from foldwise.contracts.datasets import Dataset
from foldwise.contracts.models import LoggedModel, Model
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import AnyRequest
from foldwise_service.dashboard.job_form import SCALERS, models_of

Pairs = list[tuple[str, str]]


def form_like(request: AnyRequest, dataset: Dataset) -> QueryParams:
    """What belongs to one kind, such as its splits and metrics, is left to be chosen anew."""
    time = [request.time] if isinstance(request.time, str) else request.time or []
    features = getattr(request, "features", None)
    used = {*(features or ()), request.target, request.group}
    return QueryParams(
        [
            ("kind", request.kind),
            ("target", request.target),
            ("positive", "" if request.positive is None else str(request.positive)),
            ("group", request.group or ""),
            *(("time", name) for name in time),
            *(("slices", name) for name in getattr(request, "slices", ())),
            *(("exclude", c.name) for c in dataset.columns if features and c.name not in used),
            *_models(request, dataset),
        ]
    )


def _models(request: AnyRequest, dataset: Dataset) -> Pairs:
    """As rows of the form if those read back as the very same models, and otherwise as JSON."""
    rows = [pair for model in request.models for pair in _row(model)]
    with suppress(Invalid, ValidationError):
        read = models_of(QueryParams([("kind", request.kind), *rows]), dataset)
        pairs = zip(request.models, read, strict=False)
        if [type(model).model_validate(again) for model, again in pairs] == request.models:
            return rows
    models = [model.model_dump(exclude_defaults=True) for model in request.models]
    return [("more", json.dumps({"models": models}, ensure_ascii=False))]


def _row(model: Any) -> Pairs:
    if isinstance(model, LoggedModel):
        columns = (model.probabilities or {}).items()
        return [
            ("prediction", model.prediction or ""),
            ("score", model.score or ""),
            ("probabilities", ", ".join(f"{label}={column}" for label, column in columns)),
            ("logged_name", model.name or ""),
        ]
    if not isinstance(model, Model):
        return []
    settings = [f"{name}={value!r}" for name, value in model.params.items()]
    settings += [f"{name}=grid({repr(values)[1:-1]})" for name, values in model.grid.items()]
    return [
        ("estimator", model.estimator),
        ("scaler", next((step.estimator for step in model.steps if step.estimator in SCALERS), "")),
        ("params", ", ".join(settings)),
        ("name", model.name or ""),
    ]
