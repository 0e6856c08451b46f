"""The dashboard's addresses. Only a POST changes anything."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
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
    Route("/", private(lists.home)),
    Route("/datasets", private(lists.list_datasets)),
    Route("/datasets", private(dataset_pages.upload), methods=["POST"]),
    Route("/datasets/{id}", private(dataset_pages.show_dataset)),
    Route("/datasets/{id}/delete", private(dataset_pages.delete_dataset), methods=["POST"]),
    Route("/datasets/{id}/new-job", private(dataset_pages.new_job)),
    Route("/datasets/{id}/new-job", private(dataset_pages.start_job), methods=["POST"]),
    Route("/jobs", private(lists.list_jobs)),
    Route("/jobs/{id}", private(job_pages.show_job)),
    Route("/jobs/{id}/progress", private(job_pages.progress)),
    Route("/jobs/{id}/report", private(report_reply)),
    Route("/jobs/{id}/rows", private(rows_reply)),
    Route("/jobs/{id}/cancel", private(job_pages.cancel_job), methods=["POST"]),
    Route("/jobs/{id}/delete", private(job_pages.delete_job), methods=["POST"]),
    Route("/estimates", private(trend.follow)),
    Route("/docs", public(_reference)),
    Route("/sign-in", public(access.sign_in), methods=["POST"]),
    Route("/sign-out", public(access.sign_out), methods=["POST"]),
    Mount("/static", StaticFiles(directory=STATIC)),
]
