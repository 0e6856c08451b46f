"""How fast finished jobs can be polled, beside a bare FastAPI route on the same server.

    python -m benchmarks.polling [--seconds 3] [--rounds 3] [--connections 32]

Each connection polls 200 different jobs in turn, and every reply holds its whole report. The bare
route is asynchronous and returns two fields; unlike Foldwise, it writes no log.
"""

import argparse
import asyncio
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import httpx
import psutil
import uvloop
from fastapi import FastAPI

from tests.service.calls import run
from tests.support.deployments import Distributed, Embedded
from tests.support.servers import PostgreSQL, Redis, eventually, free_port

JOBS = 200
TARGET = 1 / 3
CONTENT_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)

bare = FastAPI()


@bare.get("/v1/jobs/{id}")
async def bare_poll(id: str) -> dict[str, str]:
    return {"id": id, "status": "succeeded"}


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    pid: int
    job_ids: list[str]
    key: str | None = None

    def requests(self) -> list[bytes]:
        key = f"Authorization: Bearer {self.key}\r\n" if self.key else ""
        head = "GET /v1/jobs/{} HTTP/1.1\r\nHost: localhost\r\n{}\r\n"
        return [head.format(job_id, key).encode() for job_id in self.job_ids]


async def poll_until(port: int, requests: list[bytes], deadline: float) -> int:
    """On a plain socket, since an HTTP library would be slower than the servers."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    answered, upcoming = 0, cycle(requests)
    while time.perf_counter() < deadline:
        writer.write(next(upcoming))
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        await reader.readexactly(int(CONTENT_LENGTH.findall(head)[0]))
        answered += 1
    writer.close()
    return answered


async def measure(server: Server, connections: int, seconds: float) -> tuple[float, float]:
    """Polls a second, and the gateway's processor time for each, in microseconds."""
    requests, process = server.requests(), psutil.Process(server.pid)
    began, busy = time.perf_counter(), sum(process.cpu_times()[:2])
    starts = [at * len(requests) // connections for at in range(connections)]
    counts = await asyncio.gather(
        *(poll_until(server.port, requests[at:] + requests[:at], began + seconds) for at in starts)
    )
    busy = sum(process.cpu_times()[:2]) - busy
    return sum(counts) / (time.perf_counter() - began), 1e6 * busy / sum(counts)


@contextmanager
def bare_server() -> Iterator[Server]:
    port = free_port()
    command = ["-m", "uvicorn", "benchmarks.polling:bare", "--port", str(port)]

    def answers() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/v1/jobs/0", trust_env=False).is_success
        return False

    with subprocess.Popen([sys.executable, *command, "--log-level", "warning"]) as process:
        try:
            eventually(answers)
            yield Server("bare FastAPI route", port, process.pid, [f"job_{n}" for n in range(JOBS)])
        finally:
            process.terminate()


def foldwise_servers(stack: ExitStack) -> Iterator[Server]:
    def folder() -> Path:
        return Path(stack.enter_context(tempfile.TemporaryDirectory()))

    postgresql, redis = stack.enter_context(PostgreSQL()), stack.enter_context(Redis())
    deployments = {
        "SQLite, no key": Embedded(folder(), workers=1),
        "SQLite, key": Embedded(folder(), workers=1),
        "PostgreSQL, key": Distributed(folder(), postgresql, redis, workers=1),
    }
    for name, deployment in deployments.items():
        stack.enter_context(deployment)
        key = None if "no key" in name else deployment.create_key("polling")
        with deployment.client(key) as http:
            job_ids = [run(http)["id"] for _ in range(JOBS)]
        yield Server(name, deployment.port, deployment.gateway.process.pid, job_ids, key)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--connections", type=int, default=32)
    options = parser.parse_args()
    with ExitStack() as stack:
        servers = [stack.enter_context(bare_server()), *foldwise_servers(stack)]
        # The servers take turns, so that a slow spell of the machine falls on all of them.
        rounds = [
            [uvloop.run(measure(one, options.connections, options.seconds)) for one in servers]
            for _ in range(options.rounds)
        ]
    medians = [
        [statistics.median(figures) for figures in zip(*measures, strict=True)]
        for measures in zip(*rounds, strict=True)
    ]
    print(f"{'':20}{'polls/s':>10}{'CPU us/poll':>13}{'of bare':>9}   (target {TARGET:.2f})")
    for server, (rate, busy) in zip(servers, medians, strict=True):
        print(f"{server.name:20}{rate:10,.0f}{busy:13.0f}{rate / medians[0][0]:9.2f}")


if __name__ == "__main__":
    main()
