import os
from pathlib import Path

import pytest

from foldwise.contracts.problems import Invalid
from foldwise.store.settings import BadSetting, Settings, read_settings
from foldwise.store.webhooks import check_webhook

SECRET = "whsec_" + "a" * 44


@pytest.fixture(autouse=True)
def _no_settings_of_the_caller(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FOLDWISE_")]:
        monkeypatch.delenv(name)


def test_settings_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("FOLDWISE_MAX_ROWS", "7")
    monkeypatch.setenv("FOLDWISE_CORS_ORIGINS", "https://a.example, https://B.example/")
    monkeypatch.setenv("FOLDWISE_BROKER_URL", "")
    monkeypatch.setenv("FOLDWISE_HOME", "~/state")
    settings = read_settings()
    assert settings.home == Path.home() / "state"
    assert settings.limits.max_rows == 7
    assert settings.cors_origins == ("https://a.example", "https://b.example")
    assert settings.broker_url is settings.database_url is None


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("FOLDWISE_LEASE_SECONDS", "soon", "FOLDWISE_LEASE_SECONDS is 'soon'"),
        ("FOLDWISE_DATABASE_URL", "mysql://me:hunter2@db/x", "must start with postgresql://"),
        ("FOLDWISE_BROKER_URL", "amqp://me:hunter2@queue", "must start with redis://"),
        ("FOLDWISE_DATABASE_URL", "postgresql://me:a@hunter2@db/x", "%40"),
        ("FOLDWISE_DATABASE_URL", "postgresql://me:hunter2@db:port/x", "must be a number"),
        ("FOLDWISE_BROKER_URL", "redis://:hunter2/a@queue", "%2F"),
        ("FOLDWISE_BROKER_URL", "redis://:hunter2@queue/0/", "a database's number"),
        ("FOLDWISE_BROKER_URL", "redis://:hunter2@queue?db=1", "takes options only"),
        ("FOLDWISE_BROKER_URL", "rediss://queue?ssl_cert_reqs=CERT_NONE", "required or none"),
        ("FOLDWISE_STORAGE_URL", "memory://blobs", "Give a folder, or s3://"),
        ("FOLDWISE_WEBHOOK_HOSTS", "hooks.example", "FOLDWISE_WEBHOOK_SECRET must be"),
    ],
)
def test_a_bad_setting_is_named_and_no_password_is_shown(monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(BadSetting, match=message) as raised:
        read_settings()
    assert "hunter2" not in str(raised.value)


def test_a_bucket_needs_the_extra(monkeypatch):
    monkeypatch.setenv("FOLDWISE_STORAGE_URL", "s3://bucket")
    monkeypatch.setattr("foldwise.store.settings.find_spec", lambda name: None)
    with pytest.raises(BadSetting, match=r"foldwise\[s3\]"):
        read_settings()


def test_the_operations_page_lists_every_setting():
    page = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    names = Settings.model_fields.keys() - {"allow_keyless"}
    assert [name for name in names if f"`FOLDWISE_{name.upper()}`" not in page] == []


def allowed(url, *hosts):
    try:
        check_webhook(url, Settings(webhook_hosts=hosts, webhook_secret=SECRET))
    except Invalid as error:
        assert error.pointer == "/webhook"
        return False
    return True


@pytest.mark.parametrize(
    ("url", "listed"),
    [
        ("https://hooks.example/done?run=1", "hooks.example"),
        ("https://HOOKS.example:443/", "Hooks.Example"),
        ("https://hooks.example/", "hooks.example:443"),
        ("http://hooks.example:9000/", "hooks.example:9000"),
    ],
)
def test_a_webhook_may_go_to_a_listed_host(url, listed):
    assert allowed(url, listed)
    assert not allowed(url)


@pytest.mark.parametrize(
    "url",
    [
        "https://other.example/hooks.example",
        "https://hooks.example.other.example/",
        "https://sub.hooks.example/",
        "https://hooks.example@other.example/",
        "https://me:secret@hooks.example/",
        "https://hooks.example:9000/",
        "https://hooks.example:0/",
        "https://hooks.example:port/",
        "ftp://hooks.example/",
        "hooks.example",
        "https://hooks.example/\0",
    ],
)
def test_a_webhook_may_go_nowhere_else(url):
    assert not allowed(url, "hooks.example")
