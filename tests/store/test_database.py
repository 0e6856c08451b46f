"""Which of PostgreSQL's errors count as an outage, to be waited out."""

import time

import pytest
from sqlalchemy.exc import ProgrammingError

from foldwise.contracts.problems import Unavailable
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


def test_a_fault_in_a_statement_is_not(database):
    with pytest.raises(ProgrammingError), database.read() as connection:
        connection.exec_driver_sql("SELECT * FROM absent")
