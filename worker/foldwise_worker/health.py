"""A container's health check: exits with 0 if a worker on this host is reporting in."""

import socket
import sys

from foldwise.contracts.problems import FoldwiseError
from foldwise.store.database import Database
from foldwise.store.monitoring import live_workers
from foldwise.store.settings import read_settings

if __name__ == "__main__":
    try:
        with Database(read_settings()).read() as connection:
            alive = live_workers(connection, socket.gethostname())
    except FoldwiseError as error:
        sys.exit(str(error))
    sys.exit(0 if alive else "No worker on this host is alive.")
