"""Commands for the datasets and jobs that a running service holds."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from foldwise.cli.commands import command
from foldwise.cli.options import Json, Output, Reading, Service, Texts
from foldwise.cli.requests import given, pairs, reading_options

PANEL = "Manage datasets and jobs"
Limit = Annotated[int, typer.Option(min=1, help="Show this many, newest first.")]
app = typer.Typer()


@command(app, PANEL)
def upload(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table.")],
    reading: Reading,
    service: Service,
    as_json: Json = False,
) -> None:
    """Store a table, and show how it was read."""
    from foldwise.cli import output, running

    with running.connect(service) as client:
        dataset = client.upload(file, **reading_options(reading))
    (output.show_json if as_json else output.show_dataset)(dataset)


@command(app, PANEL)
def datasets(service: Service, limit: Limit = 20, as_json: Json = False) -> None:
    """List datasets."""
    from foldwise.cli import output, running

    with running.connect(service) as client:
        found = list(islice(client.datasets(), limit))
    if as_json:
        output.show_json(found)
    else:
        output.show_list("Datasets", list(map(output.dataset_line, found)))


@command(app, PANEL)
def jobs(
    service: Service,
    status: Annotated[str | None, typer.Option(help="Such as running or failed.")] = None,
    kind: Annotated[str | None, typer.Option(help="Such as cross_validation.")] = None,
    dataset: Annotated[str | None, typer.Option(help="A dataset's id.")] = None,
    metadata: Annotated[Texts, typer.Option(metavar="KEY=VALUE", help="Repeatable.")] = None,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List jobs."""
    from foldwise.cli import output, running

    tags = pairs(metadata, "--metadata")
    filters: Any = given({"status": status, "kind": kind, "dataset": dataset, "metadata": tags})
    with running.connect(service) as client:
        found = list(islice(client.jobs(**filters), limit))
    if as_json:
        output.show_json(found)
    else:
        output.show_list("Jobs", list(map(output.job_line, found)))


@command(app, PANEL)
def show(
    identifier: Annotated[str, typer.Argument(metavar="ID", help="A dataset's or a job's id.")],
    service: Service,
    form: Output,
) -> None:
    """Show a dataset, or a job's report once it has one. Ctrl-C leaves the job running."""
    from foldwise.cli import output, running

    with running.connect(service) as client:
        if identifier.startswith("ds_"):
            (output.show_json if form.as_json else output.show_dataset)(client.dataset(identifier))
        else:
            output.show_report(client, client.wait(identifier), form)


@command(app, PANEL)
def cancel(
    identifiers: Annotated[list[str], typer.Argument(metavar="JOB...", help="The jobs' ids.")],
    service: Service,
) -> None:
    """Stop jobs."""
    from foldwise.cli import output, running

    with running.connect(service) as client:
        for identifier in identifiers:
            output.remark(f"{identifier}: {client.cancel(identifier).status}")


@command(app, PANEL)
def delete(
    identifiers: Annotated[list[str], typer.Argument(metavar="ID...", help="Their ids.")],
    service: Service,
) -> None:
    """Delete jobs, with their reports, or datasets."""
    from foldwise.cli import output, running

    with running.connect(service) as client:
        for identifier in identifiers:
            remove = client.delete_dataset if identifier.startswith("ds_") else client.delete_job
            remove(identifier)
            output.remark(f"{identifier}: deleted")
