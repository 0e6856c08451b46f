"""Routes for what jobs found: reports, rows and estimates."""

from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from foldwise.contracts.jobs import EstimatePage
from foldwise.contracts.queries import EstimateQuery, ReportQuery, RowsQuery
from foldwise.contracts.reports import Report
from foldwise_service import exports, jobs
from foldwise_service.dashboard.reports import report_file
from foldwise_service.gateway import Caller
from foldwise_service.queries import parse_query
from foldwise_service.routes.common import JsonText, caller_of, described

router = APIRouter(prefix="/v1", tags=["results"])

CSV, HTML, PARQUET = "text/csv", "text/html", "application/vnd.apache.parquet"
ROW_FORMATS = {"csv": (CSV, exports.as_csv), "parquet": (PARQUET, exports.as_parquet)}
_TEXT = {"schema": {"type": "string"}}
_BINARY = {"schema": {"type": "string", "format": "binary"}}


@router.get(
    "/jobs/{id}/report",
    response_model=Report,
    responses={200: {"content": {CSV: _TEXT, HTML: _TEXT}}},
    openapi_extra=described(query=ReportQuery, problems=(404, 409)),
)
async def get_report(id: str, request: Request) -> Response:
    """The report of a job that has succeeded.

    As CSV: its estimates, one on each line. As HTML: one file with charts, which loads nothing.
    """
    return await report_reply(request, await caller_of(request))


@router.get(
    "/jobs/{id}/rows",
    response_class=StreamingResponse,
    responses={200: {"content": {CSV: _TEXT, PARQUET: _BINARY}}},
    openapi_extra=described(query=RowsQuery, problems=(404, 409)),
)
async def get_rows(id: str, request: Request) -> Response:
    """Results for each row of the table, such as its predictions or its bias and variance."""
    return await rows_reply(request, await caller_of(request))


@router.get("/estimates", response_model=EstimatePage, openapi_extra=described(query=EstimateQuery))
async def list_estimates(request: Request) -> Response:
    """Estimates across the project's jobs, to follow a metric over time. Times apply to `as_of`."""
    caller = await caller_of(request)
    query = parse_query(request.query_params, EstimateQuery)
    return JsonText((await jobs.list_estimates(caller, query)).json())


async def report_reply(request: Request, caller: Caller) -> Response:
    query = parse_query(request.query_params, ReportQuery)
    job = await jobs.find_job(caller, request.path_params["id"])
    report, name = jobs.report_json(job), _attachment(f"{job.id}-report.{query.format}")
    if query.format == "html":
        return Response(await report_file(job), headers=name, media_type=HTML)
    if query.format == "csv":
        table = await caller.gateway.digest(len(report), partial(exports.report_csv, report))
        return Response(table, headers=name, media_type=CSV)
    return JsonText(report)


async def rows_reply(request: Request, caller: Caller) -> Response:
    query = parse_query(request.query_params, RowsQuery)
    job = await jobs.find_job(caller, request.path_params["id"])
    media_type, export = ROW_FORMATS[query.format]
    chunks = await jobs.stream_rows(caller, job, export)
    return StreamingResponse(chunks, 200, _attachment(f"{job.id}-rows.{query.format}"), media_type)


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
