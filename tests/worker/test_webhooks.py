import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook, WebhookVerificationError
from typer.testing import CliRunner

from foldwise.cli import app
from tests.support.deployments import Embedded
from tests.support.servers import eventually
from tests.support.workloads import endless_fit, folds, run, submit, upload

SECRET = "whsec_" + "c2VjcmV0" * 4


@contextmanager
def receiver():
    """Answers with its `status`, and keeps the `calls`."""
    state = SimpleNamespace(status=204, location="", calls=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            self.send_response(state.status)
            state.calls.append(
                SimpleNamespace(body=body, headers=dict(self.headers), at=time.monotonic())
            )
            self.send_header("location", state.location)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.host = f"127.0.0.1:{server.server_port}"
        state.url = f"http://{state.host}/hook"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield state
        server.shutdown()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with (
        receiver() as listed,
        Embedded(
            tmp_path_factory.mktemp("webhooks"),
            workers=1,
            webhook_hosts=listed.host,
            webhook_secret=SECRET,
            webhook_retry_seconds=0.3,
        ) as service,
    ):
        service.listed, service.dataset = listed, upload(service.http, 3000)
        yield service


@pytest.fixture
def listed(service):
    service.listed.status, service.listed.calls = 204, []
    return service.listed


def verified(call):
    return Webhook(SECRET).verify(call.body, call.headers)


def test_the_end_of_a_job_is_delivered_signed(service, listed):
    job = run(service.http, folds(service.dataset, webhook=listed.url, metadata={"run": 7}))
    service.wait_for_event("webhook", job_id=job["id"], outcome="204", retry=False)

    [event] = map(verified, listed.calls)
    assert event["type"] == "job.succeeded"
    assert event["data"] == {
        name: job[name] for name in ("id", "kind", "status", "metadata", "error")
    }
    assert SECRET not in service.log.read_text()


def test_a_projects_secret_verifies_its_own_calls_and_no_others(service, listed):
    def receiver_of(project):
        command = ["keys", "webhook-secret", "--project", project]
        printed = CliRunner().invoke(app, command, env={"FOLDWISE_WEBHOOK_SECRET": SECRET}).stdout
        return Webhook(printed.strip())

    job_id = submit(service.http, folds(service.dataset, webhook=listed.url))
    service.wait_for_event("webhook", job_id=job_id, outcome="204")
    [call] = listed.calls
    assert receiver_of("default").verify(call.body, call.headers)["data"]["id"] == job_id
    with pytest.raises(WebhookVerificationError):
        receiver_of("another").verify(call.body, call.headers)


def test_a_cancelled_job_is_delivered_too(service, listed):
    job_id = submit(service.http, endless_fit(service.dataset) | {"webhook": listed.url})
    service.http.post(f"/v1/jobs/{job_id}/cancel")
    assert verified(eventually(lambda: listed.calls)[0])["type"] == "job.canceled"


def test_an_unlisted_host_is_never_called_even_through_a_redirect(service, listed):
    with receiver() as unlisted:
        refused = service.http.post("/v1/jobs", json=folds(service.dataset, webhook=unlisted.url))
        assert refused.status_code == 422
        assert refused.json()["errors"][0]["pointer"] == "/webhook"

        listed.status, listed.location = 307, unlisted.url
        job_id = submit(service.http, folds(service.dataset, webhook=listed.url))
        service.wait_for_event("webhook", job_id=job_id, outcome="307", retry=True)
        listed.status = 410
        service.wait_for_event("webhook", job_id=job_id, outcome="410", retry=False)
        assert unlisted.calls == []


def test_a_failed_delivery_is_retried_with_backoff_across_a_restart(service, listed):
    listed.status = 503
    job_id = submit(service.http, folds(service.dataset, webhook=listed.url))
    service.wait_for_event("webhook", job_id=job_id, attempt=3)
    service.worker.kill()
    listed.status = 200
    service.launch("worker", "--workers", 1)
    service.wait_for_event("webhook", job_id=job_id, outcome="200", retry=False)

    first, second, third, *_, last = listed.calls
    assert second.at - first.at > 0.29
    assert third.at - second.at > 0.89
    assert verified(last) == verified(first)
    assert last.headers["webhook-id"] == first.headers["webhook-id"]
