"""Work that is repeated in the background, whatever goes wrong with it."""

import threading
from collections.abc import Callable

import structlog

from foldwise.contracts.problems import Unavailable
from foldwise.store.outages import log_outage

log = structlog.get_logger()


def every(seconds: float, duty: Callable[[], None], until: threading.Event) -> None:
    """Runs in a thread of its own. An outage is logged once, when it begins."""

    def repeat() -> None:
        available = True
        while not until.is_set():
            try:
                duty()
                available = True
            except Unavailable as error:
                if available:
                    log_outage(error)
                available = False
            except Exception:
                log.exception("unexpected_error")
            until.wait(seconds)

    threading.Thread(target=repeat, daemon=True).start()
