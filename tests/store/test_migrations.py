from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import select, update

from foldwise.store.schema import FORMAT_VERSION, metadata, store_format
from foldwise_migrations import HEAD, WrongSchema, alembic_config, make_ready, migrate


def test_the_migrations_make_the_declared_schema(store):
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert ScriptDirectory.from_config(alembic_config(connection)).get_heads() == [HEAD]
        assert connection.scalars(select(store_format.c.version)).all() == [FORMAT_VERSION]


def test_several_may_migrate_at_once(empty_store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(migrate, [empty_store.database] * 4))
    with empty_store.database.read() as connection:
        assert connection.scalars(select(store_format.c.version)).all() == [FORMAT_VERSION]


@pytest.mark.parametrize("empty_store", ["postgresql"], indirect=True)
def test_a_shared_database_is_migrated_only_when_asked(empty_store):
    with pytest.raises(WrongSchema, match="Run `foldwise migrate`"):
        make_ready(empty_store.database)


def test_a_store_from_a_newer_version_is_refused(store):
    with store.database.write() as connection:
        connection.execute(update(store_format).values(version=FORMAT_VERSION + 1))
    for opening in (migrate, make_ready):
        with pytest.raises(WrongSchema, match="Upgrade Foldwise"):
            opening(store.database)
