"""Log a report to an MLflow run. Needs the `mlflow` extra."""

import re
import time
from collections.abc import Iterator

import mlflow
from mlflow.entities import Metric, RunTag

from foldwise.client.layout import slice_name
from foldwise.client.report import Report
from foldwise.contracts.estimates import Estimate

LONGEST_STEM = 230
"""In bytes, as a key may become a file name. MLflow takes 250, and a suffix may follow."""


def log_report(report: Report, run_id: str | None = None, *, html: str | None = None) -> None:
    """Log the estimates and their bounds as metrics, and the report as HTML and JSON artifacts.

    The run is the active one by default. `html` replaces the report's own tables, for instance
    with the page of charts from `Client.export`.
    """
    run_id = run_id or (mlflow.active_run() or mlflow.start_run()).info.run_id
    tags = {"job": report.job, "kind": report.kind, "summary": report.summary}
    store = mlflow.MlflowClient()
    store.log_batch(
        run_id,
        metrics=list(_metrics(report)),
        tags=[RunTag(f"foldwise.{name}", text) for name, text in tags.items()],
    )
    folder = f"foldwise/{report.job}"
    page = html or f'<!doctype html><meta charset="utf-8">{report.to_html()}'
    store.log_text(run_id, page, f"{folder}/report.html")
    store.log_text(run_id, report.model_dump_json(indent=2), f"{folder}/report.json")


def _metrics(report: Report) -> Iterator[Metric]:
    """The training size is the step, so that MLflow draws a learning curve as one."""
    now = int(time.time() * 1000)
    keys = _distinct_keys([_path(estimate) for estimate in report.estimates])
    for estimate in report.estimates:
        figures = {"": estimate.value, "_low": estimate.low, "_high": estimate.high}
        for suffix, figure in figures.items():
            if figure is not None:
                yield Metric(keys[_path(estimate)] + suffix, figure, now, estimate.train_size or 0)


def _path(estimate: Estimate) -> tuple[str, ...]:
    params = (f"{name}={value}" for name, value in (estimate.params or {}).items())
    parts = estimate.model, *params, slice_name(estimate.slice), estimate.metric, estimate.quantity
    return tuple(filter(None, parts))


def _distinct_keys(paths: list[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """A key for each path. Those that MLflow's alphabet merges, `<5` and `>5`, are numbered."""
    keys: dict[tuple[str, ...], str] = {}
    seen: dict[str, int] = {}
    for path in dict.fromkeys(paths):
        parts = [re.sub(r"[^\w. -]|^\.", "_", part) for part in path]
        ending = "/".join(parts[-2:])
        start = "/".join(parts[:-2]).encode()[: LONGEST_STEM - len(ending)]
        key = f"{start.decode(errors='ignore').rstrip('/')}/{ending}"
        seen[key] = seen.get(key, 0) + 1
        keys[path] = key if seen[key] == 1 else f"{key}-{seen[key]}"
    return keys
