import uuid

import pytest

from tests.service.idle import IdleGateway
from tests.support.deployments import Embedded


@pytest.fixture(scope="session")
def keyed_embedded(tmp_path_factory):
    """It asks for keys, which the shared embedded one must never do."""
    with Embedded(tmp_path_factory.mktemp("keyed"), workers=1) as deployment:
        deployment.create_key("first")
        yield deployment


@pytest.fixture(scope="session", params=["embedded", "distributed"])
def keyed(request):
    return request.getfixturevalue(request.param.replace("embedded", "keyed_embedded"))


@pytest.fixture
def http(keyed):
    """A client of a new, empty project."""
    with keyed.client(keyed.create_key(uuid.uuid4().hex)) as client:
        yield client


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """The settings for a new database of each sort."""
    if request.param == "sqlite":
        return {}
    return {"database_url": request.getfixturevalue("postgresql").new_database()}


@pytest.fixture
def idle(tmp_path, database):
    with IdleGateway(tmp_path, **database) as gateway:
        yield gateway


@pytest.fixture(scope="session")
def checker(tmp_path_factory):
    """A client for requests that are refused or only checked, where the database is no matter."""
    with IdleGateway(tmp_path_factory.mktemp("checker")) as gateway:
        yield gateway.http
