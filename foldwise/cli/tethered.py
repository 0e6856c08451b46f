"""`foldwise serve` in a temporary home, ending with the process that holds its standard input.

A caller that is killed, such as a notebook kernel on restart, so leaves no service behind.
"""

import os
import signal
import sys
import tempfile
import threading

from foldwise.cli import operate


def _stop_when_input_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory(prefix="foldwise-", ignore_cleanup_errors=True) as home:
        # Nothing outlives the home, so no shard is worth waiting for.
        os.environ.update(FOLDWISE_HOME=home, FOLDWISE_DRAIN_SECONDS="0")
        threading.Thread(target=_stop_when_input_closes, daemon=True).start()
        operate.app(["serve", *sys.argv[1:]])
