"""Read request bodies as they arrive, and stop at the limit."""

from collections.abc import AsyncIterator

from starlette.requests import Request

from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import TooLarge


async def bounded_stream(request: Request, most: int, refusal: TooLarge) -> AsyncIterator[bytes]:
    """A declared length past the limit is refused before any of the body is read."""
    if int(request.headers.get("content-length", 0)) > most:
        raise refusal
    received = 0
    async for chunk in request.stream():
        if (received := received + len(chunk)) > most:
            raise refusal
        yield chunk


async def read_body(request: Request, limits: Limits) -> bytes:
    refusal = TooLarge(
        "",
        f"The request is over {limits.max_request_bytes:,} bytes (max_request_bytes). "
        "Upload a large table to /v1/datasets, and name it in `dataset`.",
    )
    chunks = bounded_stream(request, limits.max_request_bytes, refusal)
    return b"".join([chunk async for chunk in chunks])
