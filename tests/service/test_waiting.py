import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from foldwise_service import jobs
from foldwise_service.waiting import preferred_wait
from tests.service.calls import WAIT, problem, submit
from tests.service.idle import IdleGateway
from tests.support.servers import eventually


@pytest.fixture
def news_only(monkeypatch):
    """Waiters never look of their own accord, so only news of the end can release them."""
    monkeypatch.setattr(jobs, "LOOK_AGAIN_SECONDS", 3600)


def waiters(gateway):
    return len(gateway.app.state.gateway.waiters)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("wait=5", 5),
        ("respond-async, WAIT = 0.5;x", 0.5),
        ('wait="7"', 7),
        ("wait=9999", 60),
        ("wait=-1", 0),
        ("wait=soon", 0),
        ("nowait=5", 0),
    ],
)
def test_the_preference_is_read(header, seconds):
    assert preferred_wait(header) == seconds


def test_a_wait_that_runs_out_gives_the_job_as_it_stands(checker):
    job, began = submit(checker), time.monotonic()
    reply = checker.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=0.3"})
    assert time.monotonic() - began >= 0.29
    assert (reply.json()["status"], reply.headers["preference-applied"]) == ("queued", "wait=0.3")


def test_waiters_hold_no_thread_or_connection_and_all_hear_of_the_end(idle, news_only):
    path = f"/v1/jobs/{submit(idle.http)['id']}"
    pool, threads = idle.app.state.gateway.store.database.engine.pool, threading.active_count()

    async def wait_and_cancel():
        options = {"headers": idle.http.headers, "limits": httpx.Limits(), "trust_env": False}
        async with httpx.AsyncClient(base_url=idle.url, timeout=30, **options) as client:
            polls = asyncio.gather(*(client.get(path, headers=WAIT) for _ in range(60)))
            await asyncio.to_thread(eventually, lambda: waiters(idle) == 60)
            await asyncio.to_thread(eventually, lambda: pool.checkedout() == 0, 5)
            assert threading.active_count() < threads + 8
            await client.post(f"{path}/cancel")
            return await polls

    assert {reply.json()["status"] for reply in asyncio.run(wait_and_cancel())} == {"canceled"}
    assert waiters(idle) == 0


def test_an_end_is_heard_on_another_gateway(tmp_path, postgresql, news_only):
    shared = {"database_url": postgresql.new_database()}
    with (
        IdleGateway(tmp_path / "a", **shared) as one,
        IdleGateway(tmp_path / "b", **shared) as other,
        ThreadPoolExecutor() as pool,
    ):
        path = f"/v1/jobs/{submit(one.http)['id']}"
        waiting = pool.submit(other.http.get, path, headers=WAIT)
        eventually(lambda: waiters(other))
        one.http.post(f"{path}/cancel")
        assert waiting.result(20).json()["status"] == "canceled"


def test_a_waiter_learns_that_its_job_was_deleted(idle, news_only):
    path = f"/v1/jobs/{submit(idle.http)['id']}"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(idle.http.get, path, headers=WAIT)
        eventually(lambda: waiters(idle))
        idle.http.delete(path)
        problem(waiting.result(20), 404)


def test_an_end_is_noticed_even_if_the_news_is_lost(idle, monkeypatch):
    monkeypatch.setattr(jobs, "LOOK_AGAIN_SECONDS", 0.05)
    monkeypatch.setattr(idle.app.state.gateway.waiters, "wake", lambda job_id: None)
    path = f"/v1/jobs/{submit(idle.http)['id']}"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(idle.http.get, path, headers=WAIT)
        eventually(lambda: waiters(idle))
        idle.http.post(f"{path}/cancel")
        assert waiting.result(20).json()["status"] == "canceled"
