"""Each request gets an id, a line in the log and a place in a histogram."""

import re
import secrets
import time
from functools import cache
from http import HTTPMethod

import structlog
from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars, clear_contextvars

BUCKETS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 60)
CALLERS_ID = re.compile(rb"[\w.:-]{1,64}")

log = structlog.get_logger()


def request_histogram() -> Histogram:
    return Histogram(
        "foldwise_request_seconds",
        "Time to answer a request, waiting included.",
        ["method", "route", "status"],
        buckets=BUCKETS,
        registry=None,
    )


class Observe:
    def __init__(self, app: ASGIApp, histogram: Histogram) -> None:
        self.app = app
        self._series = cache(histogram.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, status, request_id = time.perf_counter(), 500, _request_id(scope)
        clear_contextvars()
        bind_contextvars(request_id=request_id.decode())
        added = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]

        async def stamped_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        try:
            return await self.app(scope, receive, stamped_send)
        finally:
            self._record(scope, status, time.perf_counter() - began)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, never the URL: that is the caller's text, and may hold a secret.
        route = getattr(scope.get("route"), "path", "unmatched")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._series(method, route, status).observe(seconds)
        log.info("request", method=method, route=route, status=status, ms=round(1000 * seconds, 2))


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and CALLERS_ID.fullmatch(value):
            return bytes(value)
    return secrets.token_hex(8).encode()
