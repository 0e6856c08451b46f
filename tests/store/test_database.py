"""Which errors count as an outage, to be waited out, and servers that are set up oddly."""

import time

import psycopg
import pytest
from sqlalchemy.exc import DBAPIError

from foldwise.contracts.problems import FoldwiseError, Unavailable
from foldwise.store import keys
from foldwise_migrations import migrate
from tests.support.deployments import store_for


@pytest.fixture
def database(tmp_path, postgresql):
    database = store_for({"home": tmp_path, "database_url": postgresql.new_schema()}).database
    yield database
    database.engine.dispose()


def test_a_read_only_server_is_an_outage(database):
    with pytest.raises(Unavailable), database.write() as connection:
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        connection.exec_driver_sql("CREATE TABLE made (id integer)")


def test_a_session_that_was_ended_for_idling_is_an_outage(database):
    with pytest.raises(Unavailable), database.write() as connection:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 10")
        time.sleep(0.2)
        connection.exec_driver_sql("SELECT 1")


@pytest.mark.parametrize(
    "statement", ["SELECT * FROM absent", "SELECT 1" + ", 1" * 40_000], ids=["wrong", "too large"]
)
def test_a_fault_in_a_statement_is_not(empty_store, statement):
    with pytest.raises(DBAPIError), empty_store.database.read() as connection:
        connection.exec_driver_sql(statement)


def test_the_servers_own_isolation_level_is_not_used(database):
    with database.read() as connection:
        connection.exec_driver_sql("SET default_transaction_isolation = 'repeatable read'")
    with database.write() as connection:
        level = connection.exec_driver_sql("SHOW transaction_isolation").scalar()
    assert level == "read committed"


def test_a_database_holds_any_text_or_is_refused(tmp_path, postgresql):
    def encoded(name):
        with psycopg.connect(postgresql.url_of("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} ENCODING {name} TEMPLATE template0")
        return store_for({"home": tmp_path, "database_url": postgresql.url_of(name)}).database

    with pytest.raises(FoldwiseError, match="encoding is LATIN1"):
        migrate(encoded("latin1"))
    migrate(database := encoded("sql_ascii"))
    with database.write() as connection:
        keys.create_key(connection, "企鹅")
        assert [key.project for key in keys.list_keys(connection)] == ["企鹅"]


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(FoldwiseError, match=r"needs 3\.35"):
        store_for({"home": tmp_path})
