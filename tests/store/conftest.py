import pytest

from foldwise_migrations import migrate
from tests.support.deployments import store_for


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_store(request, tmp_path):
    settings = {"home": tmp_path / "home", "small_blob_bytes": 100}
    if request.param == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgresql").new_schema()
    store = store_for(settings)
    yield store
    store.database.engine.dispose()


@pytest.fixture
def store(empty_store):
    migrate(empty_store.database)
    return empty_store
