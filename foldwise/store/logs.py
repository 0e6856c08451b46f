"""One JSON object a line on standard error, from Foldwise and from its libraries alike."""

import logging
import sys
from typing import Any

import structlog

from foldwise.store.settings import Settings

# Below warnings, these repeat what Foldwise logs itself, or log whole URLs.
_CHATTY = (
    "alembic",
    "celery",
    "kombu",
    "redis",
    "httpx",
    "httpcore",
    "botocore",
    "aiobotocore",
    "s3fs",
    "numba",
    "fsspec",
)


def configure_logging(settings: Settings) -> None:
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    fields: list[Any] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    render = structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*fields, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=fields)
    )
    logging.basicConfig(handlers=[handler], level=level, force=True)
    logging.captureWarnings(True)
    for name in _CHATTY:
        logging.getLogger(name).setLevel(max(level, logging.WARNING))
