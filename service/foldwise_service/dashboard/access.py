"""Who may see a page. A browser sends the key by HTTP Basic, which the API itself never accepts.

Browsers keep such credentials to one origin. A cookie would go to every port of the host.
"""

from base64 import b64decode
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from foldwise.contracts.problems import FoldwiseError, Forbidden, TooLarge, Unauthorized
from foldwise_service.bodies import bounded_stream
from foldwise_service.dashboard.rendering import render
from foldwise_service.errors import HEADERS_BY_STATUS
from foldwise_service.gateway import Caller, authenticate, gateway_of
from foldwise_service.routes.common import caller_of
from foldwise_service.uploads import FORM_BYTES

Endpoint = Callable[[Request], Awaitable[Response]]
Page = Callable[[Request, Caller], Awaitable[Response]]

CHALLENGE = {"WWW-Authenticate": 'Basic realm="Foldwise: give an API key as the password"'}
SIGNED_OUT = "signed-out"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def public(endpoint: Endpoint) -> Endpoint:
    """Refuse other sites' forms, show a refusal as a page, and set the policy."""

    async def guarded(request: Request) -> Response:
        try:
            if request.method == "POST":
                _check_same_origin(request)
            response = await endpoint(request)
        except FoldwiseError as error:
            response = await _refusal(request, error)
        response.headers.update(HEADERS)
        return response

    return guarded


def private(page: Page) -> Endpoint:
    async def signed_in(request: Request) -> Response:
        caller = request.state.caller = await _caller(request)
        if request.method == "POST":
            caller.check_may_write()
        return await page(request, caller)

    return public(signed_in)


def frame(request: Request) -> dict[str, Any]:
    """What every page shows around its content."""
    return {
        "caller": getattr(request.state, "caller", None),
        "signed_in": bool(_browser_key(request)),
        "path": request.scope["path"],
    }


async def show(request: Request, template: str, status: int = 200, **context: Any) -> Response:
    """Not on the store's threads, so that a page can still say that the database is down."""
    text = await run_in_threadpool(render, template, **frame(request), **context)
    return HTMLResponse(text, status, HEADERS_BY_STATUS.get(status))


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)


async def read_form(request: Request) -> QueryParams:
    refusal = TooLarge("", f"The form is over {FORM_BYTES:,} bytes. Send it to POST /v1/jobs.")
    body = b"".join([chunk async for chunk in bounded_stream(request, FORM_BYTES, refusal)])
    return QueryParams(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


async def sign_out(request: Request) -> Response:
    """A browser forgets its key only for another, so this refuses all but a useless one."""
    if _browser_key(request) == SIGNED_OUT:
        return Response(status_code=204)
    return Response(status_code=401, headers=CHALLENGE)


async def _caller(request: Request) -> Caller:
    key = _browser_key(request)
    return await (authenticate(gateway_of(request), key) if key else caller_of(request))


def _browser_key(request: Request) -> str:
    """The password or, if that was left empty, the user name."""
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        credentials = b64decode(encoded).decode() if scheme.lower() == "basic" else ""
    except ValueError:
        return ""
    user, _, password = credentials.partition(":")
    return (password or user).strip()


def _check_same_origin(request: Request) -> None:
    """A browser adds its key to any site's form. No page can forge these headers."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    own = [f"{scheme}://{request.headers.get('host')}" for scheme in ("http", "https")]
    # Browsers send Sec-Fetch-Site only to HTTPS and loopback; it survives a proxy's change of Host.
    if not (origin and (site == "same-origin" if site else origin in own)):
        raise Forbidden(
            "This form was not sent from a page of this dashboard, so nothing was done."
        )


async def _refusal(request: Request, error: FoldwiseError) -> Response:
    if not isinstance(error, Unauthorized):
        return await show(request, "refusal.html", error.status, problem=error.problem())
    response = await show(request, "sign_in.html", error.status)
    response.headers.update(CHALLENGE)
    return response
