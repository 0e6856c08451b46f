"""Routes for what jobs found: reports, rows and estimates."""

from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from foldwise.contracts.jobs import EstimatePage
from foldwise.contracts.queries import EstimateQuery, ReportQuery, RowsQuery
from foldwise.contracts.reports import Report
from foldwise_service import exports, jobs
from foldwise_service.queries import parse_query
from foldwise_service.routes.common import JsonText, caller_of, described

router = APIRouter(prefix="/v1", tags=["results"])

CSV, PARQUET = "text/csv", "application/vnd.apache.parquet"
ROW_FORMATS = {"csv": (CSV, exports.as_csv), "parquet": (PARQUET, exports.as_parquet)}
_TEXT = {"schema": {"type": "string"}}
_BINARY = {"schema": {"type": "string", "format": "binary"}}


@router.get(
    "/jobs/{id}/report",
    response_model=Report,
    responses={200: {"content": {CSV: _TEXT}}},
    openapi_extra=described(query=ReportQuery, problems=(404, 409)),
)
async def get_report(id: str, request: Request) -> Response:
    """The report of a job that has succeeded. As CSV: its estimates, one on each line."""
    caller = await caller_of(request)
    query = parse_query(request.query_params, ReportQuery)
    report = jobs.report_json(await jobs.find_job(caller, id))
    if query.format == "csv":
        table = await caller.gateway.digest(len(report), partial(exports.report_csv, report))
        return Response(table, headers=_attachment(f"{id}-report.csv"), media_type=CSV)
    return JsonText(report)


@router.get(
    "/jobs/{id}/rows",
    response_class=StreamingResponse,
    responses={200: {"content": {CSV: _TEXT, PARQUET: _BINARY}}},
    openapi_extra=described(query=RowsQuery, problems=(404, 409)),
)
async def get_rows(id: str, request: Request) -> Response:
    """Results for each row of the table, such as its predictions or its bias and variance."""
    caller = await caller_of(request)
    query = parse_query(request.query_params, RowsQuery)
    media_type, export = ROW_FORMATS[query.format]
    chunks = await jobs.stream_rows(caller, await jobs.find_job(caller, id), export)
    return StreamingResponse(chunks, 200, _attachment(f"{id}-rows.{query.format}"), media_type)


@router.get(
    "/estimates",
    response_model=EstimatePage,
    openapi_extra=described(query=EstimateQuery, problems=(404,)),
)
async def list_estimates(request: Request) -> Response:
    """Estimates across the project's jobs, to follow a metric over time. Times apply to `as_of`."""
    caller = await caller_of(request)
    query = parse_query(request.query_params, EstimateQuery)
    return JsonText((await jobs.list_estimates(caller, query)).json())


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
