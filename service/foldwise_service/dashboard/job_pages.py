"""A job's page: its progress, and then its report."""

from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from foldwise.contracts.jobs import Job, ListedJob
from foldwise_service import jobs
from foldwise_service.dashboard.access import frame, go_to, show
from foldwise_service.dashboard.lists import dataset_names, parsed
from foldwise_service.dashboard.rendering import render, with_charts
from foldwise_service.dashboard.reports import arranged, metrics_of
from foldwise_service.gateway import Caller

REFRESH_SECONDS = 1.0


async def show_job(request: Request, caller: Caller) -> Response:
    stored = await jobs.find_job(caller, request.path_params["id"])
    job = await parsed(caller, Job, stored.json())
    names = await dataset_names(caller, [job])
    context = {"job": job, "dataset_names": names, "has_rows": bool(stored.rows_blob_id)}
    if job.report is None:
        return await show(request, "job.html", 200, report=None, **context)
    metrics = [chosen] if (chosen := request.query_params.get("metric")) else []
    page = partial(_report_page, job, metrics, frame(request) | context)
    return HTMLResponse(await with_charts(page))


async def progress(request: Request, caller: Caller) -> Response:
    """The part of the page that changes, after a moment; or no content, once the job has ended."""
    stored = await jobs.find_job(caller, request.path_params["id"])
    stored = await jobs.wait_for_end(caller, stored, REFRESH_SECONDS)
    if stored.has_ended:
        return Response(status_code=204)
    return await show(request, "progress.html", job=await parsed(caller, ListedJob, stored.listed))


async def cancel_job(request: Request, caller: Caller) -> Response:
    job = await jobs.cancel_job(caller, request.path_params["id"])
    return go_to(f"/jobs/{job.id}")


async def delete_job(request: Request, caller: Caller) -> Response:
    await jobs.delete_job(caller, request.path_params["id"])
    return go_to("/jobs")


def _report_page(job: Job, metrics: list[str], context: dict[str, Any]) -> str:
    assert job.report
    return render(
        "job.html", **context, **arranged(job.report, metrics or metrics_of(job.report)[:1])
    )
