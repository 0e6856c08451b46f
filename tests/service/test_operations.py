import json
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pyarrow as pa
from prometheus_client.parser import text_string_to_metric_families

from foldwise.store.datasets import find_dataset
from foldwise_service import gateway as gateway_module
from foldwise_service import jobs, lookups
from foldwise_service.table_cache import TableCache
from tests.service.calls import (
    FITTING,
    SCORING,
    WAIT,
    listed,
    post_file,
    problem,
    run,
    submit,
    upload,
)
from tests.service.idle import IdleGateway
from tests.support.servers import PostgreSQL, eventually, program


def samples(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }


def test_health_needs_no_key(keyed):
    anonymous = keyed.client(None)
    assert anonymous.get("/healthz").json() == {"status": "ok"}
    broker = "up" if "broker_url" in keyed.settings else None
    ready = {"status": "ready", "workers": keyed.workers, "broker": broker}
    assert anonymous.get("/readyz").json() == ready


def test_metrics_follow_the_work(keyed, http):
    before, job = samples(http), run(http)
    after = samples(http)
    for counted in [
        ("foldwise_jobs", "predictions", "succeeded"),
        ("foldwise_request_seconds_count", "/v1/jobs", "202", "POST"),
    ]:
        assert after[counted] >= before.get(counted, 0) + 1
    assert after["foldwise_live_workers",] == keyed.workers
    assert ("foldwise_shard_seconds_bucket", "+Inf") in after
    assert job["id"] not in str(after)


def test_metrics_show_a_queue_that_no_one_serves(idle):
    submit(idle.http)
    now = samples(idle.http)
    assert (now["foldwise_queue_depth",], now["foldwise_live_workers",]) == (1, 0)
    assert now["foldwise_queue_age_seconds",] > 0


def test_logs_carry_request_and_job_ids_and_no_secret(keyed):
    key = keyed.create_key("logged")
    http = keyed.client(key)
    job = submit(http, headers={"X-Request-Id": "trace-17"}, metadata={"note": "private\nnote"})
    entry = keyed.wait_for_event("request", request_id="trace-17")
    wanted = {"job_id": job["id"], "project": "logged", "route": "/v1/jobs", "status": 202}
    assert wanted.items() <= entry.items()
    careless = http.get(f"/v1/jobs/{key}?key={key}", headers={"X-Request-Id": 'a "b'})
    entry = keyed.wait_for_event("request", request_id=careless.headers["x-request-id"])
    assert "job_id" not in entry and entry["request_id"].isalnum()
    log = keyed.log.read_text()
    assert key not in log and "private" not in log
    assert all(json.loads(line)["level"] for line in log.split("\n")[:-1])


def test_a_fault_of_ours_is_a_500_that_gives_nothing_away(checker, monkeypatch):
    async def broken(*_):
        raise RuntimeError("an inner detail")

    monkeypatch.setattr(jobs, "list_jobs", broken)
    reply = checker.get("/v1/jobs")
    assert "inner" not in problem(reply, 500)["detail"]
    assert reply.headers["x-request-id"]


def refused_for_now(gateway):
    http, began = gateway.http, time.monotonic()
    for reply in (http.get("/readyz"), http.post("/v1/jobs", json=SCORING), post_file(http)):
        assert "postgresql" not in problem(reply, 503)["detail"]
        assert reply.headers["retry-after"] == "2"
    assert time.monotonic() - began < 10
    assert http.get("/healthz").status_code == 200
    assert samples(http)["foldwise_database_up",] == 0


def test_a_database_that_is_down_or_frozen_gives_a_quick_503(tmp_path, monkeypatch):
    with (
        PostgreSQL() as server,
        IdleGateway(tmp_path, database_url=server.new_database()) as gateway,
        ThreadPoolExecutor() as pool,
    ):
        waiting = pool.submit(submit, gateway.http, headers=WAIT)
        eventually(lambda: len(gateway.app.state.gateway.waiters))
        server.stop()
        refused_for_now(gateway)
        server.start()
        [job] = listed(gateway.http, "/v1/jobs")
        gateway.http.post(f"/v1/jobs/{job['id']}/cancel")
        assert waiting.result(20)["status"] == "canceled"

        monkeypatch.setattr(lookups, "PATIENCE_SECONDS", 0.2)
        postmaster = psutil.Process(server.process.pid)
        processes = [postmaster, *postmaster.children()]
        try:
            for process in processes:
                process.send_signal(signal.SIGSTOP)
            refused_for_now(gateway)
        finally:
            for process in processes:
                process.send_signal(signal.SIGCONT)
        eventually(lambda: gateway.http.get("/readyz").is_success)


def test_failing_storage_gives_a_503_and_no_dataset(tmp_path):
    (tmp_path / "not-a-folder").touch()
    settings = {"storage_url": str(tmp_path / "not-a-folder"), "small_blob_bytes": 0}
    with IdleGateway(tmp_path, **settings) as gateway:
        problem(post_file(gateway.http), 503)
        problem(gateway.http.get("/readyz"), 503)
        assert listed(gateway.http, "/v1/datasets") == []


def test_silent_storage_holds_up_no_check_deletion_or_list(tmp_path, monkeypatch):
    monkeypatch.setattr(gateway_module, "STORAGE_PATIENCE_SECONDS", 0.2)
    thawed = threading.Event()
    with IdleGateway(tmp_path, small_blob_bytes=0) as gateway, ThreadPoolExecutor(10) as pool:
        http, dataset = gateway.http, upload(gateway.http)
        for call in ("check", "remove"):
            storage = gateway.app.state.gateway.store.blobs.storage
            monkeypatch.setattr(storage, call, lambda *_: thawed.wait(30))
        for reply in pool.map(http.get, ["/readyz"] * 10):
            problem(reply, 503)
        assert http.delete(f"/v1/datasets/{dataset}", timeout=10).status_code == 204
        assert listed(http, "/v1/datasets") == []
        thawed.set()


def test_a_backup_is_restored_as_the_manual_says(tmp_path, postgresql):
    old, new, dump = postgresql.new_database(), postgresql.new_database(), tmp_path / "dump"
    with IdleGateway(tmp_path / "old", database_url=old, small_blob_bytes=0) as gateway:
        key, request = gateway.key, FITTING | {"dataset": upload(gateway.http)}
        job = submit(gateway.http, request)
    subprocess.run([program("pg_dump"), "--format=custom", f"--file={dump}", old], check=True)
    subprocess.run([program("pg_restore"), f"--dbname={new}", dump], check=True)
    shutil.copytree(tmp_path / "old/home/blobs", tmp_path / "new/home/blobs")
    with IdleGateway(tmp_path / "new", database_url=new) as gateway:
        assert gateway.client(key).get(f"/v1/jobs/{job['id']}").json() == job
        assert submit(gateway.client(key), request)["request"]["features"] == ["x"]


def test_the_table_cache_keeps_only_the_latest_columns(tmp_path):
    with IdleGateway(tmp_path) as gateway:
        dataset = upload(gateway.http)
        with gateway.store.database.read() as connection:
            stored = find_dataset(connection, "tests", dataset)
        cache = TableCache(gateway.store.blobs, most_bytes=300)
        column = cache.table(stored).read("x")
        assert column.equals(pa.chunked_array([range(30)]))
        assert cache.table(stored).read("x") is column
        cache.table(stored).read("y")
        assert cache.table(stored).read("x") is not column
