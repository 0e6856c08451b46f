"""Telling gateways that a job has ended. The news may be lost, so waiters also poll."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from foldwise.contracts.problems import Unavailable
from foldwise.store import pipes
from foldwise.store.database import Database, after_commit

_CHANNEL = "foldwise_endings"
_NOTIFY = select(func.pg_notify(_CHANNEL, bindparam("job")))
_STOP_CHECK_SECONDS = 0.5


def announce(connection: Connection, job_id: str) -> None:
    """Listeners hear of it when this transaction commits."""
    if connection.dialect.name == "sqlite":
        pipe = _pipe(connection.engine.url.database)
        after_commit(connection, lambda: pipes.send(pipe, f"{job_id}\n".encode()))
    else:
        connection.execute(_NOTIFY, {"job": job_id})


@contextmanager
def listening(database: Database, on_ended: Callable[[str], object]) -> Iterator[None]:
    """Call `on_ended` with the id of each job that ends, from one thread with one connection."""
    stop = threading.Event()
    hear = _hear_pipe if database.file else _hear_postgresql

    def relay() -> None:
        for job_id in hear(database, stop):
            if not stop.is_set():
                on_ended(job_id)

    threading.Thread(target=relay, name="endings", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _pipe(database_file: object) -> Path:
    return Path(f"{database_file}-endings")


def _hear_pipe(database: Database, stop: threading.Event) -> Iterator[str]:
    with closing(pipes.Receiver(_pipe(database.file))) as receiver:
        while not stop.is_set():
            yield from receiver.receive(2**20, _STOP_CHECK_SECONDS).decode().split()


def _hear_postgresql(database: Database, stop: threading.Event) -> Iterator[str]:
    import psycopg

    while not stop.is_set():
        with suppress(Unavailable, psycopg.Error), database.read() as connection:
            driver: Any = connection.connection.driver_connection
            connection.detach()
            try:
                driver.execute(f"LISTEN {_CHANNEL}")
                while not stop.is_set():
                    for notice in driver.notifies(timeout=_STOP_CHECK_SECONDS):
                        yield notice.payload
            finally:
                connection.invalidate()
        stop.wait(_STOP_CHECK_SECONDS)
