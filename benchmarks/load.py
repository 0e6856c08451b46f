"""The gateway under load. It exits with an error if a request fails or a job is lost.

    python -m benchmarks.load [--submitters 50] [--jobs-each 10] [--waiters 200] [--history 100000]

Traffic: two gateways share PostgreSQL. Some clients wait on a job that outlasts the test, while
the others submit jobs to one gateway and wait for them on the other.
Lists: each filter of /v1/jobs and /v1/estimates is run over a long history, on both databases.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx
import psutil
from sqlalchemy import text

from benchmarks import history
from tests.service.calls import FITTING, SCORING, WAIT, submit, upload
from tests.support.deployments import Distributed, Embedded
from tests.support.servers import PostgreSQL, Redis

PAGE = 50
MOST_WORK = {"SQLite": 100_000, "PostgreSQL": 2_000}
"""For one page. Reading 100,000 jobs takes several times this many steps, or pages."""
ENDLESS = FITTING | {
    "kind": "permutation_test",
    "permutations": 100_000,
    "models": [{"estimator": "GradientBoostingRegressor"}],
}
IN_USE = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state <> 'idle'"
)


async def ended(client: httpx.AsyncClient, job_id: str) -> str:
    while True:
        reply = await client.get(f"/v1/jobs/{job_id}", headers=WAIT)
        status: str = reply.raise_for_status().json()["status"]
        if status not in ("queued", "running"):
            return status


async def submit_in_turn(
    clients: list[httpx.AsyncClient], number: int, requests: list[dict[str, Any]]
) -> dict[str, float]:
    """Seconds from submission to report, by job."""
    seconds = {}
    for turn, request in enumerate(requests, start=number):
        began, key = time.perf_counter(), {"Idempotency-Key": f"{number} {turn}"}
        reply = await clients[turn % 2].post("/v1/jobs", json=request, headers=key)
        job_id = reply.raise_for_status().json()["id"]
        assert await ended(clients[1 - turn % 2], job_id) == "succeeded", job_id
        seconds[job_id] = time.perf_counter() - began
    return seconds


async def waiting(clients: list[httpx.AsyncClient]) -> int:
    pages = [(await client.get("/metrics")).text for client in clients]
    return sum(
        int(float(page.split("\nfoldwise_waiting_requests ")[1].split()[0])) for page in pages
    )


def held(deployment: Distributed, pids: list[int]) -> str:
    threads = sum(psutil.Process(pid).num_threads() for pid in pids)
    with deployment.store.database.read() as connection:
        busy = connection.execute(IN_USE).scalar_one() - 1
    return f"{threads} gateway threads, {busy} database connections at work"


async def traffic(deployment: Distributed, submitters: int, jobs_each: int, waiters: int) -> None:
    gateways = [deployment.gateway, deployment.launch_gateway()]
    pids = [gateway.process.pid for gateway in gateways]
    options = {"timeout": 120, "limits": httpx.Limits(), "trust_env": False}
    clients = [
        httpx.AsyncClient(base_url=gateway.url, headers=deployment.http.headers, **options)
        for gateway in gateways
    ]
    dataset = upload(deployment.http)
    endless = submit(deployment.http, ENDLESS, dataset=dataset)["id"]
    await waiting(clients)
    print(f"No one waiting: {held(deployment, pids)}")
    waits = asyncio.gather(*(ended(clients[number % 2], endless) for number in range(waiters)))
    while await waiting(clients) < waiters and not waits.done():
        await asyncio.sleep(0.1)
    print(f"{waiters} waiting: {held(deployment, pids)}")

    requests = ([SCORING, FITTING | {"dataset": dataset}] * jobs_each)[:jobs_each]
    began = time.perf_counter()
    by_client = await asyncio.gather(
        *(submit_in_turn(clients, number, requests) for number in range(submitters))
    )
    seconds = {job: taken for one in by_client for job, taken in one.items()}
    summarise(list(seconds.values()), time.perf_counter() - began)
    assert len(seconds) == submitters * jobs_each and succeeded(deployment.http) == set(seconds)

    began = time.perf_counter()
    await clients[0].post(f"/v1/jobs/{endless}/cancel")
    assert set(await waits) == {"canceled"}
    print(f"All {waiters} waiters were answered {time.perf_counter() - began:.2f} s after a cancel")
    for client in clients:
        await client.aclose()


def summarise(seconds: list[float], elapsed: float) -> None:
    print(
        f"{len(seconds)} jobs succeeded, {len(seconds) / elapsed:.1f} a second; submission to "
        f"report: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s"
    )


def succeeded(http: httpx.Client) -> set[str]:
    found: set[str] = set()
    query = {"status": "succeeded"}
    while page := http.get("/v1/jobs", params=query).json()["data"]:
        found |= {job["id"] for job in page}
        query["starting_after"] = page[-1]["id"]
    return found


def lists(name: str, deployment: Embedded | Distributed, jobs: int) -> list[str]:
    """The URLs that took too much work."""
    history.fill(deployment.store.database, jobs)
    http, costly = deployment.client(deployment.create_key(history.PROJECT)), []
    print(f"\n{name}, {jobs:,} jobs, pages of {PAGE}\n{'ms':>7}{'items':>7}{'work':>10}")
    for url in history.urls(jobs):
        replies = [http.get(f"{url}&limit={PAGE}").raise_for_status() for _ in range(7)]
        taken = 1000 * statistics.median(reply.elapsed.total_seconds() for reply in replies)
        work = history.work_for(deployment.store.database, url, PAGE)
        items = len(replies[0].json()["data"])
        print(f"{taken:7.1f}{items:7}{work.amount:10,}  {url}  [{', '.join(work.indexes)}]")
        if work.amount > MOST_WORK[name]:
            costly.append(f"{name} {url}")
    return costly


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"submitters": 50, "jobs-each": 10, "waiters": 200, "history": 100_000}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as one, PostgreSQL() as postgresql, Redis() as redis:
        with Distributed(Path(one), postgresql, redis) as service:
            asyncio.run(traffic(service, options.submitters, options.jobs_each, options.waiters))
            costly = lists("PostgreSQL", service, options.history)
        with Embedded(Path(one), workers=1) as service:
            costly += lists("SQLite", service, options.history)
    if costly:
        raise SystemExit("Too much work for one page:\n" + "\n".join(costly))


if __name__ == "__main__":
    main()
