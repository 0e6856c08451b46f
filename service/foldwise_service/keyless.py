"""Without a key, only programs on this machine get in, and no web page that they visit."""

import re

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from foldwise.contracts.problems import Forbidden
from foldwise_service.gateway import Gateway

LOOPBACK_ADDRESS = re.compile(r"(::ffff:)?127(\.\d+){3}|::1")
LOOPBACK_HOST = re.compile(r"(localhost\.?|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
PROXY_HEADERS = frozenset(
    {
        b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto",
        b"x-real-ip", b"cf-connecting-ip", b"true-client-ip",
    }
)  # fmt: skip


class KeepLocal:
    """Guards every route until the first key exists. From then on, keys do."""

    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        self.app, self.gateway = app, gateway

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        origins = self.gateway.settings.cors_origins
        fault = scope["type"] == "http" and _fault(HTTPConnection(scope), origins)
        if fault and await self.gateway.access.get(""):
            raise Forbidden(
                f"{fault}, and without an API key this service answers only its own machine. Make "
                "a key with `foldwise keys create --project default`, and send that."
            )
        await self.app(scope, receive, send)


def _fault(request: HTTPConnection, allowed_origins: tuple[str, ...]) -> str | None:
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if any(name in PROXY_HEADERS for name, _ in request.scope["headers"]):
        return "The request came through a proxy"
    if not (request.client and LOOPBACK_ADDRESS.fullmatch(request.client.host)):
        return "The request came from another machine"
    # A page can point its own name at 127.0.0.1 (DNS rebinding), but Host then bears that name.
    if not LOOPBACK_HOST.fullmatch(host):
        return f"The request is addressed to {host[:80]!r}"
    if origin is not None and origin != f"http://{host}" and origin not in allowed_origins:
        return f"The request came from a page at {origin[:80]!r}"
    return None
