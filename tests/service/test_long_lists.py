import pytest

from benchmarks import history
from foldwise.store import tagged
from foldwise_migrations import migrate
from tests.support.deployments import store_for

JOBS = 2_000


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """SQLite plans alike at any size. The load test checks PostgreSQL's plans, at full size."""
    database = store_for({"home": tmp_path_factory.mktemp("history")}).database
    migrate(database)
    history.fill(database, JOBS)
    yield database
    database.engine.dispose()


@pytest.mark.parametrize("url", history.urls(JOBS))
def test_a_page_takes_fewer_steps_than_there_are_jobs(database, url, monkeypatch):
    monkeypatch.setattr(tagged, "FEW_JOBS", 50)
    work = history.work_for(database, url, limit=5)
    assert work.amount < JOBS, work
