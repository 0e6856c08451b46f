"""Routes that start, poll, list and stop jobs."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from foldwise.contracts.jobs import Job, JobPage, Validation
from foldwise.contracts.queries import JobQuery, SubmitQuery
from foldwise.store.jobs import StoredJob
from foldwise_service import jobs, submission
from foldwise_service.bodies import read_body
from foldwise_service.examples import EXAMPLES
from foldwise_service.gateway import Caller
from foldwise_service.queries import parse_query
from foldwise_service.routes.common import (
    IDEMPOTENCY_KEY,
    PREFER,
    JsonText,
    caller_of,
    described,
    idempotency_key,
)
from foldwise_service.waiting import preferred_wait


class DirectRoute(APIRoute):
    """Passes the request and its path's text straight on, sparing polls FastAPI's own parsing."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            response: Response = await self.endpoint(request=request, **request.path_params)
            return response

        return handle


router = APIRouter(prefix="/v1/jobs", tags=["jobs"], route_class=DirectRoute)

_REQUEST = {"schema": {"$ref": "#/components/schemas/JobRequest"}, "examples": EXAMPLES}


@router.post(
    "",
    status_code=202,
    response_model=Job,
    response_description="The job. Read `status`, even after waiting.",
    responses={200: {"model": Validation, "description": "The answer to `validate_only`."}},
    openapi_extra=described(
        PREFER,
        IDEMPOTENCY_KEY,
        query=SubmitQuery,
        body={"application/json": _REQUEST},
        problems=(400, 404, 413, 429),
    ),
)
async def submit_job(request: Request) -> Response:
    """Start a job. Whatever can be known to be wrong with it is refused now."""
    caller = await caller_of(request)
    query = parse_query(request.query_params, SubmitQuery)
    body = await read_body(request, caller.gateway.limits)
    if query.validate_only:
        return JsonText((await submission.validate(caller, body)).model_dump_json())
    job = await submission.submit(caller, body, idempotency_key(request))
    del body  # Not held through the wait.
    return await _answer(request, caller, job, 202, {"Location": f"/v1/jobs/{job.id}"})


@router.get("/{id}", response_model=Job, openapi_extra=described(PREFER, problems=(404,)))
async def get_job(id: str, request: Request) -> Response:
    """Poll a job. It has its report once it has succeeded."""
    caller = await caller_of(request)
    return await _answer(request, caller, await jobs.find_job(caller, id), 200, {})


@router.get("", response_model=JobPage, openapi_extra=described(query=JobQuery))
async def list_jobs(request: Request) -> Response:
    """List the project's jobs, newest first, without reports. Times apply to `created_at`."""
    caller = await caller_of(request)
    query = parse_query(request.query_params, JobQuery)
    return JsonText((await jobs.list_jobs(caller, query)).json())


@router.post("/{id}/cancel", response_model=Job, openapi_extra=described(problems=(404,)))
async def cancel_job(id: str, request: Request) -> Response:
    """Stop a job. One that has already ended stays as it is."""
    caller = await caller_of(request)
    return JsonText((await jobs.cancel_job(caller, id)).json())


@router.delete("/{id}", status_code=204, openapi_extra=described(problems=(404,)))
async def delete_job(id: str, request: Request) -> Response:
    """Stop a job if need be, and delete it with its report, rows, estimates and inline data."""
    caller = await caller_of(request)
    await jobs.delete_job(caller, id)
    return Response(status_code=204)


async def _answer(
    request: Request, caller: Caller, job: StoredJob, status: int, headers: dict[str, str]
) -> Response:
    if seconds := preferred_wait(",".join(request.headers.getlist("prefer"))):
        job = await jobs.wait_for_end(caller, job, seconds)
        headers["Preference-Applied"] = f"wait={seconds:g}"
    if not job.has_ended:
        headers["Retry-After"] = "1"
    return JsonText(job.json(), status, headers)
