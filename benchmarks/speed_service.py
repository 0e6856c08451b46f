"""A service of the benchmark's own, and the time and memory that its jobs take."""

import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd
import psutil

from benchmarks.speed_cases import Case
from benchmarks.speed_tables import Table
from foldwise import Client
from foldwise.client import Report

MOST_RUNS, ENOUGH_SECONDS = 5, 10.0
SAMPLE_SECONDS = 0.005


def in_turns(*works: Callable[[], Any]) -> list[tuple[float, Any]]:
    """Each one's median wall time and result, from five runs or as many as take ten seconds.

    They take turns, so that a slow spell of the machine falls on all of them.
    """
    seconds: list[list[float]] = [[] for _ in works]
    results: list[Any] = [None] * len(works)
    for _ in range(MOST_RUNS):
        for index, work in enumerate(works):
            if sum(seconds[index]) < ENOUGH_SECONDS:
                start = time.perf_counter()
                results[index] = work()
                seconds[index].append(time.perf_counter() - start)
    return list(zip(map(statistics.median, seconds), results, strict=True))


@dataclass
class Service:
    client: Client
    process: psutil.Process
    scale: float
    seed: int
    uploads: dict[Table, tuple[pd.DataFrame, str]] = field(default_factory=dict)

    def upload(self, table: Table) -> tuple[pd.DataFrame, str]:
        if table not in self.uploads:
            frame = table.load(self.scale, self.seed)
            self.uploads[table] = frame, self.client.upload(frame).id
        return self.uploads[table]

    def title(self, case: Case) -> str:
        return f"{case.title} | {case.table.title(self.upload(case.table)[0])}"

    def request(self, case: Case) -> dict[str, Any]:
        return case.request(self.upload(case.table)[1], self.seed)

    def job(self, case: Case) -> Callable[[], Report]:
        """From submitting a job to holding its report, with the dataset already uploaded."""
        return partial(self.client.run, self.request(case))

    def peak_megabytes(self, request: dict[str, Any]) -> float:
        """The most resident memory that any worker is seen to hold during a job."""
        peak, workers = 0, self.process.children(recursive=True)
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(self.client.run, request)
            while not job.done():
                for worker in workers:
                    with suppress(psutil.NoSuchProcess):
                        peak = max(peak, worker.memory_info().rss)
                time.sleep(SAMPLE_SECONDS)
            job.result()
        return peak / 1e6


@contextmanager
def serving(workers: int | None, scale: float, seed: int) -> Iterator[Service]:
    """`foldwise serve --port 0` in a temporary home, warmed by one small job."""
    others = set(psutil.Process().children())
    with Client.local(workers=workers, progress=False) as client:
        [process] = set(psutil.Process().children()) - others
        service = Service(client, process, scale, seed)
        client.run(service.request(Case("folds", "Ridge", Table("numbers", 150), 0)))
        yield service
