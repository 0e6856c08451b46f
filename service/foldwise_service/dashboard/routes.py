"""The dashboard's addresses. Only a POST changes anything."""

from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from foldwise_service import openapi
from foldwise_service.dashboard import access, dataset_pages, job_pages, lists, trend
from foldwise_service.dashboard.access import private, public, show
from foldwise_service.dashboard.rendering import STATIC
from foldwise_service.gateway import gateway_of
from foldwise_service.routes.results import report_reply, rows_reply


async def _reference(request: Request) -> Response:
    """Public, as /openapi.json is."""
    return await show(
        request, "reference.html", api=await gateway_of(request).run(openapi.document)
    )


ROUTES: list[BaseRoute] = [
    APIRoute("/", private(lists.home)),
    APIRoute("/datasets", private(lists.list_datasets)),
    APIRoute("/datasets", private(dataset_pages.upload), methods=["POST"]),
    APIRoute("/datasets/{id}", private(dataset_pages.show_dataset)),
    APIRoute("/datasets/{id}/delete", private(dataset_pages.delete_dataset), methods=["POST"]),
    APIRoute("/datasets/{id}/new-job", private(dataset_pages.new_job)),
    APIRoute("/datasets/{id}/new-job", private(dataset_pages.start_job), methods=["POST"]),
    APIRoute("/jobs", private(lists.list_jobs)),
    APIRoute("/jobs/{id}", private(job_pages.show_job)),
    APIRoute("/jobs/{id}/progress", private(job_pages.progress)),
    APIRoute("/jobs/{id}/report", private(report_reply)),
    APIRoute("/jobs/{id}/rows", private(rows_reply)),
    APIRoute("/jobs/{id}/cancel", private(job_pages.cancel_job), methods=["POST"]),
    APIRoute("/jobs/{id}/delete", private(job_pages.delete_job), methods=["POST"]),
    APIRoute("/estimates", private(trend.follow)),
    APIRoute("/docs", public(_reference)),
    APIRoute("/sign-in", public(access.sign_in), methods=["POST"]),
    APIRoute("/sign-out", public(access.sign_out), methods=["POST"]),
    Mount("/static", StaticFiles(directory=STATIC)),
]
