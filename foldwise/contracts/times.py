"""A time as callers write it, read into UTC."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator


def _written_as_a_date(value: Any) -> Any:
    """pydantic would take 20240131 for seconds since 1970."""
    if isinstance(value, datetime):
        return value
    if not (isinstance(value, str) and re.match(r"\d{4}-", value)):
        raise ValueError("write a time as 2024-01-31 or 2024-01-31T09:30:00Z")
    # An unescaped + in a query string arrives as a space.
    return re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", value)


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("in UTC, this time is outside the years 1 to 9999") from None


Time = Annotated[datetime, BeforeValidator(_written_as_a_date), AfterValidator(_in_utc)]
