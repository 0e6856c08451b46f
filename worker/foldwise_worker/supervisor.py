"""Keeping children alive, within their limits, and in possession of their leases.

The watching thread never touches the database, so limits hold while the database is down.
"""

import signal
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Self

import structlog

from foldwise.contracts.problems import Unavailable
from foldwise.store import leases, monitoring
from foldwise.store.columns import new_id
from foldwise.store.handle import Store
from foldwise_worker import duties, failures, reconciler, webhooks
from foldwise_worker.machine import memory_limit
from foldwise_worker.nursery import REGULAR, SPARE, Nursery
from foldwise_worker.watch import Holding, Watched

_WATCH_SECONDS = 0.05
_UPKEEP_SECONDS = 0.25
_RESTART_SECONDS = 1.0
# Shards end within about two seconds, unless a single fit takes longer.
_STUCK_SECONDS = 3.0

log = structlog.get_logger()


class Supervisor:
    def __init__(self, store: Store, nursery: Nursery, processes: int) -> None:
        self.failed = False
        self._store = store
        self._settings = store.settings
        self._nursery = nursery
        self._processes = processes
        self._memory_limit = memory_limit(store.settings, processes)
        self._id = new_id("worker")
        self._children: list[Watched] = []
        self._abandoned: deque[Holding] = deque()
        self._shard_times: deque[float] = deque()
        self._spare_wanted = False
        self._restart_at = 0.0
        self._reported_at = 0.0
        self._drain_until: float | None = None
        self._warm = threading.Event()
        self._ended = threading.Event()
        self._settling = threading.Lock()

    def __enter__(self) -> Self:
        every = partial(duties.every, until=self._ended)
        every(_WATCH_SECONDS, self._watch)
        every(_UPKEEP_SECONDS, self._keep_up)
        every(_UPKEEP_SECONDS * 2, reconciler.LeaseReaper(self._store).run)
        every(1, lambda: reconciler.tidy(self._store))
        if self._settings.webhook_hosts:
            every(_UPKEEP_SECONDS, webhooks.Courier(self._store).deliver_due)
        return self

    def __exit__(self, *_: object) -> None:
        self.drain()
        self.wait_until_ended()
        with suppress(Unavailable):
            self._settle_abandoned()
            self._report_alive()

    def wait_until_warm(self) -> bool:
        """False if the children could not start, or if a drain came first."""
        while not self._warm.wait(_WATCH_SECONDS):
            if self._ended.is_set():
                return False
        with suppress(Unavailable):
            self._report_alive()
        log.info("worker_ready", worker_id=self._id, processes=self._processes)
        return True

    def drain(self) -> None:
        """Take no more shards, and give those in hand time to end. Safe in a signal handler."""
        self._drain_until = self._drain_until or time.monotonic() + self._settings.drain_seconds

    def abandon(self) -> None:
        """End a drain now. The shards in hand go back to the queue."""
        self._drain_until = time.monotonic()

    def wait_until_ended(self) -> None:
        # In steps, since a signal that lands on another thread does not end a wait.
        while not self._ended.wait(_UPKEEP_SECONDS):
            pass

    def _watch(self) -> None:
        for child in self._children:
            self._shard_times.extend(child.catch_up())
            if child.gone:
                self._bury(child)
            else:
                child.enforce(self._settings, self._memory_limit)
        self._children = [child for child in self._children if not child.gone]
        if self._drain_until is not None:
            self._wind_down(self._drain_until)
        elif not self._nursery.alive:
            self._replace_nursery()
        elif time.monotonic() >= self._restart_at:
            self._replenish()

    def _bury(self, child: Watched) -> None:
        if holding := child.holding:
            if not holding.killed:
                holding.failure = failures.crashed(child.exit_code, self._settings)
            self._abandoned.append(holding)
        elif child.exit_code:
            log.warning("child_exited", code=child.exit_code)
            if child.exit_code > 0:  # It may be unable to start at all: avoid a tight loop.
                self._restart_at = time.monotonic() + _RESTART_SECONDS

    def _replenish(self) -> None:
        regular = [child for child in self._children if not child.spare]
        if len(regular) == self._processes and all(child.process for child in regular):
            self._warm.set()
        roles = [REGULAR] * (self._processes - len(regular))
        if self._spare_wanted and len(regular) == len(self._children):
            roles.append(SPARE)
        self._spare_wanted = False
        born = [Watched(self._nursery.fork(role), role == SPARE) for role in roles]
        self._children = self._children + born

    def _replace_nursery(self) -> None:
        log.error("nursery_exited")
        for child in self._children:
            child.send(signal.SIGKILL)
        if self._warm.is_set():
            self._nursery.close()
            time.sleep(_RESTART_SECONDS)
            self._nursery.start()
        else:
            self.failed = True
            self._ended.set()

    def _wind_down(self, deadline: float) -> None:
        started = [child for child in self._children if child.process]
        for child in started:
            if time.monotonic() < deadline:
                child.send(signal.SIGTERM)
            else:
                child.kill()
        if not started:
            self._ended.set()

    def _keep_up(self) -> None:
        holdings = [holding for child in self._children if (holding := child.holding)]
        for holding in holdings:
            if holding.revoked_at is None:
                self._renew(holding)
        self._settle_abandoned()
        if time.monotonic() - self._reported_at > min(1, self._settings.lease_seconds / 4):
            self._report_alive()
        if sum(holding.seconds > _STUCK_SECONDS for holding in holdings) >= self._processes:
            # Every child is inside a long fit, so a small job gets a process of its own.
            with self._store.database.read() as connection:
                self._spare_wanted = leases.fresh_job_waits(connection)

    def _renew(self, holding: Holding) -> None:
        with self._store.database.write(durable=False) as connection:
            if not leases.renew(connection, holding.lease, self._settings.lease_seconds):
                holding.revoked_at = time.monotonic()

    def _settle_abandoned(self) -> None:
        with self._settling:
            while self._abandoned:
                holding = self._abandoned[0]
                if holding.failure:
                    failures.record(self._store, holding.lease, holding.failure)
                else:
                    with self._store.database.write() as connection:
                        leases.release(connection, holding.lease)
                    self._store.wakeups.send(1)
                self._abandoned.popleft()

    def _report_alive(self) -> None:
        processes = self._processes if self._warm.is_set() and not self._drain_until else 0
        with self._store.database.write(durable=False) as connection:
            monitoring.report_alive(
                connection, self._id, socket.gethostname(), processes, self._settings.lease_seconds
            )
            times = [self._shard_times.popleft() for _ in range(len(self._shard_times))]
            monitoring.record_shard_times(connection, times)
        self._reported_at = time.monotonic()
