"""All that one process holds of the shared state."""

from dataclasses import dataclass

from foldwise.store.blobs import Blobs
from foldwise.store.database import Database
from foldwise.store.settings import Settings
from foldwise.store.wakeups import Wakeups


@dataclass(frozen=True)
class Store:
    settings: Settings
    database: Database
    blobs: Blobs
    wakeups: Wakeups


def open_store(settings: Settings) -> Store:
    """Connects to nothing yet."""
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = Database(settings)
    return Store(settings, database, Blobs(database, settings), Wakeups(settings))
