"""Each fault breaks one thing, checks what must hold meanwhile, and lets it come back."""

import time
from contextlib import suppress

import psutil

from tests.support.servers import eventually
from tests.support.workloads import ended, poll


def kill_a_child(trial):
    with suppress(psutil.NoSuchProcess):
        trial.random.choice(eventually(trial.service.worker.children)).kill()


def kill_the_nursery(trial):
    [nursery] = psutil.Process(trial.service.worker.process.pid).children()
    nursery.kill()


def kill_the_embedded_service(trial):
    trial.kill(trial.service.worker)
    trial.service.start()


def kill_the_worker(trial):
    trial.kill(trial.service.worker)
    job_id = trial.submit(0)
    eventually(lambda: "worker" in (poll(trial.service.http, job_id)["waiting_for"] or ""))
    trial.service.start_worker()


def freeze_the_worker(trial):
    """It outlives its leases while another takes over, then wakes with results that are stale."""
    frozen = trial.service.worker
    processes = [psutil.Process(frozen.process.pid), *frozen.descendants()]
    for process in processes:
        process.suspend()
    trial.service.start_worker()
    ended(trial.service.http, trial.submit(0))
    for process in processes:
        process.resume()
    assert frozen.stop() == 0


def kill_the_gateway(trial):
    service = trial.service
    trial.kill(service.gateway)
    service.gateway = service.launch_gateway(service.port)
    assert service.gateway.url == service.url


def lose_redis(trial):
    trial.service.redis.stop()
    ended(trial.service.http, trial.submit(0))
    trial.service.redis.start()
    _wait_until_wakeups_arrive(trial)


def freeze_redis(trial):
    trial.service.redis.freeze()
    ended(trial.service.http, trial.submit(0))
    trial.service.redis.thaw()
    _wait_until_wakeups_arrive(trial)


def _wait_until_wakeups_arrive(trial):
    """Polling would finish the jobs anyway, and so hide a worker that never reconnects."""
    before = len(trial.service.events("woken"))

    def woken_again():
        ended(trial.service.http, trial.submit(-1))
        return len(trial.service.events("woken")) > before

    eventually(woken_again, every=0.5)


def crash_postgresql(trial):
    service = trial.service
    service.postgresql.stop()
    for reply in (
        service.http.post("/v1/jobs", json=trial.requests[0]),
        service.http.get("/readyz"),
    ):
        assert reply.status_code == 503
        assert "retry-after" in reply.headers
        assert reply.elapsed.total_seconds() < 5
    time.sleep(service.settings["lease_seconds"] * trial.random.uniform(0, 1.5))
    service.postgresql.start()


def break_storage(trial):
    service = trial.service
    job_id = trial.submit(2)
    with trial.failing_storage():
        refused = service.http.post("/v1/datasets", files={"file": ("a.csv", b"x,y\n1,2\n3,4\n")})
        assert refused.status_code == 503

        def waits_or_has_ended():
            job = poll(service.http, job_id)
            return job["status"] == "succeeded" or "storage" in (job["waiting_for"] or "")

        eventually(waits_or_has_ended)


_QUICK = [kill_a_child, lose_redis, freeze_redis, crash_postgresql, break_storage]
_RESTARTS = [kill_the_gateway, kill_the_worker]

EMBEDDED = [kill_a_child, break_storage, kill_the_embedded_service]
DISTRIBUTED = _QUICK + _RESTARTS
LONG_EMBEDDED = [*EMBEDDED, kill_a_child, kill_the_nursery] * 3
LONG_DISTRIBUTED = _QUICK * 8 + [*_RESTARTS, kill_the_nursery, freeze_the_worker] * 3
