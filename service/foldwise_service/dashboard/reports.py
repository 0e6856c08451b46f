"""A report, arranged for reading: on its job's page, or as a file that stands alone."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from typing import Any

from markupsafe import Markup

from foldwise.contracts.estimates import Estimate
from foldwise.contracts.jobs import Job
from foldwise.contracts.problems import Invalid, suggest
from foldwise.contracts.reports import Report
from foldwise.store.jobs import StoredJob
from foldwise_service.dashboard.charts import charts_of
from foldwise_service.dashboard.charts.view import View, label, name
from foldwise_service.dashboard.rendering import STATIC, render, with_charts
from foldwise_service.dashboard.report_tables import tables_of


async def report_file(job: StoredJob) -> str:
    """One page with every metric, which loads nothing and runs nothing."""
    return await with_charts(partial(_file, job))


def arranged(report: Report, metrics: Sequence[str]) -> dict[str, Any]:
    """What the template needs to chart these metrics."""
    known = metrics_of(report)
    for metric in metrics:
        if metric not in known:
            raise Invalid("/metric", f"This report has no {metric!r}. {suggest(metric, known)}")
    headlines = _headlines(report)
    return {
        "report": report,
        "findings": sorted(report.findings, key=lambda finding: finding.severity != "warning"),
        "headlines": headlines,
        "leader": label(headlines[0]) if headlines else "",
        "charts": _charts(report, metrics),
        "tables": tables_of(report, metrics),
    }


def metrics_of(report: Report) -> list[str]:
    return list(dict.fromkeys(estimate.metric for estimate in report.estimates))


def _charts(report: Report, metrics: Sequence[str]) -> dict[str, list[Any]]:
    """By metric. One that does not depend on the metric is shown once."""
    seen: set[Any] = set()
    charts = {}
    for metric in metrics:
        charts[metric] = [one for one in charts_of(View(report, metric)) if one not in seen]
        seen.update(charts[metric])
    return charts


def _headlines(report: Report) -> list[Estimate]:
    """Each metric's answer, for the candidate that is best by the first."""
    views = [View(report, metric) for metric in metrics_of(report)]
    leaders = views[0].ranked(views[0].headline) if views else []
    found = (view.final(view.headline).get(name(each)) for each in leaders[:1] for view in views)
    return [estimate for estimate in found if estimate]


def _file(stored: StoredJob) -> str:
    job = Job.model_validate_json(stored.json())
    assert job.report
    style = (STATIC / "style.css").read_text(encoding="utf-8")
    return render(
        "report_file.html",
        job=job,
        style=Markup(style),
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
        **arranged(job.report, metrics_of(job.report)),
    )
