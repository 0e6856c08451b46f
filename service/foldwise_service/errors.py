"""Every failure becomes an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus

import structlog
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.contracts.problems import FoldwiseError, Malformed, Problem
from foldwise.store.outages import log_outage
from foldwise_service.field_errors import invalid_fields

PROBLEM_JSON = "application/problem+json"
HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}

log = structlog.get_logger()


def problem_response(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    headers = headers or HEADERS_BY_STATUS.get(problem.status)
    return Response(problem.model_dump_json(), problem.status, headers, PROBLEM_JSON)


async def answer_http_error(request: Request, error: HTTPException) -> Response:
    """The router's own refusals."""
    details = {
        404: f"Nothing is at {request.scope['path'][:200]!r}. /openapi.json lists the routes.",
        405: f"This route does not take {request.method}. /openapi.json lists what it does take.",
    }
    status = error.status_code
    detail = details.get(status, error.detail)
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return problem_response(problem, error.headers)


async def answer_invalid_parameter(request: Request, error: RequestValidationError) -> Response:
    faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
    return problem_response(invalid_fields(faults, None).problem())


class AnswerFailures:
    """Sits inside the CORS and logging layers, so that a 500 too has their headers."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = scope["type"] != "http"

        async def watched_send(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self.app(scope, receive, watched_send)
        except Exception as error:
            if started:
                raise  # The server drops the connection, so half a download never looks whole.
            await problem_response(_problem_for(error))(scope, receive, send)


def _problem_for(error: Exception) -> Problem:
    if isinstance(error, ClientDisconnect):
        return Malformed("", "The connection closed before the body ended.").problem()
    if not isinstance(error, FoldwiseError):
        log.error("unexpected_error", exc_info=error)
        detail = "Foldwise failed. Its log has the cause, under this reply's X-Request-Id."
        return FoldwiseError(detail).problem()
    if error.status >= 500:
        log_outage(error)
    return error.problem()
