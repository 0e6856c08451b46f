"""A container's health check: exits with 0 if a worker on this host is reporting in."""

import socket
import sys

from sqlalchemy import select

from foldwise.store.columns import Clock
from foldwise.store.database import Database
from foldwise.store.schema import workers
from foldwise.store.settings import read_settings

if __name__ == "__main__":
    here = select(workers.c.id).where(
        workers.c.host == socket.gethostname(),
        workers.c.processes > 0,
        workers.c.alive_until > Clock(),
    )
    with Database(read_settings()).read() as connection:
        sys.exit(0 if connection.scalar(here) else "No worker on this host is alive.")
