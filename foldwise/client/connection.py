"""HTTP calls that are safe to repeat, and are repeated when the service is briefly away."""

import random
import time
import uuid
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError

from foldwise.client.errors import ClientError, ServiceError, Unreachable
from foldwise.contracts.base import Output
from foldwise.contracts.jobs import DatasetPage, EstimatePage, JobPage
from foldwise.contracts.problems import Problem

Reply = TypeVar("Reply", bound=Output)

PASSING_STATUSES = {429, 502, 503, 504}
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30.0
# The reply to an upload comes only once the whole file has been read and typed.
TIMEOUT = httpx.Timeout(600.0, connect=10.0)


class Connection:
    def __init__(
        self, url: str, api_key: str | None, retries: int, transport: httpx.BaseTransport | None
    ) -> None:
        self.retries = retries
        self.http = httpx.Client(
            base_url=_base_url(url), headers=_bearer(api_key), timeout=TIMEOUT, transport=transport
        )

    def call(
        self, method: str, path: str, patient: bool = False, **arguments: Any
    ) -> httpx.Response:
        """A successful reply. All attempts at a POST share a key, so only one takes effect.

        A `patient` call has twice the retries, which by default outlast a restart or a failover.
        """
        if method == "POST":
            key = {"Idempotency-Key": str(uuid.uuid4())}
            arguments["headers"] = key | arguments.get("headers", {})
        response = self._persist(method, path, arguments, self.retries * (2 if patient else 1))
        if not response.is_success:
            raise ServiceError(_problem(response))
        return response

    def read(self, shape: type[Reply], method: str, path: str, **arguments: Any) -> Reply:
        response = self.call(method, path, **arguments)
        try:
            # A reply echoes its request, which from a newer server may have fields that we refuse.
            return shape.model_validate_json(response.content, extra="ignore")
        except ValidationError as error:
            raise ServiceError(_foreign_reply(response)) from error

    def items(
        self,
        shape: type[DatasetPage | JobPage | EstimatePage],
        path: str,
        filters: Mapping[str, Any],
    ) -> Iterator[Any]:
        """Every item of a list, fetching each page when it is reached."""
        query = dict(filters)
        while True:
            page = self.read(shape, "GET", path, params=query)
            yield from page.data
            if not page.has_more:
                return
            query["starting_after"] = page.data[-1].id

    def _persist(
        self, method: str, path: str, arguments: dict[str, Any], retries: int
    ) -> httpx.Response:
        attempt = 0
        while True:
            try:
                response = self.http.request(method, path, **arguments)
            except httpx.RequestError as error:
                if attempt >= retries:
                    address = self.http.base_url.copy_with(userinfo=b"")
                    raise Unreachable(f"No answer from {address}: {error}") from error
                time.sleep(_pause(attempt))
            else:
                if attempt and (method, response.status_code) == ("DELETE", 404):
                    return httpx.Response(204)  # An earlier attempt did it, and its reply was lost.
                if attempt >= retries or response.status_code not in PASSING_STATUSES:
                    return response
                time.sleep(_pause(attempt, response.headers.get("Retry-After", "")))
            attempt += 1


def _base_url(url: str) -> httpx.URL:
    if not url.startswith(("http://", "https://")):
        raise ClientError(f"The service's URL must start with http:// or https://, not {url!r}.")
    try:
        return httpx.URL(url)
    except httpx.InvalidURL as error:
        raise ClientError(f"The service's URL cannot be read. {error}.") from None


def _bearer(api_key: str | None) -> dict[str, str]:
    key = (api_key or "").strip()
    # httpx would refuse it too, but with the key in its message.
    if not (key.isascii() and key.isprintable()):
        raise ClientError("The API key holds a character that no key has. Copy it again.")
    return {"Authorization": f"Bearer {key}"} if key else {}


def _pause(attempt: int, retry_after: str = "") -> float:
    backoff = FIRST_PAUSE_SECONDS * 2.0**attempt * random.uniform(0.75, 1.25)
    return min(
        max(backoff, int(retry_after) if retry_after.isdecimal() else 0), LONGEST_PAUSE_SECONDS
    )


def _problem(response: httpx.Response) -> Problem:
    try:
        return Problem.model_validate_json(response.content)
    except ValidationError:
        return _foreign_reply(response)


def _foreign_reply(response: httpx.Response) -> Problem:
    status, phrase = response.status_code, response.reason_phrase
    detail = (
        f"{response.url.path} answered {status} {phrase}, and not as Foldwise does. "
        "Check the URL, and any proxy on the way."
    )
    return Problem(title=phrase, status=status, detail=detail)
