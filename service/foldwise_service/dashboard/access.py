"""Who may see a page. A cookie holds the key's ticket, which the API itself never accepts."""

import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl, quote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from foldwise.contracts.problems import FoldwiseError, Forbidden, Invalid, TooLarge, Unauthorized
from foldwise.store.keys import ticket_of
from foldwise_service.bodies import bounded_stream
from foldwise_service.dashboard.rendering import render
from foldwise_service.errors import HEADERS_BY_STATUS
from foldwise_service.gateway import Caller, authenticate, gateway_of
from foldwise_service.routes.common import caller_of
from foldwise_service.uploads import FORM_BYTES

Endpoint = Callable[[Request], Awaitable[Response]]
Page = Callable[[Request, Caller], Awaitable[Response]]

COOKIE = "foldwise_ticket"
OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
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
        "has_cookie": COOKIE in request.cookies,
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


async def sign_in(request: Request) -> Response:
    form = await read_form(request)
    ticket, wanted = ticket_of(form.get("key", "").strip()), form.get("next", "")
    onward = wanted if OWN_PATH.fullmatch(wanted) else "/"
    try:
        await authenticate(gateway_of(request), ticket)
    except Unauthorized:
        fault = Invalid("/key", "This key is unknown or revoked.").problem()
        return await show(request, "sign_in.html", 401, onward=onward, problem=fault)
    response = go_to(onward)
    # Behind a proxy that ends TLS, only the browser's Origin tells that the page came by HTTPS.
    secure = request.headers["origin"].startswith("https:")
    response.set_cookie(COOKIE, ticket, secure=secure, httponly=True, samesite="lax")
    return response


async def sign_out(request: Request) -> Response:
    response = go_to("/")
    response.delete_cookie(COOKIE)
    return response


async def _caller(request: Request) -> Caller:
    if COOKIE in request.cookies:
        return await authenticate(gateway_of(request), request.cookies[COOKIE])
    return await caller_of(request)


def _check_same_origin(request: Request) -> None:
    """SameSite alone would trust other ports and subdomains. No page can forge these headers."""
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
    query = request.scope["query_string"].decode("latin-1")
    here = quote(request.scope["path"]) + (f"?{query}" if query else "")
    onward = here if request.method == "GET" else "/"
    return await show(request, "sign_in.html", 401, onward=onward, problem=None)
