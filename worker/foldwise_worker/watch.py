"""The supervisor's view of one child."""

import signal
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from foldwise.store.leases import Lease
from foldwise.store.settings import Settings
from foldwise_worker import failures
from foldwise_worker.events import Listener
from foldwise_worker.failures import Failure

# A child's own commit ends its lease too, just before it says that it has finished.
_REVOKED_GRACE_SECONDS = 0.3


@dataclass
class Holding:
    lease: Lease
    job_seconds: float
    since: float
    revoked_at: float | None = None
    killed: bool = False
    failure: Failure | None = None
    """Why the supervisor killed the child, if the shard was to blame."""

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.since


class Watched:
    def __init__(self, pipe: int, spare: bool) -> None:
        self.spare = spare
        self.process: psutil.Process | None = None
        self.holding: Holding | None = None
        self.exit_code: int | None = None
        self._listener = Listener(pipe)

    @property
    def gone(self) -> bool:
        return self._listener.closed

    def catch_up(self) -> list[float]:
        """Returns the times of the shards that it has finished since the last call."""
        times = []
        for news in self._listener.news():
            match news["event"]:
                case "started":
                    with suppress(psutil.NoSuchProcess):
                        self.process = psutil.Process(news["pid"])
                case "claimed":
                    lease = Lease(**news["lease"])
                    self.holding = Holding(lease, news["job_seconds"], time.monotonic())
                case "finished":
                    self.holding = None
                    times.append(news["seconds"])
                case "exited":
                    self.exit_code = news["code"]
        return times

    def enforce(self, settings: Settings, memory_limit: int) -> None:
        """Kill the child if its shard is past a limit, or is no longer its to run."""
        holding = self.holding
        if holding is None or holding.killed:
            return
        if holding.revoked_at and time.monotonic() - holding.revoked_at > _REVOKED_GRACE_SECONDS:
            self.kill()
        elif holding.seconds > settings.max_shard_seconds:
            self.kill(failures.past_shard_time(settings))
        elif holding.job_seconds + holding.seconds > settings.max_job_seconds:
            self.kill(failures.past_job_time(settings))
        elif self._resident_bytes() > memory_limit:
            self.kill(failures.past_memory_limit(memory_limit))

    def kill(self, failure: Failure | None = None) -> None:
        if self.holding and not self.holding.killed:
            self.holding.killed, self.holding.failure = True, failure
        self.send(signal.SIGKILL)

    def send(self, number: signal.Signals) -> None:
        if self.process:
            with suppress(psutil.NoSuchProcess):
                self.process.send_signal(number)

    def _resident_bytes(self) -> int:
        try:
            return int(self.process.memory_info().rss) if self.process else 0
        except psutil.NoSuchProcess:
            return 0
