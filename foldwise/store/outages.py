"""Telling the operator why the database, the storage or the broker is out of order."""

import structlog

log = structlog.get_logger()


def cause_of(error: BaseException) -> str:
    """The driver's own words, which name the server and the fault, and hold no password or SQL."""
    cause = error.__cause__ or error
    cause = getattr(cause, "orig", None) or cause
    return f"{type(cause).__name__}: {cause}".strip()


def log_outage(error: BaseException) -> None:
    log.warning("unavailable", reason=str(error), cause=cause_of(error))
