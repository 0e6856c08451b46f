import threading

from foldwise.store import wakeups
from foldwise.store.settings import Settings

DISTRIBUTED = {"broker_url": "redis://127.0.0.1:1", "database_url": "postgresql://127.0.0.1:1/none"}


def test_celery_is_loaded_before_the_caller_goes_on_to_its_own_imports(tmp_path, monkeypatch):
    threads = []
    monkeypatch.setattr(
        wakeups, "celery_app", lambda *_, **__: threads.append(threading.get_ident())
    )
    wakeups.Wakeups(Settings(home=tmp_path, **DISTRIBUTED))
    assert threads == [threading.get_ident()]
