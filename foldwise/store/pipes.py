"""Named pipes, which carry hints between the processes of an embedded service."""

import os
import select
from contextlib import suppress
from pathlib import Path


def send(path: Path, message: bytes) -> None:
    """Never waits. The hint is lost if no one listens or the pipe is full."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(descriptor, message)
        finally:
            os.close(descriptor)


class Receiver:
    def __init__(self, path: Path) -> None:
        with suppress(FileExistsError):
            os.mkfifo(path, 0o600)
        # Holding both ends keeps the pipe from reading as closed between senders.
        self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self._poll = select.poll()
        self._poll.register(self._descriptor, select.POLLIN)

    def receive(self, size: int, seconds: float) -> bytes:
        """Up to `size` bytes: none if the time runs out, or if another receiver took them."""
        self._poll.poll(seconds * 1000)
        try:
            return os.read(self._descriptor, size)
        except BlockingIOError:
            return b""

    def close(self) -> None:
        os.close(self._descriptor)
