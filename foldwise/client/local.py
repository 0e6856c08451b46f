"""An embedded service in a child process, for the length of a `with` block."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from foldwise.client.errors import Unreachable

READY = "Foldwise is ready at "
STOP_SECONDS = 30
# Whatever deployment the caller's environment points at, this service keeps out of it.
DEPLOYMENT_SETTINGS = {"FOLDWISE_DATABASE_URL", "FOLDWISE_BROKER_URL", "FOLDWISE_STORAGE_URL"}


@contextmanager
def embedded_service(workers: int | None) -> Iterator[str]:
    """The URL of a new service on loopback, whose data is deleted when it stops."""
    command = [sys.executable, "-P", "-m", "foldwise.cli.tethered", "--port", "0"]
    command += ["--workers", str(workers)] if workers else []
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            command,
            env={name: os.environ[name] for name in os.environ.keys() - DEPLOYMENT_SETTINGS},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            # Ctrl-C is for the caller, who then cancels the job and stops the service in order.
            start_new_session=True,
        )
        try:
            assert process.stdout is not None
            line = process.stdout.readline()
            if not line.startswith(READY):
                log.seek(0)
                raise Unreachable(f"The embedded service did not start: {log.read()[-2000:]}")
            yield line.removeprefix(READY).strip()
        finally:
            _stop(process)


def _stop(process: subprocess.Popen[str]) -> None:
    process.terminate()
    try:
        process.communicate(timeout=STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
