"""Foldwise: how good a model is, how sure that figure is, and why the model errs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.client import Client, ClientError, Report, declare, rank_models

__all__ = ["Client", "ClientError", "Report", "declare", "rank_models"]


def __getattr__(name: str) -> Any:
    # Workers and `foldwise --help` import this package too, and have no use for the client.
    if name in __all__:
        return getattr(import_module("foldwise.client"), name)
    raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
