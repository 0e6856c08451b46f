"""A process that loads the engine once and forks the children, so a new one costs milliseconds.

Forking is safe here because the nursery runs no thread pool and opens no connection.
"""

import ctypes
import gc
import os
import select
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from foldwise_worker.events import tell

REGULAR, SPARE = b"r", b"s"

# There is a process for each core, so more threads would only contend.
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMBA")
_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    # Arrow's own allocator holds on to the columns that the engine has finished with.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    # glibc then reuses the memory of temporary arrays, instead of faulting in fresh pages.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}
_REAP_SECONDS = 0.1
_PR_SET_PDEATHSIG = 1


class Nursery:
    """The supervisor's end. On Linux the nursery lives as long as the thread that starts it."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | _ENVIRONMENT,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def fork(self, role: bytes) -> int:
        """Returns the pipe on which the child's events come. It closes when the child is gone."""
        ours, theirs = os.pipe()
        with suppress(ConnectionError):
            socket.send_fds(self._socket, [role], [theirs])
        os.close(theirs)
        return ours

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._socket.close()


def _end_with_parent() -> None:
    """The kernel does this, so it holds in the middle of a native call."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _fork(run: Callable[[int, bool], None], role: bytes, pipe: int, others: list[int]) -> int:
    if pid := os.fork():
        return pid
    try:
        _end_with_parent()
        for other in others:
            os.close(other)
        run(pipe, role == SPARE)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _reap(pipes: dict[int, int]) -> None:
    while pipes:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if not pid:
            return
        if (pipe := pipes.pop(pid, None)) is not None:
            with suppress(BrokenPipeError):
                tell(pipe, "exited", code=os.waitstatus_to_exitcode(status))
            os.close(pipe)


def main() -> None:
    _end_with_parent()
    # Ctrl-C and service managers signal the whole group. The supervisor decides what follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    gc.disable()
    from foldwise_worker import child

    child.warm_up()
    # Collections then skip all that was loaded: they are quick, and its pages stay shared.
    gc.freeze()
    gc.enable()
    supervisor = socket.socket(fileno=sys.stdin.fileno())
    pipes: dict[int, int] = {}
    try:
        while True:
            if select.select([supervisor], [], [], _REAP_SECONDS)[0]:
                role, received, *_ = socket.recv_fds(supervisor, 1, 1)
                if not role:
                    return
                pipes[_fork(child.run, role, received[0], list(pipes.values()))] = received[0]
            _reap(pipes)
    finally:
        for pid in pipes:
            os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    main()
