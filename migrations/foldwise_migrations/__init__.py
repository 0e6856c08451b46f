"""The schema's history, and the checks that a store is one this version can use."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, inspect, select, text

from foldwise.contracts.problems import FoldwiseError
from foldwise.store.database import Database
from foldwise.store.schema import FORMAT_VERSION, store_format

if TYPE_CHECKING:
    from alembic.config import Config

HEAD = "0001"
"""The newest revision. Knowing it here spares most starts the loading of Alembic."""

_ADVISORY_LOCK = int.from_bytes(b"foldwise")


class WrongSchema(FoldwiseError):
    pass


def migrate(database: Database) -> None:
    """All or nothing, and safe to run from several processes at once."""
    with database.write() as connection:
        if connection.dialect.name == "postgresql":
            _check_encoding(connection)
            connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        if _revision(connection) != HEAD:
            from alembic import command

            command.upgrade(alembic_config(connection), "head")


def make_ready(database: Database) -> None:
    """A SQLite file is migrated. A shared database waits for its operator to do that."""
    if database.file:
        migrate(database)
    with database.read() as connection:
        if _revision(connection) != HEAD:
            raise WrongSchema("The database's schema is not up to date. Run `foldwise migrate`.")


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def _check_encoding(connection: Connection) -> None:
    # SQL_ASCII stores whatever bytes it is sent.
    encoding = connection.scalar(text("SHOW server_encoding"))
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise FoldwiseError(
            f"The database's encoding is {encoding}, which cannot hold all text. "
            "Make one with `createdb --encoding=UTF8 --template=template0 --locale=C`."
        )


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(store_format.name):
        return None
    version = connection.execute(select(store_format.c.version)).scalar_one()
    revision: str = connection.execute(text("SELECT version_num FROM alembic_version")).scalar_one()
    if version > FORMAT_VERSION or revision > HEAD:
        raise WrongSchema(
            f"The store has format {version} and schema {revision}, and this Foldwise knows only "
            f"format {FORMAT_VERSION} and schema {HEAD}. Upgrade Foldwise, or restore a backup."
        )
    return revision
