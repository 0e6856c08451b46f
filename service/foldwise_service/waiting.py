"""Requests that wait for a job to end. Each holds an event, and no thread or connection."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_WAIT_SECONDS = 60
_PREFERENCE = re.compile(r'(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)"?\s*(?:$|[,;])', re.IGNORECASE)


def preferred_wait(prefer: str) -> float:
    """The seconds in a `Prefer` header. RFC 7240 has a server pass over what it cannot read."""
    found = _PREFERENCE.search(prefer)
    return min(float(found[1]), LONGEST_WAIT_SECONDS) if found else 0


class Waiters:
    """Used from the event loop only."""

    def __init__(self) -> None:
        self._by_job: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self.dismissed = False

    def __len__(self) -> int:
        return sum(map(len, self._by_job.values()))

    @contextmanager
    def watching(self, job_id: str) -> Iterator[asyncio.Event]:
        news = asyncio.Event()
        self._by_job[job_id].add(news)
        try:
            yield news
        finally:
            self._by_job[job_id].remove(news)
            if not self._by_job[job_id]:
                del self._by_job[job_id]

    def wake(self, job_id: str) -> None:
        for news in self._by_job.get(job_id, ()):
            news.set()

    def dismiss(self) -> None:
        """Have every waiter answer with its job as it stands, so that the server can stop."""
        self.dismissed = True
        for job_id in self._by_job:
            self.wake(job_id)
