"""Reads that every poll makes, gathered so that one query serves all who ask at the same time."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from sqlalchemy import Connection

from foldwise.contracts.problems import Unavailable
from foldwise.store.database import Database

Value = TypeVar("Value")

PATIENCE_SECONDS = 4.0
"""A frozen database gives no error, so silence this long counts as one."""


class Lookup(Generic[Value]):
    """Nothing is cached: each answer comes from a query that began after it was asked for."""

    def __init__(
        self, database: Database, find: Callable[[Connection, Collection[str]], Mapping[str, Value]]
    ) -> None:
        self._database, self._find = database, find
        # A thread of its own, so that slow uploads and submissions never delay a poll.
        self._thread = ThreadPoolExecutor(1, "lookup")
        self._asked: list[tuple[str, asyncio.Future[Value | None]]] = []
        self._task: asyncio.Task[None] | None = None

    def get(self, name: str) -> asyncio.Future[Value | None]:
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Value | None] = loop.create_future()
        self._asked.append((name, answer))
        if self._task is None or self._task.done():
            self._task = loop.create_task(self._answer_all())
        return answer

    async def _answer_all(self) -> None:
        while self._asked:
            batch, self._asked = self._asked, []
            try:
                found = await self._query({name for name, _ in batch})
            except TimeoutError:
                batch, self._asked = batch + self._asked, []
                _fail(batch, Unavailable("The database does not answer. Try again shortly."))
            except Exception as error:
                _fail(batch, error)
            else:
                for name, answer in batch:
                    if not answer.cancelled():
                        answer.set_result(found.get(name))

    async def _query(self, names: set[str]) -> Mapping[str, Value]:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._read, names)

    def _read(self, names: set[str]) -> Mapping[str, Value]:
        with self._database.read() as connection:
            return self._find(connection, names)


def _fail(batch: list[tuple[str, asyncio.Future[Value | None]]], error: Exception) -> None:
    for _, answer in batch:
        if not answer.cancelled():
            answer.set_exception(error)
