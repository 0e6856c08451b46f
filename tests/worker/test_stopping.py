"""Draining, restarting, time limits, and refusing to start."""

import socket

import psycopg

from tests.support.deployments import Command, Embedded, run_command
from tests.support.servers import eventually, is_alive
from tests.support.workloads import ended, endless_fit, folds, one_fit, submit, upload

MANY = {"scheme": "bootstrap", "rounds": 10_000}


def test_sigterm_commits_what_ends_in_time_and_a_restart_takes_up_the_rest(tmp_path):
    # With one attempt and a long lease, only a clean hand-back lets the endless fit start again.
    settings = {"drain_seconds": 3, "max_attempts": 1, "lease_seconds": 600, "log_level": "debug"}
    with Embedded(tmp_path, **settings) as service:
        http, dataset = service.http, upload(service.http, 5000)
        endless = submit(http, endless_fit(dataset))
        service.wait_for_event("shard_started", job_id=endless)
        forest = {"estimator": "RandomForestClassifier", "params": {"n_estimators": 15}}
        brief = submit(http, one_fit(dataset, forest))
        service.wait_for_event("shard_started", job_id=brief)
        processes = service.worker.descendants()

        assert service.worker.stop() == 0

        assert brief.encode() in service.store.database.file.read_bytes()
        eventually(lambda: not any(map(is_alive, processes)), seconds=5)
        assert len(service.events("shard_done", job_id=brief)) == 1
        service.settings["max_shard_seconds"] = 2
        service.start()
        ended(http, brief)
        assert len(service.events("shard_done", job_id=brief)) == 1
        detail = ended(http, endless, "failed")["error"]["detail"]
        assert "2 seconds" in detail
        assert "FOLDWISE_MAX_SHARD_SECONDS" in detail


def test_the_job_time_limit_holds_and_children_end_with_a_killed_parent(tmp_path):
    with Embedded(tmp_path, workers=1, max_job_seconds=1.5, log_level="debug") as service:
        http, dataset = service.http, upload(service.http, 5000)
        for request in (endless_fit(dataset), folds(dataset, kind="bootstrap", resampling=MANY)):
            error = ended(http, submit(http, request), "failed")["error"]
            assert "FOLDWISE_MAX_JOB_SECONDS" in error["detail"]

        service.wait_for_event("shard_started", job_id=submit(http, endless_fit(dataset)))
        processes = service.worker.descendants()
        assert len(processes) == 2
        service.worker.kill()
        eventually(lambda: not any(map(is_alive, processes)), seconds=5)


def test_serve_does_not_listen_beyond_loopback_without_a_key(tmp_path):
    refused = run_command(["serve", "--host", "0.0.0.0", "--port", 0], {"home": tmp_path})
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "foldwise keys create" in refused.stderr


def test_a_gateway_says_why_it_waits_for_its_database_and_then_checks_it(tmp_path, postgresql):
    url, log = postgresql.url_of("later").replace("@", ":hunter2@"), tmp_path / "log"
    gateway = Command(["api", "--port", 0], {"home": tmp_path, "database_url": url}, log)
    try:
        eventually(lambda: "does not exist" in log.read_text())
        with psycopg.connect(postgresql.url_of("postgres"), autocommit=True) as connection:
            connection.execute("CREATE DATABASE later")
        assert (gateway.process.wait(30), gateway.process.stdout.read()) == (1, "")
    finally:
        gateway.kill()
    assert "Run `foldwise migrate`" in log.read_text()
    assert "hunter2" not in log.read_text()


def test_a_port_in_use_is_a_plain_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = run_command(["serve", "--port", taken.getsockname()[1]], {"home": tmp_path})
    assert refused.returncode == 1
    assert "Choose another --port" in refused.stderr
    assert "Traceback" not in refused.stderr
