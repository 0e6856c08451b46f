"""From a request and its tables to a study, refusing whatever can be known to be wrong."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from foldwise.contracts.base import Params
from foldwise.contracts.findings import Finding, info
from foldwise.contracts.limits import Limits
from foldwise.contracts.models import LoggedModel, Model, RetrainedModel
from foldwise.contracts.problems import Invalid, suggest
from foldwise.contracts.requests import AnyRequest
from foldwise.engine import logged, models
from foldwise.engine.data import Data
from foldwise.engine.fits import Candidate
from foldwise.engine.loading import load
from foldwise.engine.metrics import METRICS, Metric
from foldwise.engine.models.grids import grid_points
from foldwise.engine.outcomes import Outputs
from foldwise.engine.roles import resolve_columns
from foldwise.engine.study import Study
from foldwise.engine.table import Table

AnyModel = Model | LoggedModel | RetrainedModel

DEFAULT_METRICS = {
    "regression": ["rmse", "mae", "r2"],
    "classification": ["accuracy", "balanced_accuracy", "roc_auc"],
}
DEFAULT_LOSSES = {"regression": ["mse"], "classification": ["error_rate", "brier"]}
NEEDS = {
    Outputs.VALUES: "predicted values",
    Outputs.SCORES: "scores or probabilities",
    Outputs.PROBABILITIES: "probabilities",
}


def make_study(
    request: AnyRequest, table: Table, test_table: Table | None, limits: Limits
) -> Study[Any]:
    request = _with_model_names(resolve_columns(request, table))
    grids = [
        _points(model, f"/models/{index}", limits) for index, model in enumerate(request.models)
    ]
    if (count := sum(map(len, grids))) > limits.max_grid_points:
        raise Invalid(
            "/models",
            f"The models and their grids make {count:,} candidates, and the limit "
            f"max_grid_points is {limits.max_grid_points:,}.",
        )
    data = load(request, table, test_table, limits)
    candidates = tuple(
        candidate
        for index, (model, points) in enumerate(zip(request.models, grids, strict=True))
        for candidate in _candidates(model, points, data, f"/models/{index}", limits)
    )
    metrics = _metrics(request, data, candidates)
    _check_compare(request, metrics)
    resolved = request.model_copy(update=_settled(data, metrics))
    return Study(resolved, table, test_table, data, candidates, metrics, limits)


def _settled(data: Data, metrics: Sequence[Metric]) -> dict[str, Any]:
    """Workers start from the resolved request, and must come to the same study and findings."""
    target = data.target
    doubted = any(finding.code == "few_target_values" for finding in data.findings)
    return {
        "task": None if doubted else target.task,
        "positive": None if target.positive is None else target.classes[target.positive],
        "metrics": [metric.name for metric in metrics],
    }


def unavailable_metrics(study: Study[Any]) -> list[Finding]:
    lacking = {
        (candidate.name, metric.name): metric
        for candidate in study.candidates
        for metric in study.metrics
        if metric.needs not in candidate.outputs
    }
    return [
        info(
            "metric_unavailable", f"{name} gives no {NEEDS[metric.needs]}, so has no {metric.name}."
        )
        for (name, _), metric in lacking.items()
    ]


def _with_model_names(request: AnyRequest) -> AnyRequest:
    given = Counter(model.name for model in request.models if model.name)
    taken = set(given)
    named: list[AnyModel] = []
    for index, model in enumerate(request.models):
        if model.name and given[model.name] > 1:
            raise Invalid(f"/models/{index}/name", f"Two models are named {model.name!r}.")
        name = model.name or _unused(_default_name(model), taken)
        taken.add(name)
        named.append(model.model_copy(update={"name": name}))
    return request.model_copy(update={"models": named})


def _default_name(model: AnyModel) -> str:
    if isinstance(model, LoggedModel):
        return model.prediction or model.score or "model"
    return model.estimator if isinstance(model, Model) else "model"


def _unused(name: str, taken: set[str]) -> str:
    options = [name, *(f"{name[:490]} {number}" for number in range(2, len(taken) + 3))]
    return next(option for option in options if option not in taken)


def _points(model: AnyModel, pointer: str, limits: Limits) -> list[Params | None]:
    return grid_points(model, pointer, limits) if isinstance(model, Model) else [None]


def _candidates(
    model: AnyModel, points: list[Params | None], data: Data, pointer: str, limits: Limits
) -> Sequence[Candidate]:
    candidates: Sequence[Candidate]
    if isinstance(model, Model):
        candidates = models.candidates(model, points, data, pointer, limits)
    else:
        candidates = [_logged_candidate(model, pointer)]
    for candidate in candidates:
        _check_threshold(candidate, data, pointer)
    return candidates


def _logged_candidate(model: LoggedModel | RetrainedModel, pointer: str) -> Candidate:
    assert model.name is not None
    runs = model.runs if isinstance(model, RetrainedModel) else [model]
    outputs = ~Outputs(0)
    for run in runs:
        outputs &= logged.outputs_of(run)
    if not outputs:
        raise Invalid(
            pointer,
            "Name the columns that hold this model's `prediction`, `score` or `probabilities`.",
        )
    return Candidate(model.name, model, None, outputs)


def _check_threshold(candidate: Candidate, data: Data, pointer: str) -> None:
    if (threshold := candidate.model.threshold) is None:
        return
    if data.target.positive is None:
        raise Invalid(f"{pointer}/threshold", "A threshold needs a target with two classes.")
    if Outputs.SCORES not in candidate.outputs:
        raise Invalid(f"{pointer}/threshold", f"{candidate.name} gives no score to cut.")
    if Outputs.PROBABILITIES in candidate.outputs and not 0 <= threshold <= 1:
        raise Invalid(
            f"{pointer}/threshold",
            f"The threshold cuts a probability, so it lies between 0 and 1; received {threshold}.",
        )


def _metrics(
    request: AnyRequest, data: Data, candidates: Sequence[Candidate]
) -> tuple[Metric, ...]:
    def given(metric: Metric) -> bool:
        return any(metric.needs in candidate.outputs for candidate in candidates)

    if request.metrics is None:
        defaults = DEFAULT_LOSSES if request.kind == "decomposition" else DEFAULT_METRICS
        usable = tuple(filter(given, (METRICS[name] for name in defaults[data.target.task])))
        if not usable:
            raise Invalid("/models/0", f"For {data.target.task}, name a `prediction` column.")
        return usable
    metrics = [
        _metric(name, data, f"/metrics/{index}") for index, name in enumerate(request.metrics)
    ]
    for index, metric in enumerate(metrics):
        if not given(metric):
            raise Invalid(
                f"/metrics/{index}",
                f"{metric.name} needs {NEEDS[metric.needs]}, which no model here gives.",
            )
    return tuple(dict.fromkeys(metrics))


def _metric(name: str, data: Data, pointer: str) -> Metric:
    task = data.target.task
    if (metric := METRICS.get(name)) is None:
        fitting = [each.name for each in METRICS.values() if each.task == task]
        raise Invalid(pointer, f"There is no metric {name!r}. {suggest(name, fitting)}")
    if metric.task != task:
        raise Invalid(pointer, f"{name} is for {metric.task}, and this job is {task}.")
    if metric.binary_only and data.target.positive is None:
        raise Invalid(
            pointer, f"{name} needs two classes, and there are {len(data.target.classes)}."
        )
    return metric


def _check_compare(request: AnyRequest, metrics: Sequence[Metric]) -> None:
    names = [model.name or "" for model in request.models]
    baseline = request.compare.baseline
    if baseline is not None and baseline not in names:
        raise Invalid(
            "/compare/baseline", f"No model is named {baseline!r}. {suggest(baseline, names)}"
        )
    measured = [metric.name for metric in metrics]
    for name in request.compare.margins:
        if name not in measured:
            raise Invalid(
                "/compare/margins",
                f"{name!r} has a margin but is not among `metrics`. {suggest(name, measured)}",
            )
