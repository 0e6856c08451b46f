"""The ASGI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware

from foldwise.store import endings
from foldwise.store.settings import Settings
from foldwise_service import errors, openapi
from foldwise_service.dashboard.routes import ROUTES as PAGES
from foldwise_service.gateway import Gateway
from foldwise_service.keyless import KeepLocal
from foldwise_service.observing import Observe, request_histogram
from foldwise_service.routes import ROUTES
from foldwise_service.scratch import remove_abandoned
from foldwise_service.submission import warm_up


def create_app(settings: Settings) -> FastAPI:
    gateway, request_seconds = Gateway(settings), request_histogram()
    app = FastAPI(
        routes=[*ROUTES, *PAGES],
        middleware=[Middleware(Observe, request_seconds), *_guards(gateway)],
        exception_handlers={
            HTTPException: errors.answer_http_error,
            RequestValidationError: errors.answer_invalid_parameter,
        },
        lifespan=_lifespan,
        # FastAPI's own pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.openapi = openapi.document  # type: ignore[method-assign]
    app.state.gateway, app.state.request_seconds = gateway, request_seconds
    return app


def stop_waiting(app: FastAPI) -> None:
    """Answer every `Prefer: wait` now. Call it on the event loop when the server begins to stop."""
    app.state.gateway.waiters.dismiss()


def _guards(gateway: Gateway) -> list[Middleware]:
    """Outermost first."""
    guards = [Middleware(errors.AnswerFailures)]
    if gateway.settings.cors_origins:
        guards.insert(0, _cors(gateway.settings))
    if gateway.settings.allow_keyless:
        guards.append(Middleware(KeepLocal, gateway))
    return guards


def _cors(settings: Settings) -> Middleware:
    return Middleware(
        CORSMiddleware,
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["Authorization", "Idempotency-Key", "Prefer", "X-Request-Id"],
        expose_headers=[
            "Content-Disposition", "Location", "Preference-Applied", "Retry-After", "X-Request-Id",
        ],
    )  # fmt: skip


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    gateway: Gateway = app.state.gateway
    remove_abandoned(gateway.scratch)
    warm_up(gateway)
    soon = asyncio.get_running_loop().call_soon_threadsafe
    with endings.listening(gateway.store.database, lambda job: soon(gateway.waiters.wake, job)):
        yield
