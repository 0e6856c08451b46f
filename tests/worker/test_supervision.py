"""One worker process under short leases, in the middle of native fits."""

import json
import signal
import time

import psutil
import pytest

from tests.support.deployments import Embedded
from tests.support.servers import eventually, is_alive
from tests.support.workloads import (
    ended,
    endless_fit,
    folds,
    one_fit,
    poll,
    run,
    submit,
    upload,
)

LEASE_SECONDS = 1


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Embedded(
        tmp_path_factory.mktemp("supervised"),
        workers=1,
        lease_seconds=LEASE_SECONDS,
        max_attempts=3,
        max_worker_bytes=600 * 2**20,
        log_level="debug",
    ) as service:
        service.small, service.hard = upload(service.http), upload(service.http, 5000)
        yield service


def process_running(service, job_id, attempt=1):
    eventually(lambda: len(service.events("shard_started", job_id=job_id)) >= attempt)
    return psutil.Process(service.events("shard_started", job_id=job_id)[-1]["pid"])


def wait_until_fitting(process):
    start = process.cpu_times().user
    eventually(lambda: process.cpu_times().user > start + 0.3)


@pytest.mark.parametrize(("method", "route"), [("POST", "/cancel"), ("DELETE", "")])
def test_cancelling_or_deleting_stops_a_native_fit(service, method, route):
    job_id = submit(service.http, endless_fit(service.hard))
    process = process_running(service, job_id)
    wait_until_fitting(process)

    assert service.http.request(method, f"/v1/jobs/{job_id}{route}").is_success

    eventually(lambda: not is_alive(process), seconds=5)
    run(service.http, folds(service.small))


def test_a_shard_that_keeps_crashing_fails_its_own_job_with_the_cause(service):
    doomed = submit(service.http, endless_fit(service.hard))
    bystander = submit(service.http, folds(service.small))
    for attempt in (1, 2, 3):
        process_running(service, doomed, attempt).send_signal(signal.SIGSEGV)

    detail = ended(service.http, doomed, "failed")["error"]["detail"]
    assert "SIGSEGV" in detail
    assert "3 times" in detail
    ended(service.http, bystander)


def test_a_fit_past_the_memory_limit_fails_its_own_job(service):
    cubic = {"estimator": "PolynomialFeatures", "params": {"degree": 3}}
    # 5,456 columns of 30,000 rows are 1.3 GB.
    greedy = one_fit(
        upload(service.http, 30_000, 30), {"estimator": "GaussianNB", "steps": [cubic]}
    )
    doomed, bystander = submit(service.http, greedy), submit(service.http, folds(service.small))

    error = ended(service.http, doomed, "failed")["error"]
    assert error["status"] == 422
    assert "600 MiB" in error["detail"]
    assert "FOLDWISE_MAX_WORKER_BYTES" in error["detail"]
    ended(service.http, bystander)


def test_a_fit_that_blocks_its_process_past_the_lease_runs_once(service):
    forest = {"estimator": "RandomForestClassifier", "params": {"n_estimators": 30}}
    job_id = submit(service.http, one_fit(service.hard, forest))
    process = process_running(service, job_id)

    process.suspend()
    time.sleep(3 * LEASE_SECONDS)
    assert poll(service.http, job_id)["status"] == "running"
    process.resume()

    ended(service.http, job_id)
    started = [entry["shard_id"] for entry in service.events("shard_started", job_id=job_id)]
    assert len(started) == len(set(started))
    assert is_alive(process)


def test_a_tiny_job_passes_a_fit_that_fills_every_process(service):
    long = submit(service.http, endless_fit(service.hard))
    process = process_running(service, long)

    run(service.http, folds(service.small))

    eventually(lambda: service.worker.children() == [process], seconds=5)
    assert service.http.post(f"/v1/jobs/{long}/cancel").json()["status"] == "canceled"
    eventually(lambda: not is_alive(process))


def test_a_tiny_job_passes_a_huge_one_which_then_goes_on(service):
    def progress():
        return poll(service.http, huge)["progress"]["completed"]

    rounds = {"scheme": "bootstrap", "rounds": 10_000}
    huge = submit(service.http, folds(service.small, kind="bootstrap", resampling=rounds))
    process_running(service, huge)

    run(service.http, folds(service.small))

    assert len(service.events("shard_done", job_id=huge)) <= 2
    before = progress()
    eventually(lambda: progress() > before)
    assert service.http.delete(f"/v1/jobs/{huge}").status_code == 204


def test_the_log_is_json_and_names_the_job(service):
    job_id = run(service.http, folds(service.small))["id"]
    assert service.wait_for_event("job_succeeded", job_id=job_id)["level"] == "info"
    for line in service.log.read_text().split("\n")[:-1]:
        assert json.loads(line).keys() >= {"event", "level", "timestamp"}
