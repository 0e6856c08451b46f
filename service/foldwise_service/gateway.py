"""What one gateway process holds, and who is calling it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from anyio import CapacityLimiter, move_on_after, to_thread
from sqlalchemy import Connection
from starlette.requests import HTTPConnection
from structlog.contextvars import bind_contextvars

from foldwise.contracts.problems import Forbidden, Unauthorized
from foldwise.store.handle import open_store
from foldwise.store.jobs import find_jobs
from foldwise.store.keys import find_access
from foldwise.store.settings import Settings
from foldwise.store.storage import StorageFailing
from foldwise_service.lookups import Lookup
from foldwise_service.table_cache import TableCache
from foldwise_service.waiting import Waiters

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

LARGE_INPUT_BYTES = 2**20
STORAGE_PATIENCE_SECONDS = 3.0
"""s3fs retries a silent bucket for minutes."""


class Gateway:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.limits = settings, settings.limits
        self.store = open_store(settings)
        self.scratch = settings.home / "uploads"
        self.tables = TableCache(self.store.blobs)
        self.waiters = Waiters()
        find = partial(find_access, allow_keyless=settings.allow_keyless)
        self.access = Lookup(self.store.database, find)
        self.jobs = Lookup(self.store.database, find_jobs)
        # Apart, so that neither lists nor submissions can crowd the other out.
        self._threads = CapacityLimiter(8)
        self._storage_calls = CapacityLimiter(8)
        self._small_inputs = CapacityLimiter(8)
        self._large_inputs = CapacityLimiter(max(2, (os.cpu_count() or 1) // 2))

    async def run(self, work: Callable[[], Result]) -> Result:
        """Do brief work with the store in a thread."""
        return await to_thread.run_sync(work, limiter=self._threads)

    async def reach_storage(self, work: Callable[[], Result]) -> Result:
        """A brief call to blob storage. If that is silent, the call goes on but no caller waits."""
        with move_on_after(STORAGE_PATIENCE_SECONDS):
            return await to_thread.run_sync(
                work, limiter=self._storage_calls, abandon_on_cancel=True
            )
        raise StorageFailing

    async def read(
        self,
        query: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        def connected() -> Result:
            with self.store.database.read() as connection:
                return query(connection, *args, **kwargs)

        return await self.run(connected)

    async def digest(self, input_bytes: int, work: Callable[[], Result]) -> Result:
        """Work through a caller's input in a thread. Large ones take turns, to bound memory."""
        limiter = self._large_inputs if input_bytes > LARGE_INPUT_BYTES else self._small_inputs
        return await to_thread.run_sync(work, limiter=limiter)


@dataclass(frozen=True)
class Caller:
    gateway: Gateway
    project: str
    read_only: bool

    def check_may_write(self) -> None:
        if self.read_only:
            raise Forbidden("This API key is read-only. Use one made without --read-only.")


def gateway_of(request: HTTPConnection) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


async def authenticate(gateway: Gateway, ticket: str) -> Caller:
    """`ticket` is that of the caller's key, and empty if the request has none."""
    access = await gateway.access.get(ticket)
    if access is None:
        fault = "This API key is unknown or revoked." if ticket else "The request has no API key."
        raise Unauthorized(
            f"{fault} Send `Authorization: Bearer KEY`, with a key from `foldwise keys create`."
        )
    bind_contextvars(project=access.project)
    return Caller(gateway, access.project, access.read_only)
