"""Telling idle workers that shards are ready. A wake-up carries nothing, and may be lost."""

import os
import queue
import ssl
import threading
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import structlog

from foldwise.store import pipes
from foldwise.store.outages import cause_of
from foldwise.store.settings import Settings

TASK = "foldwise.work"
QUEUE = "foldwise"
MAX_PENDING = 256
"""A worker that wakes goes on until no shard is left, so more than these would add nothing."""

log = structlog.get_logger()


def wakeup_pipe(settings: Settings) -> Path:
    return settings.home / "wakeups"


def celery_app(settings: Settings, socket_seconds: float) -> Any:
    from celery import Celery  # A gateway without a broker never loads it.
    from kombu import Queue

    # Celery prefers these to its arguments, so another application's would redirect us.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    assert settings.broker_url
    broker = settings.broker_url.get_secret_value()
    app = Celery("foldwise", broker=broker, set_as_current=False, fixups=[])
    app.conf.update(
        task_default_queue=QUEUE,
        # The lease in SQL is what makes work safe, so the broker has nothing to redeliver.
        task_queues=[Queue(QUEUE, no_ack=True)],
        task_ignore_result=True,
        task_publish_retry=False,
        broker_transport_options={
            "socket_timeout": socket_seconds,
            "socket_connect_timeout": socket_seconds,
            "max_retries": 0,
        },
    )
    if broker.startswith("rediss://"):
        # Left to itself, kombu accepts any certificate. Options in the URL replace these.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    return app


class Wakeups:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pending: queue.Queue[None] = queue.Queue(MAX_PENDING)
        if settings.broker_url:
            # Not in the thread: Celery and uvicorn share imports, and two at once can deadlock.
            app = celery_app(settings, socket_seconds=0.5)
            publish = partial(self._publish_for_ever, app)
            threading.Thread(target=publish, name="wakeups", daemon=True).start()

    def send(self, count: int) -> None:
        """Call this after the commit. It neither waits nor fails, whatever the broker's state."""
        if count < 1:
            return
        if self._settings.broker_url is None:
            pipes.send(wakeup_pipe(self._settings), b"." * min(count, MAX_PENDING))
            return
        with suppress(queue.Full):
            for _ in range(count):
                self._pending.put_nowait(None)

    def backlog(self) -> int | None:
        """Wake-ups that no worker has taken, after dropping any excess. None if Redis is down."""
        from redis import RedisError

        try:
            self._redis.ltrim(QUEUE, 0, MAX_PENDING)
            return int(self._redis.llen(QUEUE))
        except RedisError:
            return None

    @cached_property
    def _redis(self) -> Any:
        from redis import Redis

        assert self._settings.broker_url
        url = self._settings.broker_url.get_secret_value()
        return Redis.from_url(url, socket_timeout=0.5, socket_connect_timeout=0.5, retry=None)

    def _publish_for_ever(self, app: Any) -> None:
        while True:
            self._pending.get()
            try:
                app.send_task(TASK)
            except Exception as error:  # Idle workers also poll.
                log.warning("wakeup_not_sent", cause=cause_of(error))
                with suppress(queue.Empty):
                    while True:
                        self._pending.get_nowait()
