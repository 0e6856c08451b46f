"""Calling back when a job ends, by the Standard Webhooks scheme. Delivery is at least once."""

import asyncio
import json
from typing import Any

import httpx
import structlog
from sqlalchemy import Row, select, update
from standardwebhooks import Webhook

from foldwise.contracts.problems import Invalid
from foldwise.store.columns import Clock, now
from foldwise.store.handle import Store
from foldwise.store.schema import deliveries, jobs
from foldwise.store.webhooks import check_webhook, project_secret

MAX_ATTEMPTS = 12
_MAX_DELAY_SECONDS = 6 * 3600
_CALL_SECONDS = 10
_CALLS_AT_ONCE = 32

log = structlog.get_logger()

_DUE = select(deliveries.c.job_id).where(deliveries.c.due_at <= Clock()).limit(_CALLS_AT_ONCE)
# Pushing the time on is the lease: if this worker dies, another calls again.
_TAKE = (
    update(deliveries)
    .where(deliveries.c.job_id.in_(_DUE.with_for_update(skip_locked=True)))
    .values(attempts=deliveries.c.attempts + 1, due_at=Clock() + 2 * _CALL_SECONDS)
    .returning(deliveries.c.job_id)
)
_CALLS = select(jobs, deliveries.c.url, deliveries.c.attempts).join_from(jobs, deliveries)


class Courier:
    def __init__(self, store: Store) -> None:
        assert store.settings.webhook_secret
        self._store = store
        self._signer = Webhook(store.settings.webhook_secret.get_secret_value())
        self._certificates = httpx.create_ssl_context()

    def deliver_due(self) -> None:
        while calls := self._take_due():
            asyncio.run(self._deliver_all(calls))

    def _take_due(self) -> list[Row[Any]]:
        with self._store.database.write(durable=False) as connection:
            taken = connection.scalars(_TAKE).all()
            return list(connection.execute(_CALLS.where(jobs.c.id.in_(taken)))) if taken else []

    async def _deliver_all(self, calls: list[Row[Any]]) -> None:
        async with httpx.AsyncClient(
            verify=self._certificates, follow_redirects=False, trust_env=False, timeout=None
        ) as client:
            await asyncio.gather(*(self._deliver(client, call) for call in calls))

    async def _deliver(self, client: httpx.AsyncClient, call: Row[Any]) -> None:
        try:
            # The list may have changed since the job was accepted.
            check_webhook(call.url, self._store.settings)
            async with asyncio.timeout(_CALL_SECONDS):
                reply = await self._post(client, call)
        except Invalid:
            self._record(call, "host not allowed", retry=False)
        except (httpx.HTTPError, TimeoutError) as error:
            self._record(call, type(error).__name__, retry=True)
        else:
            unwanted = reply.status_code == httpx.codes.GONE
            self._record(call, str(reply.status_code), retry=not (reply.is_success or unwanted))

    async def _post(self, client: httpx.AsyncClient, call: Row[Any]) -> httpx.Response:
        message_id, sent_at, body = f"msg_{call.id.removeprefix('job_')}", now(), _body(call)
        signers = self._signer, Webhook(project_secret(call.project, self._store.settings))
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(sent_at.timestamp())),
            "webhook-signature": " ".join(each.sign(message_id, sent_at, body) for each in signers),
        }
        # Streamed, so that the reply's body is never read, however long it is.
        async with client.stream("POST", call.url, content=body, headers=headers) as reply:
            return reply

    def _record(self, call: Row[Any], outcome: str, retry: bool) -> None:
        retry = retry and call.attempts < MAX_ATTEMPTS
        delay = self._store.settings.webhook_retry_seconds * 3 ** (call.attempts - 1)
        due_at = Clock() + min(delay, _MAX_DELAY_SECONDS) if retry else None
        with self._store.database.write() as connection:
            delivery = update(deliveries).where(deliveries.c.job_id == call.id)
            connection.execute(delivery.values(due_at=due_at, outcome=outcome))
        log.info("webhook", job_id=call.id, attempt=call.attempts, outcome=outcome, retry=retry)


def _body(job: Row[Any]) -> str:
    data = {
        "id": job.id,
        "kind": job.kind,
        "status": job.status,
        "metadata": json.loads(job.metadata),
        "error": job.error and json.loads(job.error),
    }
    ended_at = job.completed_at.isoformat()
    return json.dumps({"type": f"job.{job.status}", "timestamp": ended_at, "data": data})
