"""Column types and expressions that behave alike on SQLite and PostgreSQL."""

import hashlib
import secrets
import time
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import DateTime, Dialect, Double, String, TypeDecorator
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

# Byte order makes ids sort alike on both databases, whatever the server's locale.
_BYTE_ORDERED = String().with_variant(String(collation="C"), "postgresql")


def new_id(prefix: str) -> str:
    """An id that sorts by the time it was made, so that lists page by id alone."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


def time_of(identifier: str) -> datetime:
    """When `new_id` made it."""
    microseconds = int(identifier.partition("_")[2][:14], 16)
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds)


def now() -> datetime:
    return datetime.now(UTC)


class Word(TypeDecorator[str]):
    """An id or a fixed word. PostgreSQL refuses NUL, so one in a query just matches nothing."""

    impl = _BYTE_ORDERED
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


class Digest(TypeDecorator[str]):
    """Users' text that is only tested for equality. Its hash fits an index, whatever it holds."""

    impl = _BYTE_ORDERED
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None:
            return None
        return hashlib.blake2b(value.encode(errors="surrogatepass"), digest_size=16).hexdigest()


class Moment(TypeDecorator[datetime]):
    """A time in UTC. One without an offset is taken to be in UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None or value.tzinfo is None:
            return value
        return value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Clock(FunctionElement[float]):
    """Seconds since 1970 by the database's clock: the only one that all machines share."""

    type = Double()
    inherit_cache = True


@compiles(Clock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Clock, "postgresql")
def _postgresql_clock(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"
