"""Repairing what dead processes leave behind. Every worker does it, and repeats are harmless."""

import time

from sqlalchemy import select

from foldwise.store import leases, monitoring
from foldwise.store.handle import Store
from foldwise.store.schema import blobs
from foldwise_worker import failures


class LeaseReaper:
    """Hands back the shards whose leases have run out."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._overdue_since: dict[leases.Lease, float] = {}

    def run(self) -> None:
        # After an outage every lease looks overdue, so its holder gets a moment to renew it.
        before, self._overdue_since = self._overdue_since, {}
        with self._store.database.read() as connection:
            overdue = leases.expired(connection)
        now = time.monotonic()
        self._overdue_since = {lease: before.get(lease, now) for lease in overdue}
        for lease, since in self._overdue_since.items():
            if now - since > min(3, self._store.settings.lease_seconds / 3):
                failures.record(self._store, lease, failures.worker_lost(self._store.settings))


def tidy(store: Store) -> None:
    with store.database.write(durable=False) as connection:
        monitoring.forget_dead_workers(connection)
    if store.settings.broker_url:
        store.wakeups.backlog()  # Drops the excess.
    evict_deleted_tables(store)
    store.blobs.sweep()


def evict_deleted_tables(store: Store) -> None:
    """Remove this machine's copies of the tables that have been deleted from the bucket."""
    if cached := set(store.blobs.storage.cached_ids()):
        kept = select(blobs.c.id).where(blobs.c.id.in_(cached), blobs.c.discard_at.is_(None))
        with store.database.read() as connection:
            deleted = cached.difference(connection.scalars(kept))
        for blob_id in deleted:
            store.blobs.storage.evict(blob_id)
