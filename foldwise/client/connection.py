"""HTTP calls that are safe to repeat, and are repeated when the service is briefly away."""

import random
import time
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import httpx
from pydantic import ValidationError

from foldwise.client.errors import ClientError, ServiceError, Unreachable
from foldwise.contracts.problems import Problem

PASSING_STATUSES = {429, 502, 503, 504}
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30.0
# The reply to an upload comes only once the whole file has been read and typed.
TIMEOUT = httpx.Timeout(600.0, connect=10.0)


class Connection:
    def __init__(
        self, url: str, api_key: str | None, retries: int, transport: httpx.BaseTransport | None
    ) -> None:
        if not url.startswith(("http://", "https://")):
            raise ClientError(
                f"The service's URL must start with http:// or https://, not {url!r}."
            )
        self.retries = retries
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
            timeout=TIMEOUT,
            transport=transport,
        )

    def call(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        """A successful reply. All attempts at a POST share a key, so only one takes effect."""
        if method == "POST":
            key = {"Idempotency-Key": str(uuid.uuid4())}
            arguments["headers"] = key | arguments.get("headers", {})
        response = self._persist(method, path, arguments)
        if not response.is_success:
            raise ServiceError(_problem(response))
        return response

    def items(self, path: str, filters: Mapping[str, Any]) -> Iterator[Any]:
        """Every item of a list, fetching each page when it is reached."""
        query = dict(filters)
        while True:
            page = self.call("GET", path, params=query).json()
            yield from page["data"]
            if not page["has_more"]:
                return
            query["starting_after"] = page["data"][-1]["id"]

    def _persist(self, method: str, path: str, arguments: dict[str, Any]) -> httpx.Response:
        for attempt in range(self.retries):
            try:
                response = self.http.request(method, path, **arguments)
            except httpx.TransportError:
                time.sleep(_pause(attempt))
                continue
            if response.status_code not in PASSING_STATUSES:
                return response
            time.sleep(_pause(attempt, response.headers.get("Retry-After", "")))
        try:
            return self.http.request(method, path, **arguments)
        except httpx.TransportError as error:
            address = self.http.base_url.copy_with(userinfo=b"")
            raise Unreachable(f"No answer from {address}: {error}") from error


def _pause(attempt: int, retry_after: str = "") -> float:
    backoff = FIRST_PAUSE_SECONDS * 2.0**attempt * random.uniform(0.75, 1.25)
    return min(int(retry_after) if retry_after.isdecimal() else backoff, LONGEST_PAUSE_SECONDS)


def _problem(response: httpx.Response) -> Problem:
    try:
        return Problem.model_validate_json(response.content)
    except ValidationError:
        status, phrase = response.status_code, response.reason_phrase
        detail = (
            f"{response.url.path} answered {status} {phrase}, and not as Foldwise does. "
            "Check the URL, and any proxy on the way."
        )
        return Problem(title=phrase, status=status, detail=detail)
