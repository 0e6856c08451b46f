"""The replies of the health routes."""

from typing import Literal

from foldwise.contracts.base import Output


class Liveness(Output):
    status: Literal["ok"] = "ok"


class Readiness(Output):
    """Jobs are accepted. They wait if no worker lives, or while the broker is down."""

    status: Literal["ready"] = "ready"
    workers: int
    """Live worker processes."""
    broker: Literal["up", "down"] | None
    """Null where there is no broker."""
