"""A finding: something the caller should know about a dataset or a report."""

from typing import Literal

from foldwise.contracts.base import Output


class Finding(Output):
    code: str
    """Stable, so that programs can act on it."""
    severity: Literal["info", "warning"]
    message: str


def info(code: str, message: str) -> Finding:
    return Finding(code=code, severity="info", message=message)


def warning(code: str, message: str) -> Finding:
    return Finding(code=code, severity="warning", message=message)
