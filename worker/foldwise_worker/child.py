"""A worker process: it waits for a wake-up, and then runs shards until none is ready."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

import structlog

from foldwise.contracts.problems import Unavailable
from foldwise.engine import pipeline
from foldwise.store import pipes
from foldwise.store.handle import Store, open_store
from foldwise.store.logs import configure_logging
from foldwise.store.settings import Settings
from foldwise.store.wakeups import TASK, celery_app, wakeup_pipe
from foldwise_worker.events import tell
from foldwise_worker.runner import Runner

log = structlog.get_logger()


def warm_up() -> None:
    settings = Settings()
    configure_logging(settings)
    for module in _drivers(settings):
        import_module(module)
    pipeline.warm_up()


def _drivers(settings: Settings) -> Iterator[str]:
    """What every child would otherwise import for itself."""
    yield "s3fs" if (settings.storage_url or "").startswith("s3://") else "fsspec"
    if settings.database_url:
        yield "psycopg"
    if settings.broker_url:
        yield from ("celery.app.amqp", "celery.worker.consumer", "celery.worker.strategy")
        yield from ("celery.worker.components", "kombu.transport.redis")


def run(pipe: int, spare: bool) -> None:
    store = open_store(Settings())
    child = Child(Runner(store, pipe, fresh_only=spare))
    signal.signal(signal.SIGTERM, lambda *_: child.stop())
    tell(pipe, "started", pid=os.getpid())
    if spare:
        child.work()
        os._exit(0)
    if store.settings.broker_url:
        _wake_by_celery(child, store)
    else:
        _wake_by_pipe(child, store)


class Child:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._working = threading.Lock()
        self._stopping = False

    def work(self) -> None:
        with self._working, suppress(Unavailable):
            while not self._stopping and self._runner.run_next():
                pass
        if self._stopping:
            self.stop()

    def stop(self) -> None:
        """Exit now if idle, or else once the shard in hand is committed."""
        self._stopping = True
        if self._working.acquire(blocking=False):
            os._exit(0)

    def poll_for_ever(self, seconds: float) -> None:
        try:
            while True:
                if not self._working.locked():
                    self.work()
                time.sleep(seconds)
        except BaseException:
            log.exception("child_failed")
            os._exit(1)


def _wake_by_pipe(child: Child, store: Store) -> None:
    wakeups = pipes.Receiver(wakeup_pipe(store.settings))
    while True:
        child.work()
        wakeups.receive(1, store.settings.poll_seconds)


def _wake_by_celery(child: Child, store: Store) -> None:
    # Polling covers lost wake-ups, so jobs go on even while Redis is down.
    threading.Thread(target=child.poll_for_ever, args=[store.settings.poll_seconds]).start()
    try:
        _celery_worker(store.settings, child.work).start()
    except Exception:
        log.exception("celery_failed")
    # The other thread may have a shard in hand, and ends the process once that is committed.
    child.stop()
    threading.Event().wait()


def _celery_worker(settings: Settings, on_wakeup: Callable[[], None]) -> Any:
    app = celery_app(settings, socket_seconds=5)
    # The solo pool looks tasks up in the current app.
    app.set_current()
    app.conf.update(
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )

    @app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
    def work() -> None:
        log.debug("woken")
        on_wakeup()

    # The solo pool runs the task in this process, which takes no message while it is busy.
    return app.WorkController(
        pool="solo", concurrency=1, without_gossip=True, without_mingle=True, without_heartbeat=True
    )
