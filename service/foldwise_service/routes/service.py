"""Routes about the service itself: its catalog, health and metrics."""

from functools import cache, partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from foldwise.contracts.catalog import Catalog
from foldwise.contracts.health import Liveness, Readiness
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Unavailable
from foldwise.engine.catalog import catalog
from foldwise.store.handle import Store
from foldwise.store.monitoring import live_workers
from foldwise_service.gateway import Gateway, gateway_of
from foldwise_service.metrics import Snapshot, gauge, stored_metrics
from foldwise_service.routes.common import JsonText, caller_of, described

router = APIRouter(tags=["service"])


@router.get("/v1/catalog", response_model=Catalog, openapi_extra=described())
async def get_catalog(request: Request) -> Response:
    """The estimators with their parameters, the metrics and the limits of this deployment."""
    caller = await caller_of(request)
    return JsonText(await caller.gateway.run(partial(_catalog_json, caller.gateway.limits)))


@router.get("/healthz")
async def get_liveness() -> Liveness:
    """Whether this process answers. It asks nothing of the database."""
    return Liveness()


@router.get("/readyz", openapi_extra={"x-problems": [503]})
async def get_readiness(request: Request) -> Readiness:
    """Whether the database and the storage answer, so that jobs can be accepted."""
    gateway = gateway_of(request)
    await _check_database(gateway)
    await gateway.reach_storage(gateway.store.blobs.storage.check)
    return await gateway.run(partial(_readiness, gateway.store))


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> Response:
    """Metrics for Prometheus."""
    gateway = gateway_of(request)
    try:
        await _check_database(gateway)
        stored = await gateway.read(stored_metrics)
    except Unavailable:
        stored = []
    own = [
        gauge("database_up", "Whether this gateway reaches the database.", bool(stored)),
        gauge("waiting_requests", "Requests that wait for a job here.", len(gateway.waiters)),
        *request.app.state.request_seconds.collect(),
    ]
    return Response(Snapshot(stored + own).text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@cache
def _catalog_json(limits: Limits) -> str:
    return catalog(limits).model_dump_json()


async def _check_database(gateway: Gateway) -> None:
    """By a lookup, since that gives up on a frozen database."""
    await gateway.jobs.get("")


def _readiness(store: Store) -> Readiness:
    with store.database.read() as connection:
        workers = live_workers(connection)
    if store.settings.broker_url is None:
        return Readiness(workers=workers, broker=None)
    return Readiness(workers=workers, broker="down" if store.wakeups.backlog() is None else "up")
