"""Reach a service, or start one, and run a request on it."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from foldwise.cli.options import Output, Reading, Service
from foldwise.cli.output import show_reading_findings, show_report
from foldwise.cli.requests import reading_options
from foldwise.client import Client, ClientError, Report
from foldwise.client.analyses import is_dataset_id

TABLE_FIELDS = ("dataset", "test_dataset")


def connect(service: Service) -> Client:
    if not service.url:
        raise ClientError("This command needs a running service. Give --url, or set FOLDWISE_URL.")
    return Client(service.url, service.api_key)


def connect_or_start(service: Service) -> AbstractContextManager[Client]:
    return connect(service) if service.url else Client.local()


def run_and_show(
    request: dict[str, Any], reading: Reading, service: Service, output: Output
) -> Report:
    """`dataset` and `test_dataset` may name files, which are uploaded first."""
    options = reading_options(reading)
    files = _files(request)
    for option, path in (("--html", output.html), ("--rows", output.rows)):
        if path and not os.access(path.parent, os.W_OK):
            raise ClientError(f"{option}: {path.parent} is not a folder that can be written to.")
        if path and path.exists() and any(map(path.samefile, files.values())):
            raise ClientError(f"{option} would overwrite the table {str(path)!r}. Name a new file.")
    with connect_or_start(service) as client:
        datasets = {
            field: client.upload(path, reuse=True, **options) for field, path in files.items()
        }
        for dataset in datasets.values():
            show_reading_findings(dataset)
        report = client.run(request | {field: each.id for field, each in datasets.items()})
        show_report(client, report, output)
    return report


def _files(request: dict[str, Any]) -> dict[str, Path]:
    """Checked here, so that a mistyped path does not wait for a service to start."""
    named = {field: request[field] for field in TABLE_FIELDS if isinstance(request.get(field), str)}
    files = {field: Path(name) for field, name in named.items() if not is_dataset_id(name)}
    for path in files.values():
        if not path.is_file():
            raise ClientError(f"There is no file {str(path)!r}.")
    return files
