"""The commands that run and administer a service. Each imports what it needs only when called."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from sqlalchemy import Connection

app = typer.Typer()
keys_app = typer.Typer(no_args_is_help=True, help="Create, list and revoke API keys.")
PANEL = "Run a service"
app.add_typer(keys_app, name="keys", rich_help_panel=PANEL)

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Worker processes.", show_default="one for each core")
]


@app.command(rich_help_panel=PANEL)
def serve(host: Host = "127.0.0.1", port: Port = 8000, workers: Workers = None) -> None:
    """Run the gateway and its workers on this machine, with nothing else to install."""
    from foldwise_worker.nursery import Nursery

    # The engine takes longest to load, so that begins before anything else.
    with _plain_errors(), Nursery() as nursery:
        from foldwise.cli import serving

        serving.serve(host, port, nursery, workers)


@app.command(rich_help_panel=PANEL)
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run a gateway alone. Every request needs a key."""
    from foldwise.cli import serving

    with _plain_errors():
        serving.api(host, port)


@app.command(rich_help_panel=PANEL)
def worker(workers: Workers = None) -> None:
    """Run workers alone."""
    from foldwise_worker.nursery import Nursery

    with _plain_errors(), Nursery() as nursery:
        from foldwise.cli import serving

        serving.work(nursery, workers)


@app.command(rich_help_panel=PANEL)
def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    import foldwise_migrations
    from foldwise.store.handle import open_store
    from foldwise.store.settings import read_settings

    with _plain_errors():
        database = open_store(read_settings()).database
        foldwise_migrations.migrate(database)
    typer.echo(f"The database {database.name} is up to date.")


@keys_app.command("create")
def create_key(
    project: Annotated[str, typer.Option(help="The project whose data the key opens.")],
    read_only: Annotated[bool, typer.Option("--read-only", help="Allow no changes.")] = False,
) -> None:
    """Print a new key. It cannot be shown again."""
    from foldwise.store import keys

    with _transaction() as connection:
        secret = keys.create_key(connection, project, read_only)
    typer.echo(secret)


@keys_app.command("list")
def list_keys() -> None:
    """List the keys, without their secrets."""
    from foldwise.store import keys

    with _transaction() as connection:
        listed = keys.list_keys(connection)
    typer.echo(f"{'id':30}  {'created':16}  {'access':10}  project")
    for key in listed:
        access = "revoked" if key.revoked_at else "read-only" if key.read_only else "read-write"
        typer.echo(f"{key.id:30}  {key.created_at:%Y-%m-%d %H:%M}  {access:10}  {key.project}")


@keys_app.command("revoke")
def revoke_key(key: Annotated[str, typer.Argument(help="The key's id, or the key.")]) -> None:
    """Make a key useless, at once."""
    from foldwise.contracts.problems import NotFound
    from foldwise.store import keys

    with _transaction() as connection:
        if not keys.revoke_key(connection, key):
            raise NotFound("There is no such key. `foldwise keys list` shows their ids.")
    typer.echo("The key is revoked.")


@keys_app.command("webhook-secret")
def webhook_secret(
    project: Annotated[str, typer.Option(help="The project that will receive the calls.")],
) -> None:
    """Print the secret with which a project verifies its own webhooks."""
    from foldwise.store.settings import read_settings
    from foldwise.store.webhooks import project_secret

    with _plain_errors():
        typer.echo(project_secret(project, read_settings()))


@contextmanager
def _transaction() -> Iterator["Connection"]:
    from foldwise.store.handle import open_store
    from foldwise.store.settings import read_settings
    from foldwise_migrations import make_ready

    with _plain_errors():
        database = open_store(read_settings()).database
        make_ready(database)
        with database.write() as connection:
            yield connection


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        from sqlalchemy.exc import DBAPIError

        from foldwise.contracts.problems import FoldwiseError
        from foldwise.store.outages import cause_of

        if not isinstance(error, FoldwiseError | OSError | DBAPIError):
            raise
        summary = "The database cannot be used." if isinstance(error, DBAPIError) else error
        cause = f"\n{cause_of(error)}" if error.__cause__ else ""
        typer.echo(f"Error: {summary}{cause}", err=True)
        raise typer.Exit(1) from None
