import pytest
from typer.testing import CliRunner

from foldwise.cli import app
from foldwise.store import keys
from tests.support.deployments import store_for


@pytest.fixture
def foldwise(tmp_path):
    environment = {
        "FOLDWISE_HOME": str(tmp_path),
        "FOLDWISE_DATABASE_URL": None,
        "FOLDWISE_BROKER_URL": None,
    }
    return lambda *arguments: CliRunner().invoke(app, arguments, env=environment)


def test_a_key_is_created_listed_and_revoked(foldwise, tmp_path):
    def access():
        with store_for({"home": tmp_path}).database.read() as connection:
            ticket = keys.ticket_of(secret)
            return keys.find_access(connection, [ticket], allow_keyless=False).get(ticket)

    [secret] = foldwise("keys", "create", "--project", "my team", "--read-only").stdout.splitlines()
    assert access() == keys.Access("my team", read_only=True)

    _, listed = foldwise("keys", "list").stdout.splitlines()
    assert listed.endswith("read-only   my team")
    assert secret not in listed

    assert foldwise("keys", "revoke", listed.split()[0]).exit_code == 0
    assert access() is None
    assert "revoked" in foldwise("keys", "list").stdout


def test_a_damaged_database_is_a_plain_error(foldwise, tmp_path):
    (tmp_path / "foldwise.db").write_text("something else")
    result = foldwise("keys", "list")
    assert result.exit_code == 1
    assert "not a database" in result.stderr


def test_revoking_an_unknown_key_is_an_error(foldwise):
    result = foldwise("keys", "revoke", "key_0")
    assert result.exit_code == 1
    assert "no such key" in result.stderr
