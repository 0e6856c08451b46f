"""Connections and transactions, on SQLite or PostgreSQL."""

import fcntl
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from foldwise.contracts.problems import FoldwiseError, Unavailable
from foldwise.store.settings import Settings

_POSTGRESQL_OPTIONS = {
    "connect_timeout": 2,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "application_name": "foldwise",
    # Otherwise psycopg reads text from an SQL_ASCII database as bytes.
    "client_encoding": "utf8",
}
# psycopg calls these internal errors: a read-only server, as during a failover, and a session
# that was ended for idling in a transaction.
_PASSING_STATES = {"25006", "25P03"}
# The first with RETURNING and MATERIALIZED.
_OLDEST_SQLITE = (3, 35)


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.file = Path(str(url.database)) if url.get_backend_name() == "sqlite" else None
        self.name = str(self.file or url.set(drivername="postgresql", query={}))
        """For messages. A password is masked."""
        self.engine = _engine(url, settings.database_connections)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection outside any transaction."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            if not _will_pass(error):
                raise
            raise Unavailable("The database is not available. Try again shortly.") from error

    @contextmanager
    def write(self, durable: bool = True) -> Iterator[Connection]:
        """A transaction, committed on leaving. A power cut may undo one that is not `durable`."""
        follow_ups: list[Callable[[], object]] = []
        with self._writing_turn(), self.read() as connection:
            connection.info["after_commit"] = follow_ups
            for statement in self._opening(durable):
                connection.exec_driver_sql(statement)
            try:
                yield connection
                connection.commit()
            except BaseException:
                connection.rollback()
                raise
        for follow_up in follow_ups:
            follow_up()

    def checkpoint(self) -> None:
        """Move SQLite's log into its file, so that a copy of the file alone lacks nothing."""
        if self.file:
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _opening(self, durable: bool) -> list[str]:
        if self.file:
            return [f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}", "BEGIN IMMEDIATE"]
        # Whatever the server's default, a statement must see what it has waited for a lock on.
        begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
        # This keeps a frozen process from holding a job's lock for ever.
        begin += "; SET LOCAL idle_in_transaction_session_timeout = '60s'"
        return [begin if durable else f"{begin}; SET LOCAL synchronous_commit = off"]

    @contextmanager
    def _writing_turn(self) -> Iterator[None]:
        """SQLite's own writers sleep and retry. A file lock wakes the next one at once."""
        if not self.file:
            yield
            return
        with Path(f"{self.file}-turn").open("ab", buffering=0) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)


def after_commit(connection: Connection, follow_up: Callable[[], object]) -> None:
    connection.info["after_commit"].append(follow_up)


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _will_pass(error: exc.SQLAlchemyError) -> bool:
    original = getattr(error, "orig", None)
    state = getattr(original, "sqlstate", None) or ""
    if isinstance(error, exc.InternalError):
        return state in _PASSING_STATES
    # The drivers call these operational, but no wait mends a statement that is wrong or too large.
    if state.startswith("54") or getattr(original, "sqlite_errorname", None) == "SQLITE_ERROR":
        return False
    return isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError)


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "foldwise.db"))
    url = make_url(settings.database_url.get_secret_value())
    is_postgresql = url.get_backend_name() in ("postgres", "postgresql")
    return url.set(drivername="postgresql+psycopg") if is_postgresql else url


def _engine(url: URL, connections: int) -> Engine:
    # Transactions are begun by hand, so a read costs one round trip, and SQLite can lock early.
    shared: dict[str, Any] = {
        "isolation_level": "AUTOCOMMIT",
        "hide_parameters": True,
        "pool_size": connections,
        "pool_use_lifo": True,
    }
    if url.get_backend_name() == "sqlite":
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise FoldwiseError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Foldwise needs 3.35 or "
                "later. Use a Python with a newer one, or set FOLDWISE_DATABASE_URL to PostgreSQL."
            )
        engine = create_engine(url, max_overflow=-1, connect_args={"timeout": 10}, **shared)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    options = {name: value for name, value in _POSTGRESQL_OPTIONS.items() if name not in url.query}
    return create_engine(
        url, max_overflow=0, pool_timeout=10, pool_pre_ping=True, connect_args=options, **shared
    )


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
