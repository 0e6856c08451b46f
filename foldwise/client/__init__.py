"""The Python client: a thin layer over the HTTP API."""

from foldwise.client.analyses import Client
from foldwise.client.errors import (
    ClientError,
    JobCanceled,
    JobFailed,
    NotDeclarable,
    ServiceError,
    StillRunning,
    Unreachable,
)
from foldwise.client.estimators import declare
from foldwise.client.ranking import Ranking, rank_models
from foldwise.client.report import Report

__all__ = [
    "Client",
    "ClientError",
    "JobCanceled",
    "JobFailed",
    "NotDeclarable",
    "Ranking",
    "Report",
    "ServiceError",
    "StillRunning",
    "Unreachable",
    "declare",
    "rank_models",
]
